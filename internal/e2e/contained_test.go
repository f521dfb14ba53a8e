package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
)

func TestOneAnswerAllowsAllThatIsContainedUntilItIsWithdrawn(t *testing.T) {
	t.Parallel()
	in := install(t, setup{})
	in.ok("exec", "mkdir -p a/b && chmod +x a && rm -r a")
	in.fails(127, "fresh: command not found", "exec", "fresh")
	const makesAndRuns = "mkdir -p ~/.local/bin; cp /bin/echo ~/.local/bin/fresh; fresh made; rm ~/.local/bin/fresh"
	testenv.Equal(t, in.ok("exec", "--yes", makesAndRuns), "made\n")

	prompt := in.onTerminal("exec", "perl -e 1")
	prompt.shows(`"Contained" allows from now on`, "[c] contained  [y] once")
	prompt.types("c\r")
	testenv.Equal(t, prompt.wait(), 0)
	testenv.Equal(t, in.ok("exec", "--session", "other", "eval true & "+makesAndRuns), "made\n")
	testenv.Contains(t, in.ok("audit", "--kind", "rule,verdict"), "contained on target sandbox", "eval true &")
	in.fails(126, "another user", "exec", "perl -e 1; su")
	in.fails(126, "git push publishes", "exec", "git -C . push")
	in.fails(126, "needs consent", "exec", "--session", "agent:main:hook:a", "perl -e 1")

	in.ok("approvals", "rules", "rm", "contained")
	in.fails(126, "needs consent", "exec", "perl -e 1")
	in.ok("approvals", "rules", "add", "--action", "contained")
	in.ok("exec", "perl -e 1")
}

func TestRulesThatAskOrDenyHoldOverOtherConsent(t *testing.T) {
	t.Parallel()
	in := install(t, setup{})
	prompt := in.onTerminal("exec", "eval true")
	prompt.shows("[n] deny: ")
	prompt.types("s\r")
	testenv.Equal(t, prompt.wait(), 0)
	in.fails(126, "git push publishes", "exec", "git push")

	in.ok("approvals", "rules", "add", "perl")
	in.ok("approvals", "rules", "add", "perl", "--args", "^-e", "--action", "ask")
	in.ok("approvals", "rules", "add", "curl", "--action", "deny")
	in.ok("exec", "perl -v")
	in.fails(126, "a rule that denies curl", "exec", "--yes", "curl --version")
	prompt = in.onTerminal("exec", "perl -e 1")
	prompt.shows("a rule that asks about perl", "[y] once  [a] always  [n] deny: ")
	prompt.types("y\r")
	testenv.Equal(t, prompt.wait(), 0)

	var file struct {
		Agents map[string]struct {
			Allowlist []struct{ Pattern, ArgPattern string }
		}
	}
	testenv.Must(t, json.Unmarshal([]byte(in.read("exec-approvals.json")), &file))
	testenv.Equal(t, len(file.Agents["main"].Allowlist), 1)
	in.fails(1, "can only allow", "approvals", "rules", "add", "--host", "example.com", "--action", "deny")
	testenv.Contains(t, in.run("approvals", "rules", "add", "curl", "--args", "^-V").stderr, "(deny curl) wins over this one")
	for _, effective := range [][]string{{"perl", "--args", "^-v"}, {"curl", "--all-targets"}, {"curl", "--action", "Deny", "--args", "x"}} {
		testenv.Equal(t, in.run(append([]string{"approvals", "rules", "add"}, effective...)...).stderr, "")
	}

	// A typo must not lift a denial.
	in.write("exec-approvals.json", strings.Replace(in.read("exec-approvals.json"), "[", "[,", 1))
	in.fails(126, "exec-approvals.json:", "exec", "curl --version")
}

func TestPolicyKeysOfTargets(t *testing.T) {
	t.Parallel()
	in := install(t, setup{yaml: `
  box: {kind: bwrap, security: contained}
  open: {kind: bwrap, security: full}
  server: {kind: host, sudo: ask, rules: [inspect], readable: [/usr/share]}
`})
	in.ok("approvals", "rules", "add", "tac", "--action", "deny", "--target", "open")
	for _, c := range [][3]string{
		{"box", "eval true", "allow"},
		{"open", "su; git push", "allow"},
		{"open", "ls | tac", "deny"},
		{"server", "ps aux; df -h /; ls /usr/share", "allow"},
		{"server", "ls /usr/lib", "ask"},
		{"server", "sudo ls", "ask"},
	} {
		testenv.Contains(t, in.ok("guard", "--target", c[0], c[1]), c[2]+": it")
	}
}
