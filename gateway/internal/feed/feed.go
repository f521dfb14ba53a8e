package feed

import (
	"strings"
	"sync"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/rpc"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime"
)

// deltaInterval is the least time between two events with a reply's text, since each repeats all text so far.
const deltaInterval = 50 * time.Millisecond

// keptOutput is how much of a running command's output a client gets that comes late.
const keptOutput = 32 << 10

// feed turns one run's events into the API's.
type feed struct {
	clients *rpc.Clients
	starter *rpc.Conn // nil for a run from before a restart

	mu           sync.Mutex
	header       api.RunEvent
	reply        strings.Builder
	sent         int         // how many bytes of reply have been sent
	pausing      *time.Timer // set while deltas are held back
	call, output string      // the tool call that is under way, and the end of what it has written
}

func (f *feed) observe(event runtime.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if event.Kind != runtime.Wrote {
		f.sendDelta()
	}
	tool := api.AgentData{Name: event.Tool.Name, ToolCallID: event.Tool.ID}
	switch event.Kind {
	case runtime.Started:
		f.broadcast("lifecycle", api.AgentData{Phase: "start", StartedAt: time.Now().UnixMilli()})
	case runtime.Wrote:
		f.reply.WriteString(event.Text)
		if f.pausing == nil {
			f.sendDeltaAndPause()
		}
	case runtime.Rewrote:
		f.reply.Reset()
		f.reply.WriteString(event.Text)
		f.sendText(event.Text, true)
	case runtime.Progressed:
		f.sendToolEvent("progress", api.AgentData{Text: event.Text})
	case runtime.ToolCalled:
		f.call, f.output = event.Tool.ID, ""
		tool.Phase, tool.Args = "start", event.Tool.Arguments
		f.sendToolEvent("tool", tool)
	case runtime.ToolWrote:
		f.output = text.Tail(f.output+event.Text, keptOutput)
		tool.Phase, tool.Delta = "update", event.Text
		f.sendToolEvent("tool", tool)
	case runtime.Added:
		f.clients.Publish((*rpc.Conn).Subscribed, "session.message", api.SessionMessage[runtime.Message]{RunEvent: f.header, Message: event.Message})
	case runtime.ToolAnswered:
		f.call, f.output = "", ""
		tool.Phase, tool.IsError, tool.Result = "result", &event.Tool.Failed, &api.ToolResult{Content: content(event.Text), Diff: event.Tool.Diff}
		f.sendToolEvent("tool", tool)
	case runtime.Ended:
		f.end(event.Outcome)
	}
}

func (f *feed) sendDeltaAndPause() {
	f.pausing = nil
	if f.sendDelta() {
		f.pausing = time.AfterFunc(deltaInterval, func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.sendDeltaAndPause()
		})
	}
}

// sendDelta reports whether there was new text to send.
func (f *feed) sendDelta() bool {
	delta := f.reply.String()[f.sent:]
	if delta != "" {
		f.sendText(delta, false)
	}
	return delta != ""
}

func (f *feed) sendText(delta string, replace bool) {
	reply := f.reply.String()
	f.sent = len(reply)
	f.broadcast("assistant", api.AgentData{Text: reply, Delta: delta, Replace: replace})
	f.clients.Broadcast(api.ScopeRead, "chat", api.ChatEvent{RunEvent: f.next(), State: "delta", DeltaText: delta, Replace: replace, Message: assistant(reply)})
}

func (f *feed) end(outcome runtime.Outcome) {
	lifecycle := api.AgentData{Phase: "end", StartedAt: outcome.Started.UnixMilli(), EndedAt: outcome.Ended.UnixMilli(), Error: outcome.Error}
	chat := api.ChatEvent{State: "final", Message: assistant(outcome.Reply), StopReason: outcome.StopReason}
	if outcome.Error != "" {
		lifecycle.Phase, chat = "error", api.ChatEvent{State: "error", ErrorMessage: outcome.Error}
	} else if outcome.StopReason == "aborted" {
		chat.State = "aborted"
	}
	if outcome.Joined {
		chat.Message = nil // the run that it joined has shown it
	}
	f.broadcast("lifecycle", lifecycle)
	chat.RunEvent = f.next()
	f.clients.Broadcast(api.ScopeRead, "chat", chat)
}

func (f *feed) broadcast(stream string, data api.AgentData) {
	f.clients.Broadcast(api.ScopeRead, "agent", f.agentEvent(stream, data))
}

// sendToolEvent sends an event about the run's tools to the client that started it, and to those that follow all sessions.
func (f *feed) sendToolEvent(stream string, data api.AgentData) {
	f.clients.Publish(func(c *rpc.Conn) bool { return (c == f.starter || c.Subscribed()) && c.HasCap(api.CapToolEvents) }, "agent", f.agentEvent(stream, data))
}

func (f *feed) agentEvent(stream string, data api.AgentData) api.AgentEvent {
	return api.AgentEvent{RunEvent: f.next(), Stream: stream, TS: time.Now().UnixMilli(), Data: data}
}

func (f *feed) next() api.RunEvent {
	f.header.Seq++
	return f.header
}

func assistant(reply string) *api.ChatMessage {
	return &api.ChatMessage{Role: "assistant", Content: content(reply), Timestamp: time.Now().UnixMilli()}
}

func content(text string) []api.Text { return []api.Text{{Type: "text", Text: text}} }
