package nodeclient

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/corf-dev/corf/cmd/corf/internal/connect"
	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/backoff"
)

// Node serves one gateway. All fields must be set, except that an empty Gateway means the one on this machine.
type Node struct {
	Identity *Identity
	Gateway  string
	Commands map[string]Command
	// Dial completes the options and connects.
	Dial func(context.Context, api.DialOptions) (*api.Client, error)
	// Say prints a status message for the person at this machine.
	Say func(format string, args ...any)
}

// Serve connects and reconnects until ctx ends, or until the gateway returns an error that retrying cannot fix.
func (n *Node) Serve(ctx context.Context) error {
	retries, failures := backoff.Policy{Min: 250 * time.Millisecond, Max: 15 * time.Second}, 0
	for said := ""; ; failures++ {
		client, events, err := n.connect(ctx)
		if err == nil {
			said, failures = "", 0
			err = n.serve(ctx, client, events)
		}
		refusal, refused := errors.AsType[*api.Error](err)
		switch {
		case ctx.Err() != nil:
			return nil
		case refused && refusal.Code != api.Unavailable && refusal.Details["code"] != "PAIRING_REQUIRED" && !refusal.Retryable:
			return fmt.Errorf("%w\nTo pair this machine, run `corf node` once with the gateway's token in $CORF_GATEWAY_TOKEN", err)
		case err.Error() != said:
			said = err.Error()
			n.Say("%s; waiting", said)
		}
		if backoff.Sleep(ctx, retries.Delay(failures)) != nil {
			return nil
		}
	}
}

func (n *Node) connect(ctx context.Context) (*api.Client, chan api.Event, error) {
	events := make(chan api.Event, 16) // buffered for the events that arrive before Dial returns
	client, err := n.Dial(ctx, api.DialOptions{
		Node:    &api.NodeOptions{Key: ed25519.NewKeyFromSeed(n.Identity.Seed), DeviceToken: n.Identity.Tokens[n.Gateway], Commands: n.names()},
		OnEvent: func(event api.Event) { events <- event },
	})
	if err == nil {
		if err := n.Identity.remember(n.Gateway, client.Hello.Auth.DeviceToken); err != nil {
			n.Say("the next start will need the gateway's token again: %v", err)
		}
	}
	return client, events, err
}

func (n *Node) names() []string { return slices.Sorted(maps.Keys(n.Commands)) }

// serve handles one connection. When that ends, all its running commands are canceled.
func (n *Node) serve(ctx context.Context, client *api.Client, events <-chan api.Event) error {
	n.Say("connected, offering %s", strings.Join(n.names(), ", "))
	s := &session{Node: n, client: client}
	defer s.running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { client.Close() })
	for silence := 2 * api.Duration(client.Hello.Policy.TickIntervalMs); ; {
		select {
		case event := <-events:
			s.handle(ctx, event)
		case <-time.After(silence):
			cancel()
		case <-client.Ended():
			return api.ErrLost
		}
	}
}

type session struct {
	*Node
	client  *api.Client
	running sync.WaitGroup
	cancels sync.Map // an invocation's id → its context.CancelFunc
}

func (s *session) handle(ctx context.Context, event api.Event) {
	var (
		invocation api.Invocation
		cancelled  api.InvokeCancel
		requested  api.NodeRequest
		resolved   api.NodeResolved
	)
	switch {
	case connect.IsEvent(event, api.EventInvoke, &invocation):
		limited, cancel := context.WithTimeout(ctx, api.Duration(invocation.TimeoutMs))
		s.cancels.Store(invocation.ID, cancel)
		s.running.Go(func() {
			defer s.cancels.Delete(invocation.ID)
			defer cancel()
			_ = s.client.Call(ctx, "node.invoke.result", s.perform(limited, invocation), nil) // if the result is lost, the gateway's call times out
		})
	case connect.IsEvent(event, api.EventInvokeCancel, &cancelled):
		if cancel, running := s.cancels.Load(cancelled.InvokeID); running {
			cancel.(context.CancelFunc)()
		}
	case connect.IsEvent(event, api.EventNodeRequested, &requested):
		s.Say("waiting for approval: run `corf nodes approve %s` at the gateway", requested.RequestID)
	case connect.IsEvent(event, api.EventNodeResolved, &resolved):
		s.Say("the commands were %s", resolved.Decision)
	}
}

func (n *Node) perform(ctx context.Context, invocation api.Invocation) api.InvokeResult {
	result := api.InvokeResult{ID: invocation.ID, NodeID: invocation.NodeID}
	if payload, err := n.payload(ctx, invocation); err != nil {
		result.Error = api.NodeError{Code: api.Unavailable, Message: err.Error()}
	} else {
		result.OK, result.PayloadJSON = true, string(payload)
	}
	return result
}

func (n *Node) payload(ctx context.Context, invocation api.Invocation) ([]byte, error) {
	command, offered := n.Commands[invocation.Command]
	if !offered {
		return nil, errors.New("this node does not offer that command")
	} else if invocation.Command != "system.which" {
		n.Say("doing %s", invocation.Command)
	}
	value, err := command(ctx, []byte(invocation.ParamsJSON))
	if err != nil {
		return nil, err
	}
	payload, err := json.Marshal(value)
	if len(payload) > api.MaxNodeResult {
		return nil, fmt.Errorf("the result is over %d MiB: ask for less", api.MaxNodeResult>>20)
	}
	return payload, err
}
