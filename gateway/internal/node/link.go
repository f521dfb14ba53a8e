package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/pairing"
	"github.com/corf-dev/corf/internal/text"
)

const (
	maxName   = 64
	nameChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	unsure    = "so the command may or may not have taken effect: check before you repeat it"
)

// Conn is a node's connection.
type Conn interface {
	// Notify sends an event to the node without blocking.
	Notify(event string, payload any)
}

// link is a connection, with what its node has declared. If a node has several, such as two tabs of a browser, the newest gets the calls.
type link struct {
	Conn
	key            grantKey
	name, version  string
	caps, commands []string
	left           chan struct{}
}

type pendingCall struct {
	link   *link
	result chan api.InvokeResult
}

// Join registers a device that has connected as a node. If the node declares commands
// that the owner has not approved, Join also returns the request for that approval.
func (h *Hub) Join(conn Conn, deviceID string, client api.ConnectParams) *api.NodeRequest {
	d, _ := h.devices.Find(deviceID) // if the device was just removed, its link matches no grant and gets no calls
	l := &link{
		key: grantKeyOf(d), name: text.Shorten(cmp.Or(client.Client.DisplayName, d.Name), maxName), version: text.Shorten(client.Client.Version, maxName),
		caps: names(client.Caps), commands: names(client.Commands), Conn: conn, left: make(chan struct{}),
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.links = append(h.links, l)
	close(h.joined)
	h.joined = make(chan struct{})

	delete(h.pending, l.key)
	granted, paired := h.file.Get().Grants[l.key]
	if paired && !slices.ContainsFunc(l.commands, func(command string) bool { return !slices.Contains(granted.Commands, command) }) {
		return nil
	}
	request := api.NodeRequest{
		// The id is derived from the content, so it survives a reconnection, and the owner approves exactly what they saw.
		RequestID: fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", d.Salt, l.name, l.commands))),
		NodeID:    d.ID, DisplayName: l.name, Platform: d.Platform, Commands: l.commands, TS: time.Now().UnixMilli(),
	}
	h.pending[l.key] = request
	return &request
}

// names returns the declared names sorted, without duplicates and without those that have unusual characters.
func names(declared []string) []string {
	plain := slices.DeleteFunc(append([]string{}, declared...), func(name string) bool {
		return name == "" || len(name) > maxName || strings.Trim(name, nameChars) != ""
	})
	slices.Sort(plain)
	return slices.Compact(plain)
}

// Leave takes out a connection that has joined, and ends the calls that wait on it.
func (h *Hub) Leave(conn Conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i := slices.IndexFunc(h.links, func(l *link) bool { return l.Conn == conn })
	close(h.links[i].left)
	h.links = slices.Delete(h.links, i, i+1)
}

func (h *Hub) newestLink(d pairing.Device) *link {
	key := grantKeyOf(d)
	for _, l := range slices.Backward(h.links) {
		if l.key == key {
			return l
		}
	}
	return nil
}

// awaitLink waits up to reconnectTime for a node to connect.
func (h *Hub) awaitLink(ctx context.Context, id string) {
	d, _ := h.devices.Find(id)
	for timeout := time.After(reconnectTime); ; {
		h.mu.Lock()
		l, joined := h.newestLink(d), h.joined
		h.mu.Unlock()
		if l != nil {
			return
		}
		select {
		case <-joined:
		case <-timeout:
			return
		case <-ctx.Done():
			return
		}
	}
}

// linkFor returns the link on which to send a command. It checks the grant again, since the node may have been looked up long ago.
func (h *Hub) linkFor(node api.Node, command string) (*link, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	d, _ := h.devices.Find(node.NodeID)
	switch now := h.describe(d); {
	case !now.Paired || now.Target != node.Target:
		return nil, invalid("the commands of node %q are not approved: the owner can see to that with `corf nodes`", node.DisplayName)
	case !now.Connected:
		return nil, &api.Error{Code: api.Unavailable, Message: fmt.Sprintf("node %q is not connected", node.DisplayName), Details: map[string]any{"code": "NOT_CONNECTED"}}
	case !slices.Contains(now.Commands, command):
		return nil, invalid("node %q has no approved command %q: it has %s", node.DisplayName, text.Shorten(command, maxName), cmp.Or(strings.Join(now.Commands, ", "), "none"))
	}
	return h.newestLink(d), nil
}

// exchange sends a command, and waits for the payload of its result.
func (h *Hub) exchange(ctx context.Context, node api.Node, command string, params any, timeout time.Duration) (json.RawMessage, error) {
	l, err := h.linkFor(node, command)
	encoded, encodeErr := json.Marshal(params)
	if err := cmp.Or(context.Cause(ctx), err, encodeErr); err != nil {
		return nil, err
	}
	id, call := rand.Text(), &pendingCall{l, make(chan api.InvokeResult, 1)}
	h.mu.Lock()
	h.calls[id] = call
	h.mu.Unlock()
	l.Notify(api.EventInvoke, api.Invocation{ID: id, NodeID: node.NodeID, Command: command, ParamsJSON: string(encoded), TimeoutMs: timeout.Milliseconds(), IdempotencyKey: id})

	select {
	case result := <-call.result:
		return payloadOf(result)
	case <-l.left:
		err = failure("DISCONNECTED", "the node disconnected, "+unsure)
	case <-time.After(timeout):
		err = failure("TIMEOUT", fmt.Sprintf("the node did not answer within %v, %s", timeout, unsure))
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if h.take(l.Conn, id) == nil { // the result came at the last moment
		return payloadOf(<-call.result)
	}
	l.Notify(api.EventInvokeCancel, api.InvokeCancel{InvokeID: id, NodeID: node.NodeID})
	return nil, err
}

// Deliver passes a result to the call that waits for it. It drops results that are late, or that come from another link.
func (h *Hub) Deliver(from Conn, result api.InvokeResult) {
	if call := h.take(from, result.ID); call != nil {
		call.result <- result
	}
}

func (h *Hub) take(from Conn, id string) *pendingCall {
	h.mu.Lock()
	defer h.mu.Unlock()
	call := h.calls[id]
	if call == nil || call.link.Conn != from {
		return nil
	}
	delete(h.calls, id)
	return call
}

func payloadOf(result api.InvokeResult) (json.RawMessage, error) {
	payload := json.RawMessage(cmp.Or(result.PayloadJSON, string(result.Payload), "null"))
	switch {
	case !result.OK:
		return nil, failure(text.Shorten(result.Error.Code, maxName), text.Shorten(cmp.Or(result.Error.Message, result.Error.Code, "the node gave no reason"), 2<<10))
	case len(payload) > api.MaxNodeResult:
		return nil, failure("TOO_LARGE", fmt.Sprintf("the node's result is over %d MiB: ask for less", api.MaxNodeResult>>20))
	case !json.Valid(payload):
		return nil, failure("INVALID_RESULT", "the node's result is not JSON")
	}
	return payload, nil
}

func failure(code, message string) error {
	return &api.Error{Code: api.Unavailable, Message: message, Details: map[string]any{"nodeError": api.NodeError{Code: code, Message: message}}}
}
