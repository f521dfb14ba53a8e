package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/corf-dev/corf/internal/metrics"
	"github.com/corf-dev/corf/internal/session"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/runtime/internal/inbox"
	"github.com/corf-dev/corf/runtime/internal/transcript"
)

// A lane's runs go one after another. Commands such as /stop have one aside from the session's own.
type lane struct {
	session session.Key
	aside   bool
}

func laneOf(record inbox.Record) lane {
	return lane{record.Session, commands[record.Command].atOnce != nil}
}

// enqueue adds a run to its lane, and sets a worker on a lane that had none. The caller holds r.mu.
func (r *Runtime) enqueue(record inbox.Record) *Run {
	run := &Run{record: record, stored: make(chan struct{}), done: make(chan struct{})}
	run.ctx, run.cancel = context.WithCancelCause(r.ctx)
	l := laneOf(record)
	r.runs[record.ID] = run
	if r.lanes[l] = append(r.lanes[l], run); len(r.lanes[l]) == 1 {
		r.workers.Go(func() {
			for next := run; next != nil && r.ctx.Err() == nil; next = r.advance(l) {
				r.work(next)
			}
			r.retire(l.session)
		})
	}
	return run
}

// advance drops the lane's first run and returns the next, if there is one.
func (r *Runtime) advance(l lane) *Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	first, rest := r.lanes[l][0], r.lanes[l][1:]
	first.cancel(nil)
	if _, ended := first.Outcome(); !ended {
		return nil // the gateway is stopping
	}
	delete(r.runs, first.record.ID)
	if len(rest) == 0 {
		delete(r.lanes, l)
		return nil
	}
	r.lanes[l] = rest
	return rest[0]
}

// unended returns the runs of a session that are at work or waiting, in their order.
func (r *Runtime) unended(key session.Key) []*Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.lanes[lane{session: key}]), func(run *Run) bool {
		_, ended := run.Outcome()
		return ended
	})
}

// Pending counts the runs of a session that are at work or waiting.
func (r *Runtime) Pending(key session.Key) int { return len(r.unended(key)) }

// working returns the run on whose behalf a session's tool is called.
func (r *Runtime) working(key session.Key) *Run { return r.unended(key)[0] }

func (r *Runtime) takeSlot(run *Run) {
	select {
	case r.slots <- struct{}{}:
		run.hasSlot = true
	case <-run.ctx.Done(): // all that is left is to record that
	}
}

func (r *Runtime) freeSlot(run *Run) {
	if run.hasSlot {
		<-r.slots
		run.hasSlot = false
	}
}

// withoutSlot lets others work while a run waits, perhaps for them.
func (r *Runtime) withoutSlot(run *Run, wait func()) {
	r.freeSlot(run)
	defer r.takeSlot(run)
	wait()
}

// work takes a run to its end, unless the gateway stops first.
func (r *Runtime) work(run *Run) {
	if <-run.stored; !laneOf(run.record).aside {
		r.takeSlot(run)
		defer r.freeSlot(run)
	}
	ctx := run.ctx
	if timeout := run.record.Timeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the run timed out after %v", timeout))
		defer cancel()
	}

	started := time.Now()
	metrics.QueueWait.Since(run.record.Accepted)
	r.emit(run, Event{Kind: Started})
	var untold error
	err := r.perform(ctx, run, func(outcome Outcome) { untold = r.announce(run, started, outcome) })
	if _, ended := run.Outcome(); !ended && !errors.Is(err, state.ErrStopping) {
		untold = r.announce(run, started, Outcome{StopReason: transcript.Failed, Error: err.Error()})
	}
	if errors.Is(untold, state.ErrStopping) {
		return
	} else if untold != nil {
		run.log().Error("a run's reply cannot be stored for its channel", "error", untold)
	}
	// A message that is not safely in the transcript stays in the inbox, for the next start.
	if err == nil || run.storeErr != nil {
		record := run.record
		record.Text, record.Attachments, record.Outcome = "", nil, &run.outcome
		if err := errors.Join(r.persist(run, func() error { return r.inbox.Put(record) }), r.inbox.Compact()); err != nil {
			run.log().Error("cannot record a run's end", "error", err)
		}
	}
}

func (r *Runtime) perform(ctx context.Context, run *Run, ended func(Outcome)) error {
	atOnce := commands[run.record.Command].atOnce
	if run.storeErr != nil {
		return run.storeErr
	} else if atOnce == nil {
		return r.converse(ctx, run, ended)
	}
	reply, err := atOnce(r, ctx, run, argumentOf(run.record.Text))
	outcome, err := r.commandOutcome(ctx, run, reply, err)
	if err == nil {
		ended(outcome)
	}
	return err
}

func (r *Runtime) announce(run *Run, started time.Time, outcome Outcome) error {
	label := "ok"
	if outcome.StopReason == transcript.Failed || outcome.StopReason == transcript.Aborted {
		label = outcome.StopReason
	}
	if took := time.Since(started).Round(time.Millisecond); outcome.StopReason == transcript.Failed {
		run.log().Warn("a run failed", "took", took, "error", outcome.Error)
	} else {
		run.log().Info("a run ended", "took", took, "outcome", label)
	}
	// A slash command is no turn, and a mistyped one must not raise an alert.
	if run.record.Command == "" {
		metrics.Turns.Count(label)
		metrics.TurnSeconds.Since(started)
	}
	outcome.Started, outcome.Ended = started, time.Now()
	run.outcome = outcome
	defer close(run.done)
	return r.persist(run, func() error { return r.observe(run.stamp(Event{Kind: Ended, Outcome: outcome})) })
}

// Abort stops one of a session's runs or, with no id, all of them and its sub-agents', and returns their ids.
// It waits for a run that is at work, whose command is gone by then.
func (r *Runtime) Abort(ctx context.Context, key session.Key, runID string) []string {
	ids, runs := []string{}, r.unended(key)
	// The last comes first, so that none starts in the meantime.
	for _, run := range slices.Backward(runs) {
		if runID == "" || runID == run.record.ID {
			run.cancel(errAborted)
			ids = slices.Insert(ids, 0, run.record.ID)
		}
	}
	if len(ids) > 0 && ids[0] == runs[0].record.ID {
		_, _ = runs[0].Wait(ctx)
	}
	if runID == "" {
		for _, child := range r.busyChildren(key) {
			ids = append(ids, r.Abort(ctx, child, "")...)
		}
	}
	return ids
}
