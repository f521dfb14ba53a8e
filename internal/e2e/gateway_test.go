package e2e

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/boxes"
)

func TestFirstRunRecordsItsChoiceAndKeepsStatePrivate(t *testing.T) {
	t.Parallel()
	in := installBare(t)
	boxes.Bwrap(t, in.home)
	testenv.Equal(t, in.ok("exec", "echo hi"), "hi\n")
	testenv.Contains(t, in.read("corf.yaml"), "kind: bwrap")
	testenv.Contains(t, in.ok("status"), "http://127.0.0.1:", "no memory limit", "OPENAI_API_KEY")
	in.ok("doctor")
	for name, want := range map[string]fs.FileMode{".": 0o700, "corf.yaml": 0o600, "token": 0o600, "audit.jsonl": 0o600} {
		info, err := os.Stat(in.path(name))
		testenv.Must(t, err)
		testenv.Equal(t, info.Mode().Perm(), want)
	}
}

func TestEngineThatIsDownNeverMeansWeakerIsolation(t *testing.T) {
	t.Parallel()
	in := installBare(t)
	in.write("corf.yaml", "gateway: {listen: '127.0.0.1:0'}\ntargets: {sandbox: {kind: docker}}")
	in.fails(125, "no-engine", "exec", "true")
	testenv.Equal(t, in.run("doctor").code, 1)
	in.ok("call", "health")
}

func TestBadImageIsNamed(t *testing.T) {
	t.Parallel()
	in := install(t, setup{kind: "docker", target: "image: 'Not An Image'"})
	in.fails(125, "write it like python:3.13", "exec", "true")
}

func TestBadSettingsStopTheStartWithTheirCause(t *testing.T) {
	t.Parallel()
	in := installBare(t)
	in.write("corf.yaml", "gateway:\n  lisen: x")
	in.fails(125, `corf.yaml:2: gateway.lisen: unknown key; did you mean "listen"?`, "exec", "true")
	in.write("corf.yaml", "gateway: {listen: '127.0.0.1:0'}")
	in.env = append(in.env, "OPENCLAW_GATEWAY_TOKEN=short")
	in.fails(1, "OPENCLAW_GATEWAY_TOKEN is too short", "gateway")
	in.env = append(in.env, "CORF_AUTOSTART=0")
	in.fails(125, "the gateway is not running", "exec", "true")
}

func TestOneGatewayHoldsTheDirectoryAndAnswersAtItsURL(t *testing.T) {
	t.Parallel()
	in := install(t, setup{})
	url := in.status().URL
	in.fails(exitLocked, "another gateway is running", "gateway")
	testenv.Equal(t, in.ok("--url", url, "exec", "echo hi"), "hi\n")
	testenv.Contains(t, in.ok("sandbox", "list"), "agent:main:main")
	testenv.Contains(t, in.ok("sandbox", "rm"), "Removed corf-")
	in.env = append(in.env, "CORF_GATEWAY_TOKEN="+strings.Repeat("x", 64))
	in.fails(1, "wrong token", "--url", url, "call", "health")
	testenv.Contains(t, in.ok("stop"), "has stopped")
	in.fails(1, "not running", "status")
}

func TestShellCompletesTargets(t *testing.T) {
	t.Parallel()
	in := install(t, setup{yaml: "  build: {kind: host}"})
	testenv.Contains(t, in.ok("__complete", "exec", "--target", ""), "build\nsandbox\n")
}

func TestDoctorGoesByTheRunningGatewaysVariables(t *testing.T) {
	t.Parallel()
	in := install(t, setup{})
	without := in.env
	with := append(slices.Clone(without), "GROQ_API_KEY=key-of-the-test")
	in.env = with
	in.ok("call", "health")
	in.env = without
	testenv.Contains(t, in.ok("doctor"), "ok    model of main: groq/", "ok    gateway: running")

	in.ok("stop")
	testenv.Contains(t, in.ok("doctor"), "warn  model of main: no model", "ok    gateway: not running")
	in.ok("call", "health")
	in.env = with
	testenv.Contains(t, in.ok("doctor"), "warn  model of main: no model")
}
