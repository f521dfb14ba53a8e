package approval

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/shellguard"
)

var (
	defaultTarget = config.Target{Security: "allowlist", Ask: "on-miss"}
	gitRule       = Rule{Rule: shellguard.Rule{Pattern: "/usr/bin/git"}, Agent: "main", Target: "sandbox"}
)

func rulesIn(t *testing.T, content string) *Rules {
	rules := NewRules(state.Dir(t.TempDir()))
	testenv.Must(t, os.WriteFile(rules.path, []byte(content), 0o600))
	return rules
}

func allowed(rules *Rules, target string) (patterns string) {
	for _, rule := range rules.Policy("main", target, defaultTarget).Allowlist {
		patterns += rule.Pattern + " "
	}
	return strings.TrimSpace(patterns)
}

func TestFilesAsPeopleWriteThem(t *testing.T) {
	for _, content := range []string{
		`{"version": 1, "socket": {"path": "x"}, "agents": {"main": {"allowlist": [{"id": "x", "pattern": "git", "lastUsedAt": 1737150000000}]}}}`,
		`{"agents": {"main": {"allowlist": [{"pattern": "git", "lastUsedAt": 1737150000}]}}}`,
		"\uFEFF{\r\n\"agents\": {\"default\": {\"allowlist\": [\" git \", {\"pattern\": \"\"}]}}}\r\n",
		`{"Agents": {"Main": {"AllowList": [{"Pattern": "git", "Target": "Sandbox"}]}}}`,
		`{"agents": {"*": {"allowlist": ["git"]}, "other": {"allowlist": ["npm"]}, "main": {"allowlist": null}}}`,
		`{"agents": {"main": {"allowlist": ["git", {"pattern": "npm", "target": "host"}, {"pattern": "npm", "source": "allow-always"}]}}}`,
	} {
		rules := rulesIn(t, content)
		testenv.Equal(t, allowed(rules, "sandbox"), "git")
		if listed, _ := rules.List(); listed[0].LastUsedAt > 0 {
			testenv.Equal(t, listed[0].LastUsed().UTC().Year(), 2025)
		}
	}
}

func TestTheStricterSettingWins(t *testing.T) {
	for _, c := range []struct{ file, security, ask, want string }{
		{`{"defaults": {"security": "full", "ask": "off"}}`, "allowlist", "on-miss", "allowlist false false"},
		{`{"defaults": {"security": "allowlist"}}`, "full", "on-miss", "allowlist false false"},
		{`{"defaults": {"security": "deny"}, "agents": {"main": {"security": "full"}}}`, "full", "on-miss", "full false false"},
		{`{"agents": {"*": {"security": "Deny", "ask": "always"}}}`, "full", "on-miss", "deny true false"},
		{`{"agents": {"Main": {"security": "deny"}}}`, "full", "on-miss", "deny false false"},
		{`{"defaults": {"security": "deny", "security": "full"}}`, "full", "on-miss", "deny false false"},
		{`{"defaults": {"ask ": "always"}}`, "full", "on-miss", "full true false"},
		{`{"defaults": {"ask": "off"}}`, "allowlist", "on-miss", "allowlist false true"},
		{`{"defaults": {"security": "deny"},}`, "full", "on-miss", "deny false false"},
	} {
		policy := rulesIn(t, c.file).Policy("main", "sandbox", config.Target{Security: c.security, Ask: c.ask})
		testenv.Equal(t, fmt.Sprint(policy.Security, " ", policy.AskAlways, policy.DenyMisses), c.want)
	}
}

func TestBrokenFileAllowsNothingAndIsKept(t *testing.T) {
	for content, want := range map[string]string{
		"{\"agents\": {\"main\": {\n\"allowlist\": [\"git\"],\n}}}":                       "exec-approvals.json:3: a comma cannot come before }",
		"{\"agents\": {\"main\": {},\n\"Main\": {\"allowlist\": [\"git\"]}}}":             `exec-approvals.json:2: "Main" is there twice`,
		`{"agents": {"main ": {"allowlist": ["git"]}}}`:                                   `"main " has a space around it`,
		`{"agents": {"main": {"allowlist": [“git”]}}}`:                                    "U+201C",
		"{\n\u00a0\"agents\": {}}":                                                        "exec-approvals.json:2: U+00A0 is not a plain space",
		"{\n// mine\n}":                                                                   "JSON has no comments",
		"{\"note\": \"caf\xe9\"}":                                                         "line 1 is not UTF-8",
		"{\"agents\": {\"main\": {\"allowlist\": [\"git\",\n{\"pattern\": 7}]}}}":         "exec-approvals.json:2: pattern cannot be a JSON number",
		"{\"agents\": {\"main\": {\"allowlist\": [\"git\"],\n\n\"security\": \"none\"}}}": `exec-approvals.json:3: "none" is not one of`,
		`{"version": 2, "agents": {"main": {"allowlist": ["git"]}}}`:                      "upgrade Corf",
	} {
		rules := rulesIn(t, content)
		testenv.Equal(t, allowed(rules, "sandbox"), "")
		testenv.Fails(t, rules.add(gitRule, func() error { return nil }), want)
		kept, _ := os.ReadFile(rules.path)
		testenv.Equal(t, string(kept), content)
	}
}

func TestEditsKeepWhatCorfDoesNotKnow(t *testing.T) {
	rules := rulesIn(t, `{"socket": {"token": "<t>"}, "agents": {"main": {"autoAllowSkills": true, "allowlist": [{"pattern": "jq", "big": 12345678901234567890}]}}}`)
	for range 2 {
		testenv.Must(t, rules.add(gitRule, func() error { return nil }))
	}
	testenv.Equal(t, allowed(rules, "sandbox"), "jq /usr/bin/git")
	testenv.Equal(t, allowed(rules, "host"), "jq")
	_, err := rules.remove(gitRule.ID(), func([]Rule) error { return nil })
	testenv.Must(t, err)
	testenv.Equal(t, allowed(rules, "sandbox"), "jq")
	content, _ := os.ReadFile(rules.path)
	testenv.Contains(t, string(content), `"token": "<t>"`, `"autoAllowSkills": true`, "12345678901234567890", `"version": 1`)
	_, err = rules.remove("git", func([]Rule) error { return nil })
	testenv.Fails(t, err, `no rule has the id or pattern "git"`)
}

func TestHandEditsTakeEffectAtOnce(t *testing.T) {
	rules := rulesIn(t, "")
	for _, pattern := range []string{"git", "npm"} {
		testenv.Must(t, os.WriteFile(rules.path, fmt.Appendf(nil, `{"agents": {"main": {"allowlist": [%q]}}}`, pattern), 0o600))
		testenv.Equal(t, allowed(rules, "sandbox"), pattern)
	}
	testenv.Must(t, os.Remove(rules.path))
	testenv.Equal(t, allowed(rules, "sandbox"), "")
}

func TestTimeOrVersionAsTextDoesNotVoidTheRules(t *testing.T) {
	known := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for written, want := range map[string]time.Time{
		`1767323045000`: known, `"1767323045000"`: known, `"2026-01-02T03:04:05Z"`: known, `"never"`: {}, `"NaN"`: {}, `null`: {}, `{}`: {},
	} {
		file := parseDocument("file", []byte(`{"version": "1", "agents": {"main": {"allowlist": [{"pattern": "git", "lastUsedAt": `+written+`}]}}}`))
		testenv.Must(t, file.problem)
		testenv.Equal(t, file.rules[0].LastUsed().UTC(), want)
	}
}

func TestARuleInTheWrongListIsNeverTakenForAnAllow(t *testing.T) {
	for _, agent := range []string{
		`"allowlist": [{"pattern": "git", "action": "deny"}]`, `"denylist": [{"host": "example.com"}]`, `"contained": ["sandbox"]`,
	} {
		policy := rulesIn(t, `{"agents": {"main": {`+agent+`}}}`).Policy("main", "sandbox", config.Target{Security: "full"})
		if policy.Problem == nil || len(policy.Allowlist) > 0 || policy.Security != "allowlist" {
			t.Errorf("%s gives %+v", agent, policy)
		}
	}
}
