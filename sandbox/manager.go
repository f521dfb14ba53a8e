package sandbox

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corf-dev/corf/internal/keylock"
	"github.com/corf-dev/corf/internal/metrics"
	"github.com/corf-dev/corf/internal/store"
)

var errClosed = errors.New("the gateway is stopping")

// Options configure a Manager.
type Options struct {
	// Dir holds the manager's key and leases. Managers with different Dirs never touch each other's sandboxes.
	Dir     string
	Targets map[string]Target
	// Connect decides on outbound connections; nil refuses them all.
	Connect ConnectFunc
	// Gone, if set, is called when a sandbox has been removed or lost, so that what was kept about it
	// can be freed. It may be called more than once for a sandbox, and must not block.
	Gone func(Lease)
	// Evicted, if set, is called before a session's sandbox is removed because its machine wants it gone.
	Evicted func(context.Context, *Sandbox)
}

// Target says how one kind of sandbox is made, and how many are kept.
type Target struct {
	Backend Backend
	// Pool is how many spare sandboxes are kept ready for each workspace.
	Pool int
	// Max bounds the live sandboxes; past it, the least recently used idle one is removed. Zero is no bound.
	Max int
	// Idle is how long a sandbox with no running process is kept. Zero is for ever.
	Idle time.Duration
	// Skills, if set, gives a new sandbox its [Spec.Skills].
	Skills func(workspace string) string
	// Customize, if set, may change the spec of each new sandbox, spares included.
	Customize func(*Spec) error
	// RemoteWorkspaces says that the target's workspaces are in storage that only its sandboxes can reach.
	RemoteWorkspaces bool
	// Standalone makes all of the target's sandboxes so, and describes its spares. Its back
	// end must lead to the same engine or cluster as that of another target, which stands for it in checks.
	Standalone *Standalone
}

// Manager leases sandboxes to sessions. Sandboxes outlive it: the next Manager
// with the same Dir adopts them.
type Manager struct {
	options      Options
	key          string
	installation string
	current      atomic.Pointer[map[string]Target]

	ctx        context.Context // of background work
	stop       context.CancelFunc
	background sync.WaitGroup
	serving    sync.WaitGroup // the goroutines that answer guests
	claims     keylock.Map[holder]
	dials      keylock.Map[*Sandbox]
	restores   keylock.Map[pool]
	leases     *store.Document[leasesFile]

	mu        sync.Mutex
	sandboxes index
	warming   map[pool]bool
	endings   endings
}

// NewManager adopts the leases in options.Dir. It does not wait for any back end.
func NewManager(options Options) (*Manager, error) {
	metrics.Register()
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, err
	}
	key, err := store.Secret(filepath.Join(dir, "key"))
	if err != nil {
		return nil, err
	}
	m := &Manager{options: options, key: key, sandboxes: newIndex(), warming: map[pool]bool{}}
	m.current.Store(&options.Targets)
	// The path is included so that a copy of the directory is another installation.
	m.installation = m.secret("installation " + dir)[:10]
	if err := errors.Join(m.loadLeases(), m.loadStandaloneLeases()); err != nil {
		return nil, err
	}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.background.Go(m.tidyForever)
	m.background.Go(m.followFatesForever)
	return m, nil
}

func (m *Manager) targets() map[string]Target { return *m.current.Load() }

// SetTargets changes how new sandboxes are made, and empties the pools. Sessions keep their sandboxes, unless
// their target is gone. A new back end takes over the old one's sandboxes, so it must lead to the same engine or host.
func (m *Manager) SetTargets(targets map[string]Target) {
	m.current.Store(&targets)
	var unwanted []*Sandbox
	m.mu.Lock()
	for _, s := range m.sandboxes.byName {
		if target, kept := targets[s.lease.Target]; kept && s.lease.Session != "" {
			s.backend = target.Backend
		} else if isReady(s) {
			unwanted = append(unwanted, s)
		}
	}
	m.mu.Unlock()
	var removals sync.WaitGroup
	for _, s := range unwanted {
		removals.Go(func() { m.discard(s) })
	}
	removals.Wait()
}

// Close removes spare sandboxes and leaves the leased ones running.
func (m *Manager) Close() error {
	m.mu.Lock()
	m.stop()
	m.mu.Unlock()
	m.background.Wait()
	var removals sync.WaitGroup
	for _, s := range m.matching(func(*Sandbox) bool { return true }) {
		removals.Go(func() {
			s.disconnect(errClosed)
			if s.Lease().Session == "" {
				m.discard(s)
			}
		})
	}
	removals.Wait()
	m.serving.Wait()
	return m.saveLeases()
}

// secret derives a sandbox's secret from the manager's key, so that secrets need not be stored.
func (m *Manager) secret(name string) string {
	mac := hmac.New(sha256.New, []byte(m.key))
	mac.Write([]byte(name))
	return hex.EncodeToString(mac.Sum(nil))
}

// matching returns the sandboxes that match accepts. It calls match with m.mu held.
func (m *Manager) matching(match func(*Sandbox) bool) []*Sandbox {
	m.mu.Lock()
	defer m.mu.Unlock()
	var found []*Sandbox
	for _, s := range m.sandboxes.byName {
		if match(s) {
			found = append(found, s)
		}
	}
	return found
}
