package sandbox

import (
	"context"
	"sync"

	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// Usage is the memory and CPU time that a sandbox's processes use, as its guest reports them.
type Usage = wire.Usage

// Usage asks all sandboxes but standalone ones at once, and leaves out those that do not answer. It does not reset their idle time.
func (m *Manager) Usage(ctx context.Context) map[Lease]Usage {
	var asking sync.WaitGroup
	var mu sync.Mutex
	all := map[Lease]Usage{}
	for _, s := range m.matching(func(s *Sandbox) bool { return isReady(s) && !s.standalone }) {
		asking.Go(func() {
			if usage, err := s.Measure(ctx); err == nil {
				mu.Lock()
				defer mu.Unlock()
				all[s.Lease()] = usage
			}
		})
	}
	asking.Wait()
	return all
}

// Measure returns what the sandbox's processes use.
func (s *Sandbox) Measure(ctx context.Context) (Usage, error) {
	return call(ctx, s, wire.Measure, wire.None{})
}
