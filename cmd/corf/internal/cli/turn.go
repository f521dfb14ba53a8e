package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/google/uuid"

	"github.com/corf-dev/corf/cmd/corf/internal/connect"
	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/gateway/api"
)

// send runs a !script, or sends a message and prints the reply and the tool calls as they arrive.
// Unless a follower will show the later turns, it names the jobs that this one has left running.
func (a *app) send(ctx context.Context, message api.AgentParams, isFollowed bool) error {
	if script, ok := strings.CutPrefix(message.Message, "!"); ok {
		return a.exec(ctx, api.ExecParams{Command: script})
	}
	message.IdempotencyKey, message.SessionKey = uuid.NewString(), a.session
	a.ownRuns.Store(message.IdempotencyKey, nil)
	view := terminal.NewTurn()
	show := func(event api.Event) {
		var payload api.AgentEvent
		if connect.IsEvent(event, "agent", &payload) && payload.RunID == message.IdempotencyKey {
			showEvent(view, payload)
		}
	}
	var accepted, ended api.RunStatus
	var jobs []api.Job
	err := a.withAsker(ctx, show, func(client *api.Client, asker *connect.Asker) (err error) {
		defer connect.Go(ctx, client, asker.Serve)()
		accepted, ended, err = runTurn(ctx, client, message)
		if err == nil && ctx.Err() == nil && !isFollowed {
			_ = client.Call(ctx, "job.list", api.SandboxRef{SessionKey: a.session}, &jobs) // the turn has succeeded either way
		}
		return err
	})
	view.End(ended.Reply())
	for _, job := range jobs {
		if job.Running && job.StartedAtMs >= accepted.AcceptedAt {
			terminal.Notice("job %s is still running: %s\nWhen it ends the agent takes another turn, which `corf sessions show %s` prints.", job.ID, cell(job.Script), a.session)
		}
	}
	return err
}

// runTurn sends a message, and returns the gateway's two responses. If ctx ends first, it stops the turn.
func runTurn(ctx context.Context, client *api.Client, message api.AgentParams) (accepted, ended api.RunStatus, err error) {
	call, err := client.Start("agent", message)
	if err != nil {
		return accepted, ended, err
	}
	if err = call.Next(ctx, &accepted); err == nil {
		if err = call.Next(ctx, &ended); errors.Is(err, api.ErrLost) {
			return accepted, ended, errors.New("the gateway went away; the message is stored, and its turn goes on at the next start")
		}
	}
	if ctx.Err() != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connect.Timeout)
		defer cancel()
		err = client.Call(ctx, "chat.abort", api.ChatAbortParams{SessionKey: message.SessionKey, RunID: message.IdempotencyKey}, nil)
	}
	return accepted, ended, err
}

// answerWaiting asks the session's questions that wait, if there are any.
func (a *app) answerWaiting(ctx context.Context) error {
	return a.withAsker(ctx, func(api.Event) {}, func(client *api.Client, asker *connect.Asker) error {
		asker.AskQueued(ctx, client)
		return nil
	})
}

// withAsker connects, and calls use with an Asker that has queued the session's questions, those of earlier turns too.
// It passes each event to observe, and none after it has returned.
func (a *app) withAsker(ctx context.Context, observe func(api.Event), use func(*api.Client, *connect.Asker) error) error {
	keyboard := terminal.OpenKeyboard()
	defer keyboard.Close()
	asker := connect.NewAsker(a.session, keyboard, nil)
	client, err := a.gateway().Connect(ctx, api.DialOptions{Caps: []string{api.CapToolEvents}, OnEvent: func(event api.Event) {
		asker.Observe(event)
		observe(event)
	}})
	if err != nil {
		return err
	}
	defer func() {
		client.Close()
		<-client.Ended()
	}()
	if err := asker.CatchUp(ctx, client); err != nil {
		return err
	}
	return use(client, asker)
}

func showEvent(view *terminal.Turn, event api.AgentEvent) {
	switch data := event.Data; {
	case event.Stream == "assistant" && data.Replace:
		view.Retract()
	case event.Stream == "assistant":
		view.Text(data.Delta)
	case event.Stream == "progress":
		terminal.Progress(data.Text)
	case event.Stream == "tool" && data.Phase == "start":
		view.Call(data.Name, data.Args)
	case event.Stream == "tool" && data.Result != nil:
		for _, part := range data.Result.Content {
			view.Result(part.Text)
		}
		terminal.PrintDiff(os.Stderr, data.Result.Diff)
	}
}
