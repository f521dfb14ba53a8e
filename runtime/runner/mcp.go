package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/approval"
	"github.com/corf-dev/corf/runtime/audit"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/session"
	"github.com/corf-dev/corf/shellguard"
)

// serverSession returns the session under which an MCP server's sandbox is listed, and asks for hosts.
func serverSession(name string) session.Key {
	return session.Key("agent:" + session.Main + ":mcp:" + name)
}

// StartServer starts the program of an MCP server in a new sandbox. The owner has written its command, so it is not judged.
func (r *Runner) StartServer(ctx context.Context, name string) (*Command, error) {
	server := r.config().MCP.Servers[name]
	site, err := r.resolve(Place{Session: serverSession(name), Target: config.MCPTarget(name), Principal: principal.Gateway()}, principal.Sandbox)
	if err != nil {
		return nil, err
	}
	script := shellguard.Script{Text: "exec", Dir: server.Cwd}
	for _, word := range append([]string{server.Command}, server.Args...) {
		quoted, err := syntax.Quote(word, syntax.LangBash)
		if err != nil {
			return nil, err
		}
		script.Text += " " + quoted
	}
	spec := CommandSpec{Place: site.Place, ID: rand.Text(), Script: script, Endless: true, Stdin: true, Lossless: true}
	if guard := r.newGuard(site.Place, site.target); guard.deniesAll() {
		return nil, r.refuse(spec, guard.denial(script))
	}
	// An earlier sandbox may still run the server, or have mounts that the config no longer gives it.
	if err := r.StopServer(ctx, name); err != nil {
		return nil, err
	}
	box, err := r.acquire(ctx, site)
	if err != nil {
		return nil, err
	}
	defer box.Release()
	if err := r.record(site.Place, audit.Event{Kind: audit.Command, ID: spec.ID, Subject: auditText(script)}); err != nil {
		return nil, err
	}
	// The workspace outlasts the sandbox, so npx and uvx need not download the server at each start.
	caches := fmt.Sprintf(`export npm_config_cache=${npm_config_cache:-%q} UV_CACHE_DIR=${UV_CACHE_DIR:-%q}; `,
		box.Places().Workspace+"/.cache/npm", box.Places().Workspace+"/.cache/uv")
	return r.launch(ctx, site, spec, caches+script.Text)
}

// StopServer removes the sandbox of an MCP server, if it has one. Its workspace stays.
func (r *Runner) StopServer(ctx context.Context, name string) (err error) {
	for _, lease := range r.sandboxes.List() {
		if lease.Session == string(serverSession(name)) && lease.Target == config.MCPTarget(name) {
			err = errors.Join(err, r.sandboxes.Remove(ctx, lease.Name))
		}
	}
	return err
}

// ToolCall is a call of an MCP server's tool, as far as consent depends on it.
type ToolCall struct {
	Server, Tool, Arguments string
	// Definition is a digest of all that the server says about the tool.
	Definition string
	// Connection identifies the connection to the server. An allow-session answer ends with it.
	Connection string
	// Listed says that the config allows the tool. Otherwise Reason tells the owner why it asks.
	Listed bool
	Reason string
}

// CallTool gets any consent that a call needs, audits it, and has perform make it. A call is made at most once.
func (r *Runner) CallTool(ctx context.Context, spec CommandSpec, call ToolCall, perform func() (outcome string, err error)) error {
	if r.MayHaveSent(spec) {
		return ErrInterrupted
	}
	defer r.Withdraw(ctx, spec.ID)
	spec.Target = config.MCPTarget(call.Server)
	basis, err := r.consentForTool(ctx, spec, call)
	if err != nil {
		return err
	}
	subject := call.Tool + " " + text.Shorten(call.Arguments, 64<<10)
	if err := r.record(spec.Place, audit.Event{Kind: audit.Tool, ID: spec.ID, Subject: subject, Detail: basis}); err != nil {
		return err
	}
	outcome, err := perform()
	r.recordCallResult(spec, outcome, err)
	return err
}

// consentForTool says what allows a call, or returns a [*Refusal].
func (r *Runner) consentForTool(ctx context.Context, spec CommandSpec, call ToolCall) (basis string, err error) {
	rule := approval.Rule{Tool: call.Tool, Definition: call.Definition, Agent: spec.Session.Agent(), Target: spec.Target}
	stored := r.approvals.Rules.Policy(rule.Agent, rule.Target, config.Target{}).Tools
	switch {
	case call.Listed:
		return "allowed by the config", r.approvals.Withdraw(ctx, spec.ID)
	case slices.ContainsFunc(stored, func(s approval.Rule) bool { return s.Tool == rule.Tool && s.Definition == rule.Definition }):
		return "allowed by a rule", r.approvals.Withdraw(ctx, spec.ID)
	}
	question := spec.question()
	question.Use, question.Tool = "call "+call.Tool+" with "+call.Arguments, call.Tool+"@"+call.Definition
	question.Sandbox, question.Rules = call.Connection, []approval.Rule{rule}
	question.Reasons = []shellguard.Reason{{Verdict: shellguard.Ask, Message: call.Reason}}
	answer, err := r.ask(ctx, spec, question)
	if err == nil && !answer.Allowed() {
		err = &Refusal{Cause: describeDenial(answer)}
	}
	return "allowed by the owner", err
}
