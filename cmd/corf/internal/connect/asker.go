package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/gateway/api"
)

// An Asker prompts the person at the terminal for a session's approvals, one at a time.
type Asker struct {
	keyboard *terminal.Keyboard
	matches  func(api.Question) bool
	queue    chan question

	mu      sync.Mutex
	cancels map[string]context.CancelCauseFunc // of each question's context, by approval id
	latest  question
}

type question struct {
	api.Approval
	open context.Context // ends when the approval is answered, here or elsewhere
}

// NewAsker returns an Asker for those of the session's approvals that match, or for all of them if matches is nil.
func NewAsker(sessionKey string, keyboard *terminal.Keyboard, matches func(api.Question) bool) *Asker {
	return &Asker{
		keyboard: keyboard,
		matches: func(q api.Question) bool {
			return IsSession(q.SessionKey, sessionKey) && (matches == nil || matches(q))
		},
		queue:   make(chan question, 256), // more than the gateway lets wait
		cancels: map[string]context.CancelCauseFunc{},
	}
}

// CatchUp queues the approvals that were waiting before client connected.
func (a *Asker) CatchUp(ctx context.Context, client *api.Client) error {
	var waiting []api.Approval
	err := client.Call(ctx, "exec.approval.list", nil, &waiting)
	for _, approval := range waiting {
		a.add(approval)
	}
	return err
}

// Observe queues a requested approval, and cancels the prompt for a resolved one. Pass it every event.
func (a *Asker) Observe(event api.Event) {
	var requested api.Approval
	var resolved api.Resolved
	switch {
	case IsEvent(event, api.EventRequested, &requested):
		a.add(requested)
	case IsEvent(event, api.EventResolved, &resolved):
		a.mu.Lock()
		defer a.mu.Unlock()
		if cancel := a.cancels[resolved.ID]; cancel != nil {
			cancel(fmt.Errorf("answered elsewhere: %s, by %s", resolved.Decision, resolved.ResolvedBy))
			// Print the note at once: the very next frame may be the command's output, or its end.
			if resolved.Note != "" {
				terminal.Notice("%s", resolved.Note)
			}
		}
	}
}

func (a *Asker) add(approval api.Approval) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.matches(approval.Request) && a.cancels[approval.ID] == nil && len(a.queue) < cap(a.queue) {
		q := question{Approval: approval}
		q.open, a.cancels[approval.ID] = context.WithCancelCause(context.Background())
		a.latest = q
		a.queue <- q
	}
}

// WaitingFor returns the id of the latest question if that has no answer yet, and otherwise "".
func (a *Asker) WaitingFor() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.latest.open == nil || a.latest.open.Err() != nil {
		return ""
	}
	return a.latest.ID
}

// Serve prompts for each queued approval until ctx ends.
func (a *Asker) Serve(ctx context.Context, client *api.Client) {
	for {
		select {
		case q := <-a.queue:
			a.ask(ctx, client, q)
		case <-ctx.Done():
			return
		}
	}
}

// AskQueued is like Serve, but returns once the queue is empty.
func (a *Asker) AskQueued(ctx context.Context, client *api.Client) {
	for len(a.queue) > 0 && ctx.Err() == nil {
		a.ask(ctx, client, <-a.queue)
	}
}

func (a *Asker) ask(ctx context.Context, client *api.Client, q question) {
	if q.open.Err() != nil {
		return
	}
	if !a.keyboard.Present() {
		terminal.Notice("waiting for the owner: see `corf approvals`, and answer with `corf approvals resolve %s allow-once`", q.ID)
		return
	}
	decision, err := a.keyboard.Ask(q.Request, func() error { return cmp.Or(ctx.Err(), context.Cause(q.open)) })
	if err == nil {
		err = client.Call(ctx, "exec.approval.resolve", api.Decision{ID: q.ID, Decision: decision}, nil)
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		terminal.Notice("%v", err)
	}
}
