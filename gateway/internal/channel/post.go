package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/corf-dev/corf/gateway/internal/channel/markup"
	"github.com/corf-dev/corf/internal/metrics"
	"github.com/corf-dev/corf/internal/store"
)

const (
	// sendTimeout leaves room for BlueBubbles, which can take two minutes to answer.
	sendTimeout = 3 * time.Minute
	// maxUnanswered limits the attempts at a send that times out, since each of them may have been delivered.
	maxUnanswered = 2
	// giveUpAfter is how long a failing message is retried, and so blocks its chat.
	giveUpAfter = 24 * time.Hour
)

// drain sends the channel's queued messages until ctx ends.
func (l *link) drain(ctx context.Context) {
	outbox := l.hub.outbox
	for e := outbox.next(ctx, l.name); e != nil; e = outbox.next(ctx, l.name) {
		err := l.post(ctx, e)
		if err != nil && ctx.Err() != nil {
			return
		}
		_, rejected := errors.AsType[*Rejected](err)
		e.failingSince = cmp.Or(e.failingSince, time.Now())
		switch {
		case err == nil:
			metrics.Deliveries.Count("sent")
			err = outbox.finish(e, true)
		case rejected || time.Since(e.failingSince) > giveUpAfter:
			metrics.Deliveries.Count("dropped")
			err = errors.Join(err, outbox.finish(e, false))
		default:
			metrics.Deliveries.Count("retried")
		}
		if err != nil {
			l.fail("", fmt.Errorf("sending to %s: %w", e.route.ID, err))
			e.notBefore, e.failures = time.Now().Add(retryDelay(err, e.failures)), e.failures+1
		}
	}
}

// post sends the remaining parts of a queued message, and saves its progress after each.
func (l *link) post(ctx context.Context, e *queueEntry) error {
	var stored outboxMessage
	if err := store.Load(e.path, version, &stored); err != nil {
		return &Rejected{err}
	}
	var messages []Outgoing
	dialect := l.adapter.Dialect()
	dialect.Limit = min(dialect.Limit, cmp.Or(l.settings.TextChunkLimit, dialect.Limit))
	for _, part := range dialect.Split(stored.Text) {
		messages = append(messages, Outgoing{Part: part})
	}
	if len(messages) > 0 {
		messages[len(messages)-1].Buttons = stored.Buttons
	}
	for _, file := range stored.Files {
		messages = append(messages, Outgoing{File: &file})
	}
	for stored.Sent < len(messages) && ctx.Err() == nil {
		message := messages[stored.Sent]
		message.Key, message.Chat = digest(fmt.Sprint(stored.ID, " ", stored.Sent)), stored.Route.Chat
		err := l.send(ctx, message)
		if errors.Is(err, errNoAnswer) {
			e.unanswered++
		}
		if errors.Is(err, ErrUnconfirmed) || e.unanswered == maxUnanswered {
			l.fail("", fmt.Errorf("sending to %s: %w", e.route.ID, ErrUnconfirmed))
		} else if err != nil {
			return err
		}
		stored.Sent, e.unanswered = stored.Sent+1, 0
		if stored.Sent == len(messages) {
			return nil
		} else if queued, err := l.hub.outbox.saveProgress(e, stored); !queued || err != nil {
			return err
		}
	}
	return ctx.Err()
}

var errNoAnswer = fmt.Errorf("the service did not answer within %v", sendTimeout)

// send sends one part or file. At shutdown it gets a short grace period, so that the next gateway need not repeat it.
// If the service refuses a file, as each does past its size limit, send posts a notice in its place.
func (l *link) send(ctx context.Context, message Outgoing) error {
	sending, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), sendTimeout, errNoAnswer)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(3*time.Second, cancel) })()
	err := l.adapter.Send(sending, message)
	if err != nil && errors.Is(context.Cause(sending), errNoAnswer) {
		return errNoAnswer
	}
	if file := message.File; file != nil && errors.As(err, new(*Rejected)) {
		l.fail("", fmt.Errorf("sending %s to %s: %w", file.Name, message.Chat.ID, err))
		notice := markup.Run{Text: fmt.Sprintf("(%s could not be attached: the service refused it)", file.Name)}
		message.File, message.Part = nil, markup.Part{Text: l.adapter.Dialect().Render(notice), Runs: []markup.Run{notice}}
		return l.adapter.Send(sending, message)
	}
	return err
}
