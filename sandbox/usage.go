package sandbox

import (
	"context"
	"sync"

	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// Usage is what a sandbox's processes take, by the word of its guest.
type Usage = wire.Usage

// Usage asks all sandboxes at once, and leaves out those that do not answer. That is no use of them: an idle one stays idle.
func (m *Manager) Usage(ctx context.Context) map[Lease]Usage {
	var asking sync.WaitGroup
	var mu sync.Mutex
	all := map[Lease]Usage{}
	for _, s := range m.matching(func(s *Sandbox) bool { return s.state == ready }) {
		asking.Go(func() {
			if usage, err := call(ctx, s, wire.Measure, wire.None{}); err == nil {
				mu.Lock()
				defer mu.Unlock()
				all[s.Lease()] = usage
			}
		})
	}
	asking.Wait()
	return all
}
