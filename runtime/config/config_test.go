package config

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/testenv"
)

const everyKey = `gateway:
  listen: 127.0.0.1:18789          # a comment
  opsListen: 127.0.0.1:9464
providers:
  local: {api: openai, baseUrl: "http://127.0.0.1:11434/v1", keys: ["${LOCAL_KEY}"], contextWindow: 128000}
agents:
  main: {model: local/qwen/3, fallbacks: [], workspace: ~/work, target: sandbox, maxTurns: 20}
targets:
  sandbox: {kind: docker, image: "python:3.13", memory: 1GiB, cpus: 2, pids: 512, pool: 2, security: allowlist}
  build: {kind: ssh, host: me@build-box, workspace: corf-work, ask: off}
egress:
  mode: ask
  allow: ["*.python.org", "host.corf.internal:8080"]
channels:
  telegram: {botToken: "${TELEGRAM_BOT_TOKEN}", allowFrom: [111], apiUrl: "https://api.telegram.org"}
`

// cleanDir returns an empty state directory, and clears the environment variables that would add a provider.
func cleanDir(t *testing.T) state.Dir {
	for _, p := range presets {
		t.Setenv(p.variable, "")
	}
	t.Setenv("OPENAI_BASE_URL", "")
	t.Setenv("PATH", "")
	t.Setenv("HOME", "/home/me")
	return state.Dir(t.TempDir())
}

func load(t *testing.T, dir state.Dir, content string) (*Config, error) {
	testenv.Must(t, os.WriteFile(dir.Config(), []byte(content), 0o600))
	return Load(dir)
}

func TestEveryKeyIsRead(t *testing.T) {
	dir := cleanDir(t)
	t.Setenv("LOCAL_KEY", "k: {not yaml}")
	config, err := load(t, dir, everyKey)
	testenv.Must(t, err)
	provider, model, err := config.Model(config.Agents["main"].Model)
	testenv.Must(t, err)
	testenv.Equal(t, model, "qwen/3")
	testenv.Equal(t, provider.Keys[0], "k: {not yaml}")
	testenv.Equal(t, config.Agents["main"].Workspace, "/home/me/work")
	testenv.Equal(t, config.Targets["sandbox"].Memory, 1<<30)
	testenv.Equal(t, config.Targets["build"].Ask, "off")
	testenv.Equal(t, config.Channels.Telegram.AllowFrom[0], "111")
	testenv.Contains(t, strings.Join(config.Warnings, "\n"), "corf.yaml:15: channels.telegram.botToken: TELEGRAM_BOT_TOKEN is not set")
}

func TestHowTheFileWasSavedDoesNotMatter(t *testing.T) {
	dir := cleanDir(t)
	clean, err := load(t, dir, everyKey)
	testenv.Must(t, err)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everyKey)
	for name, content := range map[string]string{
		"CRLF":             strings.ReplaceAll(everyKey, "\n", "\r\n"),
		"byte-order mark":  "\uFEFF" + everyKey,
		"UTF-16":           utf16,
		"no last newline":  strings.TrimSpace(everyKey),
		"trailing spaces":  strings.ReplaceAll(everyKey, "\n", "  \n"),
		"quoted number":    strings.ReplaceAll(everyKey, "pids: 512", `pids: "512"`),
		"leading zero":     strings.ReplaceAll(everyKey, "maxTurns: 20", "maxTurns: 020"),
		"tab after a key":  strings.ReplaceAll(everyKey, "mode: ask", "mode:\task"),
		"curly in comment": strings.ReplaceAll(everyKey, "a comment", "“a\u00a0注释”"),
		"capital in value": strings.ReplaceAll(everyKey, "kind: docker", "kind: Docker"),
	} {
		if got, err := load(t, dir, content); err != nil || !reflect.DeepEqual(got, clean) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestErrorsNameTheLineAndTheFix(t *testing.T) {
	dir := cleanDir(t)
	for content, want := range map[string]string{
		"gateway:\n  listn: x":                       `corf.yaml:2: gateway.listn: unknown key; did you mean "listen"?`,
		"target: {}":                                 `corf.yaml:1: target: unknown key; did you mean "targets"?`,
		"gateway: {listen: 18789}":                   "not an address: write it like 127.0.0.1:18789",
		"targets:\n  a:\n    kind: dokcer":           `corf.yaml:3: targets.a.kind: "dokcer" is not one of docker, bwrap`,
		"targets: {a: {memory: lots}}":               "write it like 512MiB",
		"targets: {a: {memory: 512}}":                "is the unit missing?",
		"targets: {a: {pool: -1}}":                   "expected a whole number, 0 or more",
		"targets: {a: {kind: ssh}}":                  "needs a host",
		"agents: {main: {target: nowhere}}":          `there is no target "nowhere"`,
		"agents: {main: {model: qwen3}}":             "write provider/model",
		"agents: {main: {subagents: {model: a/b}}}":  `subagents.model: there is no provider "a"`,
		"agents: {main: {workspace: .}}":             "commands could read the token",
		"agents: {../x: {}}":                         "only letters, digits",
		"agents: {main: {tools: {deny: [exce]}}}":    `"exce" names no tool; did you mean "exec"?`,
		"egress: {allow: [a: b]}":                    "expected text",
		"egress: {allow: example.org}":               "expected a list",
		"providers: {a: {baseUrl: 127.0.0.1:11434}}": "expected a URL",
		"gateway: {}\ngateway: {}":                   "corf.yaml:2:",
		"gateway: {}\n---\negress: {}":               "corf.yaml:3: a second document",
	} {
		_, err := load(t, dir, content)
		testenv.Fails(t, err, want)
	}
}

func TestTyposAreExplained(t *testing.T) {
	dir := cleanDir(t)
	for content, want := range map[string]string{
		"gateway:\n\tlisten: x":                      "indent with spaces",
		"gateway:\n  listen:x\n  password: y":        "a space after the colon",
		"gateway:\n  listen: x\n   password: y":      "how this line and the next are indented",
		"gateway:\n  listen:\u00a0x\n  password: y":  "U+00A0 is not a plain space",
		"gateway:\n  listen：x\n  password: y":        "U+FF1A '：' is not plain punctuation",
		"targets:\n \u00a0sandbox: {security: deny}": "U+00A0 is not a plain space",
		"hooks: {token: “0123456789abcdef”}":         "corf.yaml:1: hooks.token: U+201C",
		"hooks: {token: 0123456789abcdef\u200b}":     "U+200B is an invisible character",
		"targets: {a: {cpus: 1,5}}":                  "a comma ends a value",
		"hooks: {token: ${TOKEN}}":                   "put ${NAME} in quotes",
		"egress: {allow: [a.org，b.org]}":             "U+FF0C",
		"egress: {allow: [*.python.org]}":            "starts with * or @ in quotes",
		"#\nhooks: {token: cr\xe8me}":                "line 2 is not UTF-8",
		"h\x00o\x00o\x00k\x00s\x00:\x00":             "line 1 is not UTF-8",
		"agents: {Main: {tools: {deny: [exec]}}}":    `corf.yaml:1: agents.Main: it differs from "main" only in case`,
		"targets: {Sandbox: {security: deny}}":       `it differs from "sandbox" only in case`,
	} {
		_, err := load(t, dir, content)
		testenv.Fails(t, err, want)
	}
}

func TestValuesAreTakenAsTheyAreTyped(t *testing.T) {
	dir := cleanDir(t)
	t.Setenv("ON", "false")
	t.Setenv("IDLE", "2h")
	config, err := load(t, dir, `
agents: {main: {workspace: /srv/Ana’s 笔记, maxTurns: &n 7}}
targets: {sandbox: {idle: "${IDLE}", cpus: 0.5, image: 3.10, secrets: {A: "“a”\tb", B: *n}}}
channels: {signal: {enabled: "${ON}", account: +4712345678, allowFrom: [0111, 1_0, True]}}`)
	testenv.Must(t, err)
	target, signal := config.Targets["sandbox"], config.Channels.Signal
	testenv.Equal(t, fmt.Sprint(signal.Account, signal.AllowFrom, *signal.Enabled), "+4712345678[0111 1_0 True] false")
	testenv.Equal(t, fmt.Sprintln(time.Duration(target.Idle), target.CPUs, target.Image, target.Secrets["A"].Value, target.Secrets["B"].Value), "2h0m0s 0.5 3.10 “a”\tb 7\n")
	testenv.Equal(t, config.Agents["main"].Workspace, "/srv/Ana’s 笔记")
}

func TestZeroCPUsMeansNoLimit(t *testing.T) {
	config, err := load(t, cleanDir(t), "targets:\n  sandbox: {cpus: 0}\n  blank:\n    cpus:\n")
	testenv.Must(t, err)
	testenv.Equal(t, config.Targets["sandbox"].CPUs, 0.0)
	testenv.Equal(t, config.Targets["blank"].CPUs, 2.0)
}

func TestRuntimeThatATargetCannotUseIsReported(t *testing.T) {
	config, err := load(t, cleanDir(t), "targets:\n  sandbox: {runtime: runsc}\n  light: {kind: bwrap, runtime: runsc}")
	testenv.Must(t, err)
	testenv.Equal(t, len(config.Warnings), 1)
	testenv.Contains(t, config.Warnings[0], "corf.yaml:3: targets.light.runtime", "does not run under runsc")
}

func TestMisnamedFilesAreReported(t *testing.T) {
	dir := cleanDir(t)
	testenv.Must(t, os.Mkdir(dir.Path("workspace"), 0o700))
	for _, name := range []string{"corf.yml", "exec_approvals.json", "workspace/Soul.md.txt", "workspace/AGENTS.md", "workspace/memory.txt"} {
		testenv.Must(t, os.WriteFile(dir.Path(name), nil, 0o600))
	}
	_, err := Load(dir)
	testenv.Fails(t, err, "corf.yml is not read: Corf looks for corf.yaml")
	config, err := load(t, dir, "")
	testenv.Must(t, err)
	testenv.Equal(t, len(config.Warnings), 3)
	testenv.Contains(t, strings.Join(config.Warnings, "\n"), "corf.yml", "looks for exec-approvals.json", "looks for SOUL.md")
}

func TestBindingTakesOpenClawsWordsForAPeer(t *testing.T) {
	config, err := load(t, cleanDir(t), "agents: {a: {}, b: {}}\nbindings: [{agentId: a, match: {peer: {kind: DM}}}, {agentId: b, match: {peer: {kind: channel}}}]")
	testenv.Must(t, err)
	for kind, want := range map[string]string{"direct": "a", "group": "b"} {
		var from Origin
		from.Peer.Kind = kind
		testenv.Equal(t, config.Route(from), want)
	}
}

func TestAnExportedKeyIsEnough(t *testing.T) {
	dir := cleanDir(t)
	config, err := Load(dir)
	testenv.Must(t, err)
	_, _, err = config.Model(config.Agents["main"].Model)
	testenv.Fails(t, err, "ANTHROPIC_API_KEY", "OPENAI_API_KEY")

	t.Setenv("GROQ_API_KEY", "secret\n")
	config, err = Load(dir)
	testenv.Must(t, err)
	provider, _, err := config.Model(config.Agents["main"].Model)
	testenv.Must(t, err)
	testenv.Equal(t, provider.Keys[0], "secret")

	config, err = load(t, dir, "providers: {groq: {baseUrl: 'http://127.0.0.1:1/v1'}}")
	testenv.Must(t, err)
	if keys := config.Providers["groq"].Keys; len(keys) > 0 {
		t.Errorf("the vendor's key %q would go to another server", keys)
	}
}

func TestOllamaHostIsReadAsOllamaDoes(t *testing.T) {
	for host, want := range map[string]string{
		"": "http://127.0.0.1:11434/v1", "box": "http://box:11434/v1", ":9": "http://127.0.0.1:9/v1",
		"[::1]:9": "http://[::1]:9/v1", "https://box/": "https://box/v1",
	} {
		testenv.Equal(t, ollamaURL(host), want)
	}
}

func TestColonsNeedNoQuotes(t *testing.T) {
	config, err := load(t, cleanDir(t), "egress: {allow: [host.corf.internal:8080, example.org]}\nagents: {main: {tools: {deny: [group:web]}}}")
	testenv.Must(t, err)
	testenv.Equal(t, strings.Join(slices.Concat(config.Egress.Allow, config.Agents["main"].Tools.Deny), " "), "host.corf.internal:8080 example.org group:web")
}

func TestConfigInAWorkspaceIsReported(t *testing.T) {
	dir, workspace := cleanDir(t), t.TempDir()
	t.Setenv("CORF_CONFIG", filepath.Join(workspace, "corf.yaml"))
	config, err := load(t, dir, "agents: {main: {workspace: "+workspace+"}}")
	testenv.Must(t, err)
	testenv.Contains(t, strings.Join(config.Warnings, "\n"), "commands can change their own rules")
}

func TestProvidersEndlessResponseIsCutOff(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, rand.Reader) }))
	defer server.Close()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	response, err := Provider{}.Do(request)
	testenv.Must(t, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	testenv.Fails(t, err, "too large")
}
