package runtime

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/corf-dev/corf/internal/metrics"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/runtime/internal/transcript"
)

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
