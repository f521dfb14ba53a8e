package completions

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/corf-dev/corf/gateway/internal/httpjson"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/session"
)

const (
	// keepAlive is well under the minute after which proxies drop a silent connection.
	keepAlive    = 15 * time.Second
	writeTimeout = time.Minute
)

// A reply gathers what a run says for one request.
type reply struct {
	request request
	id      string
	session session.Key
	created time.Time
	// changed is signalled when there is more to send, or the run has ended.
	changed chan struct{}

	mu     sync.Mutex
	text   strings.Builder // the run's reply so far
	unsent strings.Builder
	usage  runtime.Usage
}

func newReply(input runtime.Input, r request) *reply {
	return &reply{request: r, id: input.RunID, session: input.Session, created: time.Now(), changed: make(chan struct{}, 1)}
}

func (r *reply) observe(event runtime.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch event.Kind {
	case runtime.Wrote:
		r.text.WriteString(event.Text)
		r.unsent.WriteString(event.Text)
	case runtime.Rewrote:
		r.rewrite(event.Text)
	case runtime.Added:
		r.usage = r.usage.Plus(event.Message.Usage)
	default:
		return
	}
	r.signal()
}

// rewrite changes the reply to text. A stream cannot take back what it has sent, so it says where that ends.
func (r *reply) rewrite(text string) {
	old := r.text.String()
	if rest, continues := strings.CutPrefix(text, old); continues {
		r.unsent.WriteString(rest)
	} else {
		r.unsent.WriteString("\n\n(Disregard the unfinished answer above.)\n\n")
		if !strings.HasPrefix(old, text) {
			r.unsent.WriteString(text)
		}
	}
	r.text.Reset()
	r.text.WriteString(text)
}

// notify adds a line of Corf's own to a stream.
func (r *reply) notify(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsent.WriteString("\n\n(" + line + ")\n\n")
	r.signal()
}

func (r *reply) signal() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *reply) takeUnsent() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.unsent.Reset()
	return r.unsent.String()
}

func (r *reply) envelope(kind string, choices ...object) object {
	return object{"id": r.id, "object": kind, "created": r.created.Unix(), "model": r.request.Model, "choices": append([]object{}, choices...)}
}

// tokens sums all requests of the turn.
func (r *reply) tokens() object {
	r.mu.Lock()
	defer r.mu.Unlock()
	prompt := r.usage.Input + r.usage.CacheRead + r.usage.CacheWrite
	return object{
		"prompt_tokens": prompt, "completion_tokens": r.usage.Output, "total_tokens": prompt + r.usage.Output,
		"prompt_tokens_details": object{"cached_tokens": r.usage.CacheRead},
	}
}

// finishReason returns OpenAI's finish_reason for a run, or its error.
func finishReason(outcome runtime.Outcome) (reason string, failed *failure) {
	switch {
	case strings.HasPrefix(outcome.Error, runtime.ErrOverBudget.Error()):
		return "", &failure{http.StatusTooManyRequests, "insufficient_quota", outcome.Error}
	case outcome.Error != "":
		return "", &failure{http.StatusBadGateway, "turn_failed", outcome.Error}
	case outcome.StopReason == "aborted":
		return "", &failure{http.StatusConflict, "turn_stopped", "the turn was stopped"}
	case outcome.StopReason == "length":
		return "length", nil
	}
	return "stop", nil
}

// whole answers once the run has ended. If it succeeded, answered is first told the text.
func (r *reply) whole(ctx context.Context, w http.ResponseWriter, run *runtime.Run, answered func(said string)) {
	outcome, err := run.Wait(ctx)
	if err != nil {
		return
	}
	reason, failed := finishReason(outcome)
	if failed != nil {
		failed.write(w)
		return
	}
	answered(outcome.Reply)
	message := object{"role": "assistant", "content": outcome.Reply, "refusal": nil}
	body := r.envelope("chat.completion", object{"index": 0, "message": message, "finish_reason": reason, "logprobs": nil})
	body["usage"] = r.tokens()
	httpjson.Write(w, http.StatusOK, body)
}

// stream is like whole, but sends the text as it comes.
func (r *reply) stream(ctx context.Context, w http.ResponseWriter, run *runtime.Run, answered func(said string)) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	events := &eventWriter{w: w}
	var sent strings.Builder
	chunk := func(delta object, reason any) {
		events.send(r.envelope("chat.completion.chunk", object{"index": 0, "delta": delta, "finish_reason": reason}))
	}
	flush := func() {
		if text := r.takeUnsent(); text != "" {
			sent.WriteString(text)
			chunk(object{"content": text}, nil)
		}
	}
	chunk(object{"role": "assistant", "content": ""}, nil)
	outcome, ended := r.follow(ctx, run, events, flush)
	if !ended {
		return
	}
	if outcome.Joined { // another run has given the answer
		r.observe(runtime.Event{Kind: runtime.Rewrote, Text: outcome.Reply})
	}
	flush()
	if reason, failed := finishReason(outcome); failed != nil {
		events.send(failed.body())
	} else {
		answered(sent.String())
		chunk(object{}, reason)
	}
	if r.request.StreamOptions.IncludeUsage {
		last := r.envelope("chat.completion.chunk")
		last["usage"] = r.tokens()
		events.send(last)
	}
	events.write("data: [DONE]")
}

// follow calls flush whenever there is more to send, until the run has ended or the client has gone.
func (r *reply) follow(ctx context.Context, run *runtime.Run, events *eventWriter, flush func()) (outcome runtime.Outcome, ended bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		_, _ = run.Wait(ctx)
	}()
	for ticks := time.Tick(keepAlive); events.err == nil && ctx.Err() == nil; {
		select {
		case <-r.changed:
			flush()
		case <-ticks:
			events.write(": the agent is at work")
		case <-ctx.Done():
		}
	}
	return run.Outcome()
}

// An eventWriter writes server-sent events, until one fails.
type eventWriter struct {
	w   http.ResponseWriter
	err error
}

func (e *eventWriter) send(event object) {
	encoded, _ := json.Marshal(event)
	e.write("data: " + string(encoded))
}

func (e *eventWriter) write(line string) {
	if e.err != nil {
		return
	}
	controller := http.NewResponseController(e.w)
	_ = controller.SetWriteDeadline(time.Now().Add(writeTimeout))
	defer func() { _ = controller.SetWriteDeadline(time.Time{}) }()
	fmt.Fprint(e.w, line, "\n\n")
	e.err = controller.Flush()
}
