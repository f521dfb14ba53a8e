package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/audit"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/sandbox"
)

// Device is a paired machine that carries out commands. In a CommandSpec for one, Target names the device.
type Device interface {
	// Invoke has the device carry out a command, and returns the payload of its result.
	Invoke(ctx context.Context, command string, params any, timeout time.Duration) (json.RawMessage, error)
	// Which returns the path of a program, or "" if there is none, and the home of the device's user.
	Which(ctx context.Context, name string) (path, home string, err error)
	// Run runs a process to its end. The outcome is its exit code, "timed out" or "killed".
	Run(ctx context.Context, process sandbox.Command) (payload json.RawMessage, outcome string, err error)
}

// DeviceCommand is a command for a device, other than a script.
type DeviceCommand struct {
	Command string
	Params  json.RawMessage
	// Use, if set, is what the owner must consent to, such as "take a photo".
	Use string
}

// Send gets any consent that a command needs, and has a device carry it out.
func (r *Runner) Send(ctx context.Context, device Device, spec CommandSpec, command DeviceCommand) (json.RawMessage, error) {
	if err := r.checkDeviceCall(spec); err != nil {
		return nil, err
	}
	if command.Use != "" {
		question := spec.question()
		question.Use = command.Use
		answer, err := r.ask(ctx, spec, question)
		if err != nil {
			return nil, err
		}
		if !answer.Allowed() {
			return nil, &Refusal{Cause: describeDenial(answer)}
		}
	}
	subject := command.Command + " " + text.Shorten(string(command.Params), 4<<10)
	if err := r.record(spec.Place, audit.Event{Kind: audit.Node, ID: spec.ID, Subject: subject}); err != nil {
		return nil, err
	}
	payload, err := device.Invoke(ctx, command.Command, command.Params, spec.Timeout)
	r.recordCallResult(spec, "ok", err)
	return payload, err
}

// RunOn takes a script through the steps of [Runner.Start] on a device, and waits for its end.
func (r *Runner) RunOn(ctx context.Context, device Device, spec CommandSpec) (json.RawMessage, error) {
	if err := r.checkDeviceCall(spec); err != nil {
		return nil, err
	}
	guard := r.newGuard(spec.Place, config.Target{Kind: "host", Security: "allowlist"})
	if guard.deniesAll() {
		return nil, r.refuse(spec, guard.denial(spec.Script))
	}
	bash, home, err := device.Which(ctx, "bash")
	if bash == "" {
		return nil, cmp.Or(err, errors.New("the node has no Bash, in which scripts are judged and run: install it there"))
	}
	verdict, err := guard.judge(ctx, deviceMachine(device, home), spec.Script, false)
	if err != nil {
		return nil, err
	}
	script, err := r.authorize(ctx, spec, verdict, "")
	if err != nil {
		return nil, err
	}
	if err := r.record(spec.Place, audit.Event{Kind: audit.Command, ID: spec.ID, Subject: auditText(spec.Script)}); err != nil {
		return nil, err
	}
	process := spec.process(script, nil)
	process.Argv[0] = bash
	payload, outcome, err := device.Run(ctx, process)
	r.recordCallResult(spec, outcome, err)
	return payload, err
}

func (r *Runner) checkDeviceCall(spec CommandSpec) error {
	if r.MayHaveSent(spec) { // unlike a guest, a device cannot say whether it was
		return ErrInterrupted
	}
	return spec.Principal.Require(principal.Nodes)
}

// deviceMachine describes a device to the guard. It has no workspace, and no guest that could make checks at run time.
func deviceMachine(device Device, home string) machine {
	return machine{sandbox.Places{Home: home}, func(ctx context.Context, name string) (sandbox.Program, error) {
		path, _, err := device.Which(ctx, name)
		return sandbox.Program{Path: path, Resolved: path}, err
	}}
}

// recordCallResult audits the end of a call to a device or an MCP server.
func (r *Runner) recordCallResult(spec CommandSpec, outcome string, err error) {
	event := audit.Event{Kind: audit.Exit, ID: spec.ID, Outcome: outcome}
	if err != nil {
		event.Outcome, event.Detail = "failed", err.Error()
	}
	r.recordPast(spec.Place, event)
}
