package approval

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/shellguard"
)

// Rules is exec-approvals.json, which is read again whenever it has changed.
type Rules struct {
	path string

	mu      sync.Mutex
	content []byte
	parsed  document
}

// NewRules returns the rules of a state directory.
func NewRules(dir state.Dir) *Rules { return &Rules{path: dir.Path("exec-approvals.json")} }

// Policy combines corf.yaml and exec-approvals.json for one agent on one target.
type Policy struct {
	// Security is "allowlist", "contained", "deny" or "full". A stored rule can turn the first into the second.
	Security string
	// AskAlways asks even about scripts that the guard allows. DenyMisses denies, without asking, those that no rule allows.
	AskAlways, DenyMisses        bool
	Allowlist, Asklist, Denylist []shellguard.Rule
	Hosts                        []string
	// Tools holds the rules for MCP servers' tools.
	Tools []Rule
	// Problem says why the file allows nothing, if it is broken.
	Problem error
}

// Policy applies the stricter of the target's settings and the file's.
func (r *Rules) Policy(agent, targetName string, target config.Target) Policy {
	r.mu.Lock()
	defer r.mu.Unlock()
	file := r.current()
	security, ask := file.settingsFor(agent)
	policy := Policy{
		Security:  strictest([]string{"full", "contained", "allowlist", "deny"}, target.Security, security),
		AskAlways: target.Ask == "always" || ask == "always",
		// In OpenClaw, ask "off" with security "full" allows everything.
		DenyMisses: target.Ask == "off" || ask == "off" && security != "full",
		Problem:    file.problem,
	}
	for _, rule := range file.rules {
		switch {
		case !strings.EqualFold(rule.Agent, agent) && rule.Agent != EveryAgent, !strings.EqualFold(cmp.Or(rule.Target, targetName), targetName), rule.obsolete():
		case rule.Action == ActionContained:
			if policy.Security == "allowlist" {
				policy.Security = "contained"
			}
		case rule.Action == ActionAsk:
			policy.Asklist = append(policy.Asklist, rule.Rule)
		case rule.Action == ActionDeny:
			policy.Denylist = append(policy.Denylist, rule.Rule)
		case rule.Tool != "":
			policy.Tools = append(policy.Tools, rule)
		case rule.Host != "":
			policy.Hosts = append(policy.Hosts, rule.Host)
		default:
			policy.Allowlist = append(policy.Allowlist, rule.Rule)
		}
	}
	return policy
}

func strictest(ascending []string, a, b string) string {
	return ascending[max(slices.Index(ascending, a), slices.Index(ascending, b), 0)]
}

// List returns every rule, or why the file is broken.
func (r *Rules) List() ([]Rule, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	file := r.current()
	return file.rules, file.problem
}

// current returns the parsed file. It detects changes by content, because an edit can leave the size and time the same.
func (r *Rules) current() document {
	content, err := os.ReadFile(r.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return document{problem: err, Defaults: settings{Security: "deny"}}
	}
	if !bytes.Equal(content, r.content) {
		r.content, r.parsed = content, parseDocument(r.path, content)
	}
	return r.parsed
}
