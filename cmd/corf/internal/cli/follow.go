package cli

import (
	"context"
	"sync"
	"time"

	"github.com/corf-dev/corf/cmd/corf/internal/connect"
	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/backoff"
)

// A follower shows, at the chat's prompt, the turns that the chat did not start: those after a job's end, or of a schedule.
type follower struct {
	session string
	prompt  *terminal.Prompt
	ownRuns *sync.Map
}

// follow runs until ctx ends. It outlasts a restart of the gateway, but never starts one.
func (f follower) follow(ctx context.Context, gateway connect.Gateway) {
	for {
		if client, err := gateway.Dial(ctx, api.DialOptions{OnEvent: f.observe}); err == nil {
			stop := context.AfterFunc(ctx, func() { client.Close() })
			<-client.Ended()
			stop()
		}
		if backoff.Sleep(ctx, time.Second) != nil {
			return
		}
	}
}

func (f follower) observe(event api.Event) {
	var chat api.ChatEvent
	var asked api.Approval
	switch {
	case connect.IsEvent(event, "chat", &chat) && connect.IsSession(chat.SessionKey, f.session):
		f.showEnd(chat)
	case connect.IsEvent(event, api.EventRequested, &asked) && connect.IsSession(asked.Request.SessionKey, f.session):
		f.prompt.Hint("The agent has a question: press Enter to see it.")
	}
}

func (f follower) showEnd(chat api.ChatEvent) {
	if _, isOwn := f.ownRuns.Load(chat.RunID); isOwn {
		return
	}
	switch {
	case chat.State == "error":
		f.prompt.Show("A turn of this session has failed: " + chat.ErrorMessage)
	case chat.State == "final" && chat.Message != nil:
		for _, part := range chat.Message.Content {
			f.prompt.Show(part.Text)
		}
	}
}
