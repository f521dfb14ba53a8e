package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/backoff"
	"github.com/corf-dev/corf/internal/secret"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/config"
)

// retries spaces out the attempts to connect, and to send.
var retries = backoff.Policy{Min: time.Second, Max: 5 * time.Minute}

// A link is one configured channel: its adapter, and the state of its connection.
type link struct {
	hub      *Hub
	name     string
	settings config.Channel
	adapter  Adapter // nil if the settings are invalid
	stop     context.CancelFunc
	history  history

	mu     sync.Mutex
	status api.Channel
}

// receive runs the adapter until ctx ends, and reconnects with back-off.
func (l *link) receive(ctx context.Context) {
	for failures := 0; ; failures++ {
		started := time.Now()
		err := l.adapter.Run(ctx, l)
		if ctx.Err() != nil {
			return
		}
		failures = discountFailures(failures, time.Since(started))
		l.fail("reconnecting", err)
		if backoff.Sleep(ctx, retryDelay(err, failures)) != nil {
			return
		}
	}
}

// discountFailures lowers the count of failures after a connection that has lasted. Otherwise
// a network that drops one every half minute would keep the channel down for minutes at a time.
func discountFailures(failures int, lasted time.Duration) int {
	switch {
	case lasted > time.Minute:
		return 0
	case lasted > 3*time.Second:
		return min(failures, 4)
	}
	return failures
}

func retryDelay(err error, failures int) time.Duration {
	if throttled, ok := errors.AsType[*Throttled](err); ok && throttled.Wait > 0 {
		return throttled.Wait
	}
	return retries.Delay(failures)
}

func (l *link) update(change func(*api.Channel)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.status)
}

// errorText returns the text of an error with the channel's secrets masked. Some services have the token in their URLs.
func (l *link) errorText(err error) string {
	return text.Shorten(secret.NewSet(l.settings.Secrets()...).Mask(fmt.Sprint(err)), 500)
}

// fail logs an error and records it in the channel's status. An empty state leaves the state unchanged.
func (l *link) fail(state string, err error) {
	slog.Warn("a channel failed", "channel", l.name, "error", l.errorText(err))
	l.update(func(s *api.Channel) {
		s.State, s.LastError, s.LastErrorAtMs, s.QR = cmp.Or(state, s.State), l.errorText(err), time.Now().UnixMilli(), ""
	})
}

// Connected implements [Inbox].
func (l *link) Connected() { l.update(func(s *api.Channel) { s.State, s.QR = "connected", "" }) }

// Linking implements [Inbox].
func (l *link) Linking(code string) {
	l.update(func(s *api.Channel) { s.State, s.QR = "linking", code })
}
