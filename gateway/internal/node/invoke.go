package node

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/schema"
	"github.com/corf-dev/corf/runtime/runner"
	"github.com/corf-dev/corf/shellguard"
)

const (
	defaultTimeout = 30 * time.Second
	// reconnectTime is how long a node has to come back after the gateway's restart.
	reconnectTime = time.Minute
	keyLife       = 5 * time.Minute
	maxParams     = 1 << 20
)

// Call is a command for a node.
type Call struct {
	// CommandSpec says who calls and how to ask. A Script in it stands for the params of "system.run".
	runner.CommandSpec
	Node    api.Node
	Command string
	Params  json.RawMessage
	// Key is an optional idempotency key. A repeated call with the same key fails.
	Key string
}

// Invoke sends a call to a node. Every call passes the guard or the owner's consent, and is written to the audit log.
func (h *Hub) Invoke(ctx context.Context, call Call) (json.RawMessage, error) {
	if !call.Stored.IsZero() { // the call is from before a restart
		h.awaitLink(ctx, call.Node.NodeID)
	}
	if _, err := h.linkFor(call.Node, call.Command); err != nil {
		return nil, err
	}
	prepared, err := call.prepare()
	if err != nil {
		return nil, invalid("invalid params for %s: %v", call.Command, err)
	} else if !h.claim(call) {
		return nil, invalid("this call was made already with that idempotencyKey, and is not made again")
	}
	call.Target = call.Node.Target
	if call.Command == "system.run" {
		return h.runner.RunOn(ctx, device{h, call.Node}, call.CommandSpec)
	}
	return h.runner.Send(ctx, device{h, call.Node}, call.CommandSpec, prepared)
}

// claim records a call's idempotency key, and reports whether it is new.
func (h *Hub) claim(call Call) bool {
	if call.Key == "" {
		return true
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", call.Key, call.Node.NodeID, call.Command, call.Params))
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.keys, func(_ [sha256.Size]byte, used time.Time) bool { return time.Since(used) > keyLife })
	_, used := h.keys[key]
	h.keys[key] = time.Now()
	return !used
}

// harmless lists the commands that reveal nothing private and run nothing. All others need consent, including unknown ones.
var harmless = []string{
	"system.which", "system.notify", "camera.list", "device.info", "device.status",
	"canvas.present", "canvas.hide", "canvas.navigate", "canvas.eval", "canvas.snapshot", "canvas.a2ui.push", "canvas.a2ui.pushJSONL", "canvas.a2ui.reset",
}

// prepare checks the call, fills in its script or its timeout, and says what the owner must be asked.
func (c *Call) prepare() (prepared runner.DeviceCommand, err error) {
	if len(c.Params) == 0 || string(c.Params) == "null" {
		c.Params = json.RawMessage("{}")
	}
	prepared = runner.DeviceCommand{Command: c.Command, Params: c.Params}
	var takes time.Duration
	switch {
	case len(c.Params) > maxParams:
		return prepared, fmt.Errorf("they are over %d MiB", maxParams>>20)
	case c.Timeout < 0 || c.Timeout > runner.MaxTimeout:
		return prepared, errTimeout
	case c.Command == "system.run":
		return prepared, c.prepareScript()
	case c.Command == "camera.snap" || c.Command == "camera.clip" || c.Command == "screen.record":
		prepared, takes, err = capture(c.Command, c.Params)
	case c.Command == "location.get":
		prepared.Use = "read the device's location"
	case !slices.Contains(harmless, c.Command):
		prepared.Use = fmt.Sprintf("call %s with %s", c.Command, c.Params)
	}
	c.Timeout = takes + cmp.Or(c.Timeout, defaultTimeout)
	return prepared, err
}

var errTimeout = fmt.Errorf("a timeout is between 0 and %v", runner.MaxTimeout)

// prepareScript quotes a program's arguments into a script, since that is what the guard judges and the owner sees.
func (c *Call) prepareScript() error {
	if c.Script.Text != "" {
		return nil
	}
	params, err := schema.Decode[struct {
		api.SystemRunParams
		Env map[string]string `json:"env,omitempty"`
	}](c.Params)
	switch {
	case err != nil:
		return err
	case len(params.Command) == 0:
		return errors.New("command names no program")
	case len(params.Env) > 0:
		return errors.New("the guard must see variables: in place of env, start the command with env NAME=value")
	case params.TimeoutMs < 0 || params.TimeoutMs > runner.MaxTimeout.Milliseconds():
		return errTimeout
	}
	for i, word := range params.Command {
		params.Command[i], err = syntax.Quote(word, syntax.LangBash)
		if err != nil {
			return err
		}
	}
	c.Script = shellguard.Script{Text: strings.Join(params.Command, " "), Dir: params.Cwd}
	c.Timeout = cmp.Or(api.Duration(params.TimeoutMs), c.Timeout)
	return nil
}
