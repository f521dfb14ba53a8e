package methods

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/node"
	"github.com/corf-dev/corf/gateway/internal/rpc"
	"github.com/corf-dev/corf/runtime/approval"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/session"
	"github.com/corf-dev/corf/sandbox/egress"
	"github.com/corf-dev/corf/shellguard"
)

// rules lets clients manage the owner's stored rules.
type rules struct {
	config    func() *config.Config
	approvals *approval.Broker
	nodes     *node.Hub
}

func describeRules(rules ...approval.Rule) []api.Rule {
	described := []api.Rule{}
	for _, r := range rules {
		described = append(described, api.Rule{
			ID: r.ID(), Agent: r.Agent, Target: r.Target, Pattern: r.Pattern, ArgPattern: r.ArgPattern, Host: r.Host,
			LastUsedAtMs: max(r.LastUsed().UnixMilli(), 0), Action: string(r.Action), Tool: r.Tool,
		})
	}
	return described
}

func (rs rules) list(*rpc.Call, api.None) ([]api.Rule, error) {
	stored, err := rs.approvals.Rules.List()
	return describeRules(stored...), err
}

func (rs rules) add(c *rpc.Call, params api.Rule) ([]api.Rule, error) {
	action, err := approval.ParseAction(params.Action)
	if err != nil {
		return nil, asInvalid(err)
	}
	rule := approval.Rule{
		Action: action,
		Rule:   shellguard.Rule{Pattern: strings.TrimSpace(params.Pattern), ArgPattern: params.ArgPattern},
		Host:   strings.ToLower(strings.TrimSpace(params.Host)), Agent: params.Agent, Target: params.Target,
	}
	if err := rs.check(rule); err != nil {
		return nil, asInvalid(err)
	}
	return describeRules(rule), rs.approvals.AddRule(rule, c.Name())
}

// check refuses a rule that could never hold.
func (rs rules) check(rule approval.Rule) (err error) {
	switch {
	case rule.Action == approval.ActionContained:
		if rule.Pattern+rule.ArgPattern+rule.Host != "" || !rs.config().Targets[rule.Target].Isolated() {
			return errors.New("a contained rule has no pattern, and names a target that is a sandbox")
		}
	case (rule.Pattern == "") == (rule.Host == ""):
		return errors.New("a rule has either a program's pattern or a host")
	case strings.ContainsFunc(rule.Pattern, unicode.IsSpace):
		return fmt.Errorf("%q is not one program: give its arguments apart from it, and write ? for a space in its path", rule.Pattern)
	case strings.ContainsAny(rule.Pattern, "[]{}"):
		return fmt.Errorf("%q would match no program: a pattern is a name or a path, whose only wildcards are *, ** and ?", rule.Pattern)
	case rule.Host != "" && rule.ArgPattern != "":
		return errors.New("a rule for a host has no arguments")
	case egress.IsPrivate(rule.Host):
		return fmt.Errorf("no rule can allow %s, which is not a public address: list it under egress.allow in corf.yaml", rule.Host)
	case rule.Host != "" && rule.Action != approval.ActionAllow:
		return errors.New("a rule for a host can only allow: a host with no rule asks, and `egress.mode: off` denies it")
	}
	if _, err = regexp.Compile(rule.ArgPattern); err == nil && rule.Agent != approval.EveryAgent && !session.Key(rule.Agent).Tenant() {
		_, err = rs.config().Agent(rule.Agent)
	}
	if err == nil && rule.Host != "" {
		err = egress.CheckHost(rule.Host)
	}
	if err == nil && rule.Target != "" && !rs.nodes.HasTarget(rule.Target) {
		_, err = rs.config().Target(rule.Target)
	}
	return err
}

func (rs rules) remove(c *rpc.Call, params api.RuleRemoveParams) ([]api.Rule, error) {
	removed, err := rs.approvals.RemoveRules(params.Name, c.Name())
	return describeRules(removed...), err
}
