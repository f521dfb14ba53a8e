package fleet

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corf-dev/corf/gateway/internal/apikey"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/runtime/runner"
	"github.com/corf-dev/corf/runtime/session"
	"github.com/corf-dev/corf/sandbox"
)

// changeTimeout bounds a change of a sandbox's state, which may include the pull of an image.
const changeTimeout = time.Hour

// Sandbox is one of a key's sandboxes. It keeps its id and its tokens through any pause.
type Sandbox struct {
	fleet   *Fleet
	account *account
	key     apikey.Key
	id      string
	created time.Time
	ctx     context.Context // ends when the sandbox is killed, or the fleet closes
	cancel  context.CancelCauseFunc
	record  atomic.Pointer[Record]
	visible atomic.Bool  // from the end of its creation until it is killed
	timer   *time.Timer  // fires at Record.Expires
	disk    atomic.Int64 // its share of account.disk
	touched atomic.Bool  // whether its files may have changed since they were measured
	memory  int64        // its share of account.memory, guarded by fleet.mu

	mu        sync.Mutex
	run       context.Context // ends when the sandbox is paused or killed
	endRun    context.CancelCauseFunc
	adopted   bool             // whether processes has those that an earlier gateway started
	processes map[int]*Process // by pid
	samples   []Sample
}

func (f *Fleet) newSandbox(key apikey.Key, record Record) *Sandbox {
	s := &Sandbox{fleet: f, account: f.accountOf(key), key: key, id: record.ID, created: record.Created, processes: map[int]*Process{}}
	s.record.Store(&record)
	s.ctx, s.cancel = context.WithCancelCause(f.ctx)
	s.run, s.endRun = context.WithCancelCause(s.ctx)
	s.timer = time.AfterFunc(math.MaxInt64, func() { f.spawn(s.expire) })
	s.touched.Store(true)
	return s
}

// Record returns what is stored about the sandbox. The caller must not modify its maps or slices.
func (s *Sandbox) Record() Record { return *s.record.Load() }

// Context returns a context that ends when the sandbox is killed, or the gateway stops.
func (s *Sandbox) Context() context.Context { return s.ctx }

// Key returns the key that owns the sandbox.
func (s *Sandbox) Key() apikey.Key { return s.key }

// Place returns where the runner finds the sandbox, for work that is audited under its key.
func (s *Sandbox) Place() runner.Place {
	return runner.Place{Session: session.TenantKey(s.key.Name, s.id), Principal: s.key.Principal()}
}

func (s *Sandbox) path() string { return filepath.Join(s.fleet.recordsDir(), s.id+".json") }

// save stores a new record, and applies it.
func (s *Sandbox) save(record Record) error {
	err := store.Save(s.path(), struct {
		Version int `json:"version"`
		Record
	}{recordVersion, record})
	if err == nil {
		s.applyRecord(record)
	}
	return err
}

// applyRecord makes a record the current one. It ends or renews s.run, and sets the deadline's timer.
func (s *Sandbox) applyRecord(record Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record.Store(&record)
	s.visible.Store(true)
	if record.Paused {
		s.endRun(pausedError(s.id))
	} else if s.run.Err() != nil {
		s.run, s.endRun = context.WithCancelCause(s.ctx)
	}
	if expires := record.Expires(); expires.IsZero() {
		s.timer.Stop()
	} else {
		s.timer.Reset(time.Until(expires))
	}
}

// change calls apply with the sandbox's record, while nothing else changes the sandbox.
func (s *Sandbox) change(ctx context.Context, apply func(Record) error) error {
	unlock, err := s.fleet.changing.Lock(ctx, s)
	if err != nil {
		return err
	}
	defer unlock()
	if !s.visible.Load() {
		return s.fleet.notFound(s.id, "")
	}
	return s.Explain(apply(s.Record()))
}

// detached returns the context for a change that must not stop halfway because its client has left.
func (s *Sandbox) detached() (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.fleet.ctx, changeTimeout)
}

// Explain returns [ErrNoSandbox] in place of an error that the removal of the sandbox has caused.
func (s *Sandbox) Explain(err error) error {
	switch {
	case err == nil:
		return nil
	case !s.visible.Load():
		return s.fleet.notFound(s.id, "")
	case errors.Is(err, sandbox.ErrGone) && !s.Record().Parked():
		return wasLost(s.id)
	case errors.Is(err, sandbox.ErrGone):
		return noSandbox(s.id)
	}
	return err
}

// Use returns a context that also ends when the sandbox stops running. It resumes a sandbox that asked for that.
func (s *Sandbox) Use(ctx context.Context) (_ context.Context, done func(), err error) {
	if record := s.Record(); record.Paused && record.Lifecycle.AutoResume && !record.Parked() {
		const minTimeout = 5 * time.Minute
		if _, err := s.Connect(ctx, ConnectOptions{Timeout: max(record.Timeout, minTimeout)}); err != nil {
			return nil, nil, err
		}
	}
	run := s.running()
	if err := context.Cause(run); err != nil {
		return nil, nil, err
	}
	s.touched.Store(true)
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(run, func() { cancel(context.Cause(run)) })
	return ctx, func() {
		s.touched.Store(true)
		stop()
		cancel(nil)
	}, nil
}

func (s *Sandbox) running() context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.run
}

// Files returns the sandbox's files. The caller releases them.
func (s *Sandbox) Files(ctx context.Context) (*runner.Files, error) {
	return s.fleet.runner.Files(ctx, s.Place())
}

// Ping checks that the sandbox answers.
func (s *Sandbox) Ping(ctx context.Context) error {
	_, err := s.fleet.runner.Processes(ctx, s.Place())
	return err
}

// Kill removes the sandbox with all its files.
func (s *Sandbox) Kill(ctx context.Context) error {
	var removal error
	err := s.change(ctx, func(Record) error {
		removal = s.remove()
		return nil
	})
	return errors.Join(err, removal)
}

// remove deletes the record first, so that the next gateway finishes what a crash cuts short.
func (s *Sandbox) remove() error {
	if err := os.Remove(s.path()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.visible.Store(false)
	s.timer.Stop()
	s.cancel(s.fleet.notFound(s.id, ""))
	defer s.fleet.forget(s)
	ctx, cancel := s.detached()
	defer cancel()
	if s.Record().Parked() {
		return s.unpinParked(ctx)
	}
	return s.fleet.runner.RemoveStandalone(ctx, s.Place())
}

// dropLost removes the record of a sandbox that the runner no longer has, unless it is parked.
func (s *Sandbox) dropLost() {
	unlock, err := s.fleet.changing.Lock(s.fleet.ctx, s)
	if err != nil {
		return
	}
	defer unlock()
	if s.ctx.Err() == nil && !s.Record().Parked() && !s.fleet.runner.HasStandalone(s.Place().Session, s.Record().Recipe.Base) {
		s.fleet.noteLost(s)
		logFailure(s.remove(), s.id)
	}
}
