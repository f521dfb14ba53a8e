package channel

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/corf-dev/corf/gateway/internal/channel/markup"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/testenv"
)

// failingAdapter sends one word per message, and fails once it has sent limit of them.
type failingAdapter struct {
	Adapter
	sent  []string
	limit int
}

func (*failingAdapter) Dialect() markup.Dialect {
	return markup.Dialect{Limit: 5, Measure: markup.Bytes, Render: markup.Plain}
}

func (a *failingAdapter) Send(_ context.Context, m Outgoing) error {
	if len(a.sent) == a.limit {
		return errors.New("the service is down")
	}
	a.sent = append(a.sent, m.Text)
	return nil
}

func TestRestartNeitherRepeatsNorReordersParts(t *testing.T) {
	dir, service := t.TempDir(), &failingAdapter{}
	for _, service.limit = range []int{1, 3, 4} {
		o, err := openOutbox(dir)
		testenv.Must(t, err)
		for _, text := range []string{"aaaa\nbbbb", "cccc\ndddd"} {
			testenv.Must(t, o.add(outboxMessage{ID: text, Route: route{Channel: "test"}, Text: text}))
		}
		for l := (&link{hub: &Hub{outbox: o}, name: "test", adapter: service}); o.count("test") > 0; {
			e := o.next(t.Context(), "test")
			if l.post(t.Context(), e) != nil {
				break
			}
			testenv.Must(t, o.finish(e, true))
		}
	}
	testenv.Equal(t, fmt.Sprint(service.sent), "[aaaa bbbb cccc dddd]")
}

// droppingAdapter calls drop during each send.
type droppingAdapter struct {
	failingAdapter
	drop func()
}

func (a *droppingAdapter) Send(ctx context.Context, m Outgoing) error {
	a.drop()
	return a.failingAdapter.Send(ctx, m)
}

func TestReplyThatIsDroppedMidwayStopsAndStaysGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := state.Dir(t.TempDir())
		h, err := Open(Options{Dir: dir})
		testenv.Must(t, err)
		testenv.Must(t, h.outbox.add(outboxMessage{ID: "1", Route: route{Channel: "test"}, Text: "aaaa\nbbbb\ncccc"}))
		service := &droppingAdapter{failingAdapter{limit: 2}, func() { testenv.Must(t, h.outbox.drop(func(route) bool { return true })) }}
		l := &link{hub: h, name: "test", adapter: service}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		l.drain(ctx)
		testenv.Equal(t, fmt.Sprint(service.sent, l.status.LastError), "[aaaa]")

		restarted, err := Open(Options{Dir: dir})
		testenv.Must(t, err)
		testenv.Equal(t, restarted.outbox.count("test"), 0)
	})
}
