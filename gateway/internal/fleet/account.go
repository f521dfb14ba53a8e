package fleet

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/docker/go-units"

	"github.com/corf-dev/corf/gateway/internal/apikey"
)

// An account is what one key has.
type account struct {
	ctx context.Context // ends when the key is removed, or the fleet closes
	end context.CancelFunc
	// disk is the bytes that the key's sandboxes, snapshots and uploads took when each was last measured.
	disk atomic.Int64

	// These are guarded by Fleet.mu.
	sandboxes []*Sandbox          // oldest first
	byRequest map[string]*Sandbox // by the idempotency key of their creation
	memory    int64

	mu      sync.Mutex              // held while the catalog is opened or closed
	catalog atomic.Pointer[catalog] // nil until it is needed
}

func (f *Fleet) accountOf(key apikey.Key) *account {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.accounts[key.ID] == nil {
		a := &account{byRequest: map[string]*Sandbox{}}
		a.ctx, a.end = context.WithCancel(f.ctx)
		f.accounts[key.ID] = a
	}
	return f.accounts[key.ID]
}

func keyEnded(key apikey.Key) error {
	return Refuse(ErrForbidden, "the key %s was removed, or the gateway is stopping", key.Name)
}

// admit adds a new sandbox, unless its key is at a limit. No other sandbox ever makes room for it.
func (f *Fleet) admit(s *Sandbox) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch a := s.account; {
	case a.ctx.Err() != nil:
		return keyEnded(s.key)
	case len(a.sandboxes) >= s.key.Sandboxes:
		return Refuse(ErrLimit, "the key %s has reached its limit of %d sandboxes, paused ones included: kill one", s.key.Name, s.key.Sandboxes)
	case s.diskLeft() <= 0:
		return Refuse(ErrLimit, "%v", s.diskFull())
	}
	if err := s.checkMemory(s.Record().Memory); err != nil {
		return err
	}
	f.add(s)
	return nil
}

// checkMemory refuses if the sandbox's key cannot have it take that much. The caller holds Fleet.mu.
func (s *Sandbox) checkMemory(memory int64) error {
	if memory > s.key.MemoryBytes {
		return Refuse(ErrLimit, "a sandbox with %s of memory would pass the limit of key %s, which is %s: use a template with less memory",
			formatSize(memory), s.key.Name, formatSize(s.key.MemoryBytes))
	} else if others := s.account.memory - s.memory; others+memory > s.key.MemoryBytes {
		return Refuse(ErrLimit, "a sandbox with %s of memory would pass the limit of key %s, which is %s with %s in use: kill one, or ask for less",
			formatSize(memory), s.key.Name, formatSize(s.key.MemoryBytes), formatSize(others))
	}
	return nil
}

// reserveMemory sets how much of its key's memory the sandbox takes. To take none always succeeds.
func (s *Sandbox) reserveMemory(memory int64) error {
	s.fleet.mu.Lock()
	defer s.fleet.mu.Unlock()
	if err := s.checkMemory(memory); memory > 0 && err != nil {
		return err
	}
	s.account.memory += memory - s.memory
	s.memory = memory
	return nil
}

// add enters a sandbox into the indexes. The caller holds f.mu, or has the fleet to itself.
func (f *Fleet) add(s *Sandbox) {
	a, record := s.account, s.Record()
	f.sandboxes[s.id] = s
	i, _ := slices.BinarySearchFunc(a.sandboxes, s.position(), compareToPosition)
	a.sandboxes = slices.Insert(a.sandboxes, i, s)
	if record.Request != "" {
		a.byRequest[record.Request] = s
	}
	if !record.Parked() {
		s.memory = record.Memory
		a.memory += s.memory
	}
}

// forget takes a sandbox out of the indexes, and frees its share of the key's limits.
func (f *Fleet) forget(s *Sandbox) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s.setDisk(0)
	a := s.account
	if i, found := slices.BinarySearchFunc(a.sandboxes, s.position(), compareToPosition); found {
		a.sandboxes = slices.Delete(a.sandboxes, i, i+1)
	}
	delete(f.sandboxes, s.id)
	delete(a.byRequest, s.Record().Request)
	a.memory, s.memory = a.memory-s.memory, 0
}

func formatSize(size int64) string { return units.BytesSize(float64(size)) }
