package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/runtime/session"
	"github.com/corf-dev/corf/sandbox"
)

// ErrInterrupted means that a restart cut a call short, and nobody can know whether it took effect.
var ErrInterrupted = errors.New("interrupted: the gateway restarted, and this call may or may not have taken effect; check before you repeat it")

var (
	errNeverStarted   = errors.New("the command never started")
	errUnknownCommand = errors.New("the guest does not know the command")
)

// resume returns the command if an earlier gateway started it, and errNeverStarted if none can have.
func (r *Runner) resume(ctx context.Context, s site, spec CommandSpec) (*Command, error) {
	if !r.MayHaveSent(spec) || !r.audit.MayHaveStarted(spec.ID, spec.Stored) || !r.mayHaveHadSandbox(s, spec.Stored) {
		return nil, errNeverStarted
	}
	command, err := r.adopt(ctx, s, spec, maxPatience)
	switch {
	case err == nil:
		return command, nil
	case errors.Is(err, errUnknownCommand) && !r.mayHaveLost(s, spec.Stored):
		return nil, errNeverStarted // a guest remembers each command until it is told to forget it
	case errors.Is(err, sandbox.ErrUnresponsive):
		return nil, fmt.Errorf("%w\n%w", ErrInterrupted, err)
	}
	return nil, cmp.Or(context.Cause(ctx), ErrInterrupted)
}

// MayHaveSent reports whether an earlier gateway may have got past the consent for spec.
func (r *Runner) MayHaveSent(spec CommandSpec) bool {
	return !spec.Stored.IsZero() && !r.approvals.Holds(spec.ID)
}

// MayHaveActed reports whether an earlier gateway may have acted on a place's files for a call
// that it stored at the given time. That is false if the time is zero, or if the place has had no sandbox since.
func (r *Runner) MayHaveActed(place Place, stored time.Time) bool {
	s, err := r.resolve(place, principal.Observe)
	return !stored.IsZero() && (err != nil || r.mayHaveHadSandbox(s, stored))
}

// mayHaveHadSandbox reports whether a site has a sandbox, or may have had one since a time.
func (r *Runner) mayHaveHadSandbox(s site, since time.Time) bool {
	return r.peek(s) != nil || r.mayHaveLost(s, since)
}

// mayHaveLost reports whether a site may have had a sandbox since a time, other than the one that it has now.
func (r *Runner) mayHaveLost(s site, since time.Time) bool {
	if box := r.peek(s); box != nil && box.Lease().Since.Before(since) {
		return false
	}
	return r.sandboxes.MayHaveLost(string(s.Session), s.Target, since)
}

// Abandon withdraws the question and kills the command that an earlier gateway may have left for a call, on any target.
// It fails if the command may still be running.
func (r *Runner) Abandon(ctx context.Context, key session.Key, id string, cause error) error {
	r.Withdraw(ctx, id)
	for _, lease := range r.sandboxes.List() {
		if lease.Session != string(key) || isBrowser(lease) {
			continue
		}
		command, err := r.Adopt(ctx, placeOf(lease), id)
		if errors.Is(err, sandbox.ErrGone) {
			continue
		} else if err != nil {
			return fmt.Errorf("%w: %w", ErrNotKilled, err)
		}
		defer command.Release()
		if err := command.Abandon(cause); errors.Is(err, ErrNotKilled) {
			return err
		}
	}
	return nil
}

// Adopt returns a handle on a command that has started. If the command is lost, the error is [sandbox.ErrGone].
func (r *Runner) Adopt(ctx context.Context, place Place, id string) (*Command, error) {
	s, err := r.resolve(place, principal.Observe)
	if err != nil && place.Target != "" && r.peek(site{Place: place}) == nil {
		return nil, sandbox.ErrGone // as it is when its target was removed from the config
	} else if err != nil {
		return nil, err
	}
	command, err := r.adopt(ctx, s, CommandSpec{ID: id, Endless: true}, quickAnswer)
	if errors.Is(err, errUnknownCommand) {
		return nil, sandbox.ErrGone
	}
	return command, err
}

// adopt fails with errUnknownCommand only if the site's guest has answered so.
func (r *Runner) adopt(ctx context.Context, s site, spec CommandSpec, patience time.Duration) (*Command, error) {
	ctx, stop := r.watchSite(ctx, s, patience)
	defer stop()
	box, err := r.find(ctx, s)
	if err != nil {
		return nil, err
	}
	if _, err = box.Process(spec.ID).Status(ctx); err == nil {
		return r.newCommand(s, box, spec), nil
	}
	box.Release()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errUnknownCommand
	}
	return nil, err
}
