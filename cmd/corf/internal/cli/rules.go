package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/runtime/approval"
	"github.com/corf-dev/corf/runtime/session"
)

func (a *app) rulesCommand() *cobra.Command {
	return withList("rules", "List, add and remove the rules of exec-approvals.json", a.rulesListCommand, a.rulesAddCommand(), a.rulesRemoveCommand())
}

func (a *app) rulesListCommand() *cobra.Command {
	command := &cobra.Command{
		Short:   "List the rules",
		Example: "  corf approvals rules --json",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.callRules(command.Context(), "rules.list", nil)
		},
	}
	a.jsonFlag(command)
	return command
}

func (a *app) rulesAddCommand() *cobra.Command {
	var rule api.Rule
	var host, everywhere bool
	command := &cobra.Command{
		Use:   "add PATTERN",
		Short: "Allow, ask about or deny a program, or allow connections to a host",
		Long: `Allow a program, given by its name or a glob over its path, or connections to a host.
Allowing a program allows any code that it runs, such as a Makefile or a git hook.

With --action, the rule asks or denies instead, and the strictest rule that matches wins.
--action contained takes no pattern, and stores what the answer allow-contained does.`,
		Example: `  corf approvals rules add git
  corf approvals rules add /usr/bin/npm --args '^(test|run build)$'
  corf approvals rules add git --args '^push' --action deny
  corf approvals rules add --host '*.python.org'`,
		Args: func(command *cobra.Command, args []string) error {
			if rule.Action == string(approval.ActionContained) {
				return cobra.NoArgs(command, args)
			}
			return cobra.ExactArgs(1)(command, args)
		},
		RunE: func(command *cobra.Command, args []string) (err error) {
			rule.Pattern = strings.Join(args, "")
			if host {
				rule.Pattern, rule.Host = "", rule.Pattern
			}
			if rule.Target == "" && !everywhere {
				if rule.Target, err = a.targetOf(command.Context(), rule.Agent); err != nil {
					return err
				}
			}
			return a.addRule(command.Context(), rule)
		},
	}
	a.jsonFlag(command)
	targetFlag(command, &rule.Target)
	command.Flags().StringVar(&rule.Agent, "agent", session.Main, "the agent's `ID`, or * for all")
	command.Flags().StringVar(&rule.ArgPattern, "args", "", "a `REGEXP` that the arguments must match")
	command.Flags().StringVar(&rule.Action, "action", "allow", "the rule's `ACTION`: allow, ask, deny or contained")
	command.Flags().BoolVar(&host, "host", false, "the pattern is a host's name")
	command.Flags().BoolVar(&everywhere, "all-targets", false, "hold on every target, even those without isolation")
	command.MarkFlagsMutuallyExclusive("target", "all-targets")
	command.MarkFlagsMutuallyExclusive("host", "args")
	return command
}

// addRule adds a rule, and names the stricter ones that leave it without effect.
func (a *app) addRule(ctx context.Context, rule api.Rule) error {
	var others, added []api.Rule
	if err := a.call(ctx, "rules.list", nil, &others); err != nil {
		return err
	}
	if err := a.call(ctx, "rules.add", rule, &added); err != nil {
		return err
	}
	for _, other := range others {
		if slices.ContainsFunc(added, func(r api.Rule) bool { return overrides(other, r) }) {
			terminal.Notice("the stricter rule %s (%s %s) wins over this one: remove it with `corf approvals rules rm %[1]s`", other.ID, other.Action, other.Pattern)
		}
	}
	return a.printRules(added)
}

// overrides reports whether r is stricter than other, and matches all that other does. It compares patterns only as text.
func overrides(r, other api.Rule) bool {
	strictness := map[approval.Action]int{approval.ActionAsk: 1, approval.ActionDeny: 2}
	return strictness[approval.Action(r.Action)] > strictness[approval.Action(other.Action)] && r.Pattern == other.Pattern &&
		(r.Agent == approval.EveryAgent || r.Agent == other.Agent) &&
		(r.Target == "" || r.Target == other.Target) &&
		(r.ArgPattern == "" || r.ArgPattern == other.ArgPattern)
}

func (a *app) targetOf(ctx context.Context, agent string) (string, error) {
	var status api.GatewayStatus
	if err := a.call(ctx, "gateway.status", nil, &status); err != nil {
		return "", err
	}
	i := slices.IndexFunc(status.Agents, func(known api.AgentStatus) bool { return known.ID == agent })
	if i < 0 {
		return "", fmt.Errorf("agent %q has no target of its own: check its id, or add --target", agent)
	}
	return status.Agents[i].Target, nil
}

func (a *app) rulesRemoveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "rm ID|PATTERN",
		Aliases: []string{"remove"},
		Short:   "Remove a rule by its id, or all with a pattern",
		Example: "  corf approvals rules rm git",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.callRules(command.Context(), "rules.remove", api.RuleRemoveParams{Name: args[0]})
		},
	}
	a.jsonFlag(command)
	return command
}

// callRules calls a method, and prints the rules that it returns.
func (a *app) callRules(ctx context.Context, method string, params any) error {
	var rules []api.Rule
	if err := a.call(ctx, method, params, &rules); err != nil {
		return err
	}
	return a.printRules(rules)
}

func (a *app) printRules(rules []api.Rule) error {
	return printList(a, rules, "ID AGENT TARGET ACTION MATCHES ARGUMENTS USED", func(r api.Rule) []string {
		used := "-"
		if r.LastUsedAtMs > 0 {
			used = time.UnixMilli(r.LastUsedAtMs).Format(time.DateOnly)
		}
		subject := cmp.Or(r.Pattern, r.Tool, "-")
		if r.Host != "" {
			subject = "host " + r.Host
		}
		return []string{r.ID, r.Agent, cmp.Or(r.Target, "(all)"), cmp.Or(r.Action, "allow"), subject, cmp.Or(r.ArgPattern, "-"), used}
	})
}
