package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/fakemodel"
)

// edit replaces the first occurrence of before in corf.yaml.
func (in *installation) edit(before, after string) {
	in.t.Helper()
	testenv.Contains(in.t, in.read("corf.yaml"), before)
	in.write("corf.yaml", strings.Replace(in.read("corf.yaml"), before, after, 1))
}

func TestEditsTakeEffectWhileTheGatewayRuns(t *testing.T) {
	t.Parallel()
	in := install(t, setup{model: fakemodel.Start(t, fakemodel.Steps(fakemodel.Exec("touch mine; ls")))})
	pid, server := in.status().PID, serveLocally(t, http.NotFoundHandler())
	in.ok("exec", "touch /tmp/kept main")
	in.edit("agents: {", "agents: {second: {model: test/other, target: new}, ")
	in.edit("targets:\n", "egress: {allow: ['"+server+"']}\ntargets:\n  new: {kind: bwrap, security: full, secrets: {KEY: hunter2}}\n")
	testenv.Equal(t, in.ok("chat", "--session", "agent:second:main", "go"), "mine\n")
	testenv.Contains(t, in.ok("exec", "--target", "new", "curl -s "+server+" # hunter2"), "404")
	testenv.Equal(t, strings.Contains(in.read("audit.jsonl"), "hunter2"), false)
	in.ok("exec", "ls /tmp/kept")
	testenv.Equal(t, in.status().PID, pid)
}

func TestBadEditKeepsTheLastGoodConfigAndIsReported(t *testing.T) {
	t.Parallel()
	in := install(t, setup{target: "syntax: strict"})
	in.ok("exec", "true")
	good := in.read("corf.yaml")
	for content, want := range map[string]string{
		strings.Replace(good, "syntax", "sintax", 1): `did you mean "syntax"?`,
		strings.Replace(good, "bwrap", "host", 1):    "change only at a start",
		good + "egress: {allow: ['a b']}":            "egress.allow",
		"":                                           "missing or empty",
	} {
		in.write("corf.yaml", content)
		result := in.run("exec", "true; true")
		testenv.Equal(t, result.code, 126)
		testenv.Contains(t, result.stderr, "the last good config stays in effect", want)
		testenv.Contains(t, in.ok("status"), want)
	}
	in.write("corf.yaml", strings.Replace(good, "strict", "standard", 1))
	testenv.Equal(t, in.run("exec", "true; true"), outcome{})
}

func TestScheduledJobRunsByTheClock(t *testing.T) {
	t.Parallel()
	in := install(t, setup{model: fakemodel.Start(t, fakemodel.Steps(fakemodel.Say("tea time")))})
	testenv.Contains(t, in.ok("cron", "add", "--cron", "0 9 * * *", "--tz", "asia/shanghai", "--name", "daily", "hello"), "09:00:00 +08:00 Asia/Shanghai")
	in.fails(1, "in only one way", "cron", "add", "--at", "3/4/2027", "hello")
	in.ok("cron", "add", "--at", "in 1s", "--session", "main", "remind me")
	testenv.Eventually(t, "it has run", func() bool { return strings.Contains(in.ok("cron", "runs"), "tea time") })
	testenv.Contains(t, in.ok("sessions", "show"), "remind me", "tea time")
	testenv.Contains(t, in.ok("cron", "run", "daily"), "Started daily", "corf cron runs")
	testenv.Eventually(t, "its run is listed by name", func() bool { return strings.Contains(in.ok("cron", "runs"), "  daily  ") })
	testenv.Equal(t, in.ok("cron", "disable", "daily"), "Disabled daily.\n")
	jobs := decode[[]api.CronJob](in, "cron", "--json")
	testenv.Equal(t, len(jobs) == 1 && !*jobs[0].Enabled, true)
	in.ok("cron", "rm", "daily")
	testenv.Contains(t, in.ok("sessions", "rm", "main"), "Its transcript is kept")
}
