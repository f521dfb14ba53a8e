// Package fleet keeps the sandboxes of the sandbox API's keys: their limits, deadlines, processes, snapshots and templates.
// It acts only through the runner, and knows nothing of HTTP.
package fleet

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/apikey"
	"github.com/corf-dev/corf/internal/keylock"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/runner"
)

// Options configure a Fleet.
type Options struct {
	Dir    state.Dir
	Config func() *config.Config
	Runner *runner.Runner
}

// Fleet holds all keys and their sandboxes. Both outlive it. It is safe for concurrent use.
type Fleet struct {
	Keys *apikey.Store

	dir    string
	config func() *config.Config
	runner *runner.Runner

	ctx        context.Context // ends when Close is called
	stop       context.CancelCauseFunc
	background sync.WaitGroup
	changing   keylock.Map[*Sandbox] // held while a sandbox's record or state changes
	requests   keylock.Map[string]   // held during a creation with an idempotency key
	adopting   keylock.Map[*Sandbox] // held while a sandbox's processes are adopted

	mu        sync.Mutex
	sandboxes map[string]*Sandbox
	accounts  map[string]*account // by the key's id
	builds    map[string]*Build
	uploads   map[string]*upload // by token
	lost      []lostSandbox      // oldest first
}

// Open adopts the sandboxes that the last gateway left. It does not wait for any of them.
func Open(options Options) (*Fleet, error) {
	f := &Fleet{
		dir: options.Dir.Path("api"), config: options.Config, runner: options.Runner,
		sandboxes: map[string]*Sandbox{}, accounts: map[string]*account{}, builds: map[string]*Build{}, uploads: map[string]*upload{},
	}
	f.ctx, f.stop = context.WithCancelCause(context.Background())
	var err error
	if f.Keys, err = apikey.Open(options.Dir); err != nil {
		return nil, err
	}
	if err := errors.Join(os.RemoveAll(f.uploadsDir()), f.load()); err != nil {
		return nil, err
	}
	f.runner.SetTenants(tenants{f})
	f.adopt()
	f.Warm()
	f.spawn(f.watchDisk)
	return f, nil
}

func (f *Fleet) recordsDir() string { return filepath.Join(f.dir, "sandboxes") }

// load reads the records of all sandboxes. A damaged one is set aside, and its sandbox is then removed as unknown.
func (f *Fleet) load() error {
	names, _ := fs.Glob(os.DirFS(f.recordsDir()), "*.json")
	for _, name := range names {
		file, err := store.OpenDocument[Record](filepath.Join(f.recordsDir(), name), recordVersion)
		if err != nil {
			return err
		}
		key, hasKey := f.Keys.Find(file.Get().Key)
		if file.Repaired() || !hasKey || file.Get().Building || file.Get().ID != strings.TrimSuffix(name, ".json") {
			if err := os.Remove(file.Path()); err != nil {
				return err
			}
			continue
		}
		f.add(f.newSandbox(key, file.Get()))
	}
	return nil
}

// adopt takes over the sandboxes in the background. It removes a lease without a record, and a record whose sandbox is gone.
func (f *Fleet) adopt() {
	leased := map[string]bool{}
	for _, lease := range f.runner.Sandboxes() {
		id, isOurs := idOf(lease.Session)
		if s := f.lookUp(id); s != nil && !s.Record().Parked() {
			leased[id] = true
		} else if isOurs {
			f.spawn(func() { logFailure(f.runner.RemoveSandbox(f.ctx, lease.Name), id) })
		}
	}
	for _, s := range f.all() {
		if record := s.Record(); !leased[s.id] && !record.Parked() {
			f.spawn(s.dropLost)
		} else {
			s.applyRecord(record)
			f.spawn(s.adoptProcesses)
		}
	}
	f.spawn(f.adoptCatalogs)
}

// Warm fills the templates' pools, once there is a key. Call it again when the config has changed.
func (f *Fleet) Warm() {
	if len(f.Keys.List()) > 0 {
		f.runner.WarmTemplates()
	}
}

// CreateKey is like [apikey.Store.Create].
func (f *Fleet) CreateKey(name string, limits api.KeyLimits) (apikey.Key, string, error) {
	for _, template := range limits.Templates {
		if _, known := f.config().Templates[template]; !known {
			return apikey.Key{}, "", Refuse(ErrNotFound, "there is no template %q: add it to templates in corf.yaml", template)
		}
	}
	key, secret, err := f.Keys.Create(name, limits)
	f.Warm()
	return key, secret, err
}

// Purge removes all sandboxes, snapshots and templates of a key that has been removed from Keys.
func (f *Fleet) Purge(ctx context.Context, key apikey.Key) error {
	a := f.accountOf(key)
	a.end()
	f.mu.Lock()
	owned := slices.Clone(a.sandboxes)
	f.mu.Unlock()
	errs := make([]error, len(owned))
	var kills sync.WaitGroup
	for i, s := range owned {
		kills.Go(func() {
			if err := s.Kill(ctx); !errors.Is(err, ErrNoSandbox) {
				errs[i] = err
			}
		})
	}
	kills.Wait()
	return errors.Join(append(errs, a.closeCatalog(), os.RemoveAll(f.catalogDir(key.ID)))...)
}

// Close leaves the sandboxes and their processes running, for the next gateway.
func (f *Fleet) Close() {
	f.mu.Lock()
	f.stop(state.ErrStopping)
	f.mu.Unlock()
	f.background.Wait()
	for _, s := range f.all() {
		s.timer.Stop()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range f.accounts {
		if err := a.closeCatalog(); err != nil {
			slog.Warn("cannot close a key's snapshots", "error", err)
		}
	}
}

// spawn runs work in the background, unless the fleet is closing. It reports whether it does.
func (f *Fleet) spawn(work func()) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() != nil {
		return false
	}
	f.background.Go(work)
	return true
}

// logFailure logs the failure of work on a sandbox that no request waits for.
func logFailure(err error, id string) {
	if err != nil && !errors.Is(err, state.ErrStopping) && !errors.Is(err, ErrNoSandbox) {
		slog.Warn("cannot look after a key's sandbox", "sandbox", id, "error", err)
	}
}
