// Package host runs a whole Corf from a state directory: its sandboxes, agents, channels and
// listeners. The corf command, Corf's own tests and programs that embed Corf all use it.
//
// Each sandbox runs the program corf-guest. The corf command holds a copy of that; any
// other program builds it with Go when it makes its first sandbox, and keeps it in the state directory.
package host

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/corf-dev/corf/gateway"
	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/backends"
	"github.com/corf-dev/corf/gateway/internal/doctor"
	"github.com/corf-dev/corf/internal/secret"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/approval"
	"github.com/corf-dev/corf/runtime/audit"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/runner"
)

// ErrLocked means that another gateway is running on the state directory.
var ErrLocked = state.ErrLocked

// Options configure a Host.
type Options struct {
	// Dir is the state directory, which holds corf.yaml and all that Corf stores. It is
	// created if need be. If Dir is empty, it is $CORF_HOME, or else ~/.corf.
	Dir string
}

func (o Options) stateDir() (state.Dir, error) {
	if o.Dir == "" {
		return state.Default()
	}
	path, err := filepath.Abs(o.Dir)
	return state.Dir(path), err
}

// Host is a running Corf.
type Host struct {
	dir       state.Dir
	listeners listeners
	audit     *audit.Log
	runner    *runner.Runner
	targets   backends.Targets

	done     context.Context
	stop     context.CancelCauseFunc
	cleanUps []func() error // Close calls them in reverse order
	close    func() error
}

// Open starts a Corf, and returns once it accepts connections. The context bounds only the start.
// On the first run, Open writes a corf.yaml that names the best kind of sandbox on this machine.
//
// Open adopts the sandboxes that the last Corf on the directory left, and goes on with its turns.
func Open(ctx context.Context, options Options) (*Host, error) {
	dir, err := options.stateDir()
	if err != nil {
		return nil, err
	}
	h, err := start(ctx, dir)
	if store.IsFull(err) { // without a gateway, the owner has no command to clear up with
		dir.MakeRoom()
		return start(ctx, dir)
	}
	return h, err
}

func start(ctx context.Context, dir state.Dir) (*Host, error) {
	h := &Host{dir: dir}
	h.done, h.stop = context.WithCancelCause(context.Background())
	h.close = sync.OnceValue(h.cleanUp)
	if err := h.open(ctx); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// open builds the layers from the bottom up.
func (h *Host) open(ctx context.Context) error {
	unlock, err := h.dir.Lock()
	if err != nil {
		return err
	}
	h.onClose(unlock)
	h.dir.Tidy()
	var keeping sync.WaitGroup
	keeping.Go(func() { h.dir.KeepReserve(h.done) })
	h.onClose(keeping.Wait)

	if err := writeFirstConfig(ctx, h.dir); err != nil {
		return err
	}
	live, err := config.Watch(h.dir)
	if err != nil {
		return err
	}
	token, err := h.dir.Token()
	if err != nil {
		return err
	}
	h.onClose(h.listeners.close)
	if err := h.listeners.open(h.dir, live.Get().Gateway); err != nil {
		return err
	}

	if h.audit, err = audit.Open(h.dir, secret.NewSet(append(live.Get().Secrets(), token)...)); err != nil {
		return err
	}
	h.cleanUps = append(h.cleanUps, h.audit.Close)
	approvals, err := approval.Open(h.dir, h.audit)
	if err != nil {
		return err
	}
	h.onClose(approvals.Close)
	if err := h.openRunner(live, approvals); err != nil {
		return err
	}

	agents, err := runtime.New(runtime.Options{Dir: h.dir, Config: live.Get, Runner: h.runner, Approvals: approvals})
	if err != nil {
		return err
	}
	h.cleanUps = append(h.cleanUps, agents.Close)

	server, err := gateway.New(gateway.Options{
		URL: h.URL(), Token: token, Dir: h.dir, Runtime: agents, Runner: h.runner, Approvals: approvals, Audit: h.audit,
		Config: live, Reconfigure: h.reconfigure, Stop: func() { h.stop(errStopped) },
		Check: func(ctx context.Context) []api.Finding { return doctor.Examine(ctx, h.dir) },
	})
	if err != nil {
		return err
	}
	h.onClose(server.Close)
	h.serve(h.listeners.public, server.Handler())
	h.serve(h.listeners.owner, server.OwnerHandler())
	if h.listeners.ops != nil {
		h.serve(h.listeners.ops, server.OpsHandler())
	}
	return nil
}

func (h *Host) openRunner(live *config.Live, approvals *approval.Broker) (err error) {
	if h.targets, err = backends.Open(h.dir, live.Get()); err != nil {
		return err
	}
	h.onClose(func() { h.targets.Close() }) // reconfigure may have replaced them
	h.runner, err = runner.New(runner.Options{
		Dir: h.dir, Config: live.Get, Audit: h.audit, Approvals: approvals, Targets: h.targets, OwnPorts: h.listeners.ports(),
	})
	if err != nil {
		return err
	}
	h.cleanUps = append(h.cleanUps, h.runner.Close)
	return nil
}

// reconfigure prepares for an edited config. After an error, nothing has changed.
func (h *Host) reconfigure(before, after *config.Config) (err error) {
	var targets backends.Targets
	if !backends.Same(before, after) {
		if targets, err = backends.Open(h.dir, after); err != nil {
			return err
		}
	}
	if err := h.runner.Reconfigure(after, targets); err != nil {
		targets.Close()
		return err
	}
	if targets != nil {
		h.targets.Close()
		h.targets = targets
	}
	h.audit.AddSecrets(after.Secrets()...)
	return nil
}

// URL returns the address of the console and of the API, such as http://127.0.0.1:18789.
func (h *Host) URL() string { return h.listeners.url }

// Dial connects a client to this Corf, as its owner. The address and the credentials in options are not used.
func (h *Host) Dial(ctx context.Context, options api.DialOptions) (*api.Client, error) {
	options.Socket = h.dir.Socket()
	return api.Dial(ctx, options)
}

var errStopped = errors.New("stopped")

// Done returns a channel that is closed when the Host should be closed: a client
// has asked for that, as `corf stop` does, or a listener has failed.
func (h *Host) Done() <-chan struct{} { return h.done.Done() }

// Close stops the Corf. Sessions' sandboxes and their commands keep running, for the
// next Open to adopt. If a listener has failed, Close returns that error.
func (h *Host) Close() error { return h.close() }

func (h *Host) cleanUp() (err error) {
	h.stop(errStopped)
	if cause := context.Cause(h.done); !errors.Is(cause, errStopped) {
		err = cause
	}
	for _, cleanUp := range slices.Backward(h.cleanUps) {
		err = errors.Join(err, cleanUp())
	}
	return err
}

// onClose adds a clean-up that cannot fail.
func (h *Host) onClose(cleanUp func()) {
	h.cleanUps = append(h.cleanUps, func() error {
		cleanUp()
		return nil
	})
}
