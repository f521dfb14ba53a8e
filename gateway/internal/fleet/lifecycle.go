package fleet

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/corf-dev/corf/gateway/internal/apikey"
)

// expireRetry is the wait after a sandbox could not be paused or removed at its deadline.
const expireRetry = 30 * time.Second

// checkTimeout refuses to let a sandbox that has run for age go on for timeout, if that passes its key's lifetime.
func checkTimeout(key apikey.Key, age, timeout time.Duration) error {
	if timeout < 0 || age.Truncate(time.Minute)+timeout > key.Lifetime() {
		return Refuse(ErrInvalid, "a timeout of %v is not within the lifetime of key %s, whose sandboxes run for at most %v without a pause", timeout, key.Name, key.Lifetime())
	}
	return nil
}

// deadline returns the time that is timeout from now, or the end of the key's lifetime if that is earlier.
func (s *Sandbox) deadline(r Record, timeout time.Duration) time.Time {
	return time.Now().Add(min(timeout, s.key.Lifetime()-time.Since(r.Resumed)))
}

// SetTimeout moves the deadline of a running sandbox to timeout from now.
func (s *Sandbox) SetTimeout(ctx context.Context, timeout time.Duration) error {
	return s.change(ctx, func(r Record) error {
		if r.Paused {
			return noSandbox(s.id)
		}
		if err := checkTimeout(s.key, time.Since(r.Resumed), timeout); err != nil {
			return err
		}
		r.Ends = s.deadline(r, timeout)
		return s.save(r)
	})
}

// SetRetention changes [Lifecycle.Retention].
func (s *Sandbox) SetRetention(ctx context.Context, retention time.Duration) error {
	return s.change(ctx, func(r Record) error {
		r.Lifecycle.Retention = retention
		return s.save(r)
	})
}

// expire kills or pauses a sandbox whose time has come.
func (s *Sandbox) expire() {
	err := s.change(s.fleet.ctx, func(r Record) error {
		switch expires := r.Expires(); {
		case expires.IsZero() || time.Now().Before(expires): // the deadline was moved meanwhile, or the clock was set back
			s.applyRecord(r)
			return nil
		case !r.Paused && r.Lifecycle.AutoPause:
			return s.pauseAtDeadline(r)
		}
		return s.remove()
	})
	logFailure(err, s.id)
	if err != nil && s.visible.Load() {
		s.timer.Reset(expireRetry)
	}
}

// pauseAtDeadline pauses a sandbox. If its files cannot be stored, it is frozen instead, so that it neither runs on nor is lost.
func (s *Sandbox) pauseAtDeadline(r Record) error {
	if !r.Lifecycle.FilesOnly {
		return s.freeze(r)
	}
	if err := s.park(r); err != nil {
		return errors.Join(err, s.freeze(r))
	}
	return nil
}

// Pause stops a sandbox's processes where they are or, with filesOnly, stores its files and ends the rest.
// If the sandbox is paused already, the error is [ErrPaused].
func (s *Sandbox) Pause(ctx context.Context, filesOnly bool) error {
	return s.change(ctx, func(r Record) error {
		switch {
		case r.Paused:
			return Refuse(ErrPaused, "the sandbox %s is already paused", s.id)
		case filesOnly:
			return s.park(r)
		}
		return s.freeze(r)
	})
}

func (s *Sandbox) freeze(r Record) error {
	ctx, cancel := s.detached()
	defer cancel()
	if err := s.fleet.runner.SetPaused(ctx, s.Place(), true); err != nil {
		return err
	}
	r.Paused, r.Ends = true, time.Now()
	if err := s.save(r); err != nil {
		return errors.Join(err, s.fleet.runner.SetPaused(ctx, s.Place(), false))
	}
	return nil
}

// park moves a sandbox's files into its key's store, and removes the rest.
func (s *Sandbox) park(r Record) error {
	ctx, cancel := s.detached()
	defer cancel()
	c, err := s.fleet.catalogOf(ctx, s.key)
	if err != nil {
		return err
	}
	defer c.files.Hold()()
	files, err := s.saveFiles(ctx, c)
	if err != nil {
		return err
	}
	if err := c.files.Pin(ctx, s.id, files); err != nil {
		return err
	}
	r.Recipe.Files, r.Paused, r.Ends = files, true, time.Now()
	if err := s.save(r); err != nil {
		return err
	}
	s.setDisk(0)
	return errors.Join(s.reserveMemory(0), s.fleet.runner.RemoveStandalone(ctx, s.Place()))
}

func (s *Sandbox) unpinParked(ctx context.Context) error {
	c, err := s.fleet.catalogOf(ctx, s.key)
	if errors.Is(err, ErrForbidden) { // the key was removed, and its store goes with it
		return nil
	} else if err != nil {
		return err
	}
	return c.unpin(ctx, s.id)
}

// ConnectOptions say how to connect to a sandbox.
type ConnectOptions struct {
	// Timeout is the least that the sandbox then runs, within its key's lifetime. Zero is the default.
	Timeout time.Duration
	// Reboot ends the processes of a paused sandbox, and keeps only its files. Only then can it get another Size.
	Reboot bool
	Size
}

// Connect makes sure that the sandbox runs, and reports whether it had to be resumed.
func (s *Sandbox) Connect(ctx context.Context, options ConnectOptions) (resumed bool, err error) {
	timeout := min(cmp.Or(options.Timeout, defaultTimeout), s.key.Lifetime())
	err = s.change(ctx, func(r Record) error {
		resumed = r.Paused
		resized := cmp.Or(options.Memory, r.Memory) != r.Memory || cmp.Or(options.CPUs, r.CPUs) != r.CPUs
		switch {
		case r.Parked():
			return s.unpark(r, options.Size, timeout)
		case r.Paused && options.Reboot:
			if err := s.park(r); err != nil {
				return err
			}
			return s.unpark(s.Record(), options.Size, timeout)
		case resized:
			return Refuse(ErrUnsupported, "a new size is not supported for a sandbox that keeps its processes: pause it, and resume it with a reboot")
		case r.Paused:
			return s.thaw(r, timeout)
		}
		if ends := s.deadline(r, timeout); ends.After(r.Ends) {
			r.Ends = ends
			return s.save(r)
		}
		return nil
	})
	return resumed, err
}

func (s *Sandbox) thaw(r Record, timeout time.Duration) error {
	ctx, cancel := s.detached()
	defer cancel()
	if err := s.fleet.runner.SetPaused(ctx, s.Place(), false); err != nil {
		return err
	}
	r.Paused, r.Resumed, r.Ends = false, time.Now(), time.Now().Add(timeout)
	if err := s.save(r); err != nil {
		return errors.Join(err, s.fleet.runner.SetPaused(ctx, s.Place(), true))
	}
	return nil
}

// unpark makes a new sandbox with the stored files. If that fails, the sandbox stays parked.
func (s *Sandbox) unpark(r Record, size Size, timeout time.Duration) error {
	ctx, cancel := s.detached()
	defer cancel()
	r, err := s.fleet.withLimits(s.key, r, size)
	if err != nil {
		return err
	}
	if err := s.reserveMemory(r.Memory); err != nil {
		return err
	}
	if err := s.boot(ctx, r, timeout, nil); err != nil {
		return errors.Join(err, s.reserveMemory(0), s.fleet.runner.RemoveStandalone(ctx, s.Place()))
	}
	return s.unpinParked(ctx)
}

// Fork makes count sandboxes that start with this one's files and settings. Each has its own result.
func (s *Sandbox) Fork(ctx context.Context, count int, timeout time.Duration, each func(*Sandbox, error)) error {
	return s.capture(ctx, func(_ *catalog, r Record) error {
		r.Timeout, r.Request = timeout, ""
		for range count {
			each(s.fleet.create(ctx, s.key, Size{}, nil, r))
		}
		return nil
	})
}
