package sandbox

import (
	"context"
	"fmt"
	"slices"
)

// admit counts a new sandbox in, after making room for it on its target.
func (m *Manager) admit(ctx context.Context, s *Sandbox) error {
	target := s.lease.Target
	for !m.tryAdmit(s) {
		candidates := m.matching(func(other *Sandbox) bool { return other.lease.Target == target })
		slices.SortFunc(candidates, func(a, b *Sandbox) int { return a.Lease().LastUsed.Compare(b.Lease().LastUsed) })
		// A spare never takes a session's place.
		if s.lease.Session == "" || !slices.ContainsFunc(candidates, func(other *Sandbox) bool { return m.removeIfIdle(ctx, other) }) {
			return fmt.Errorf("all %d sandboxes of target %q are busy: wait, remove one with `corf sandbox rm`, or raise maxSandboxes",
				m.targets()[target].Max, target)
		}
	}
	return nil
}

func (m *Manager) tryAdmit(s *Sandbox) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	live := 0
	for _, other := range m.sandboxes {
		if other.lease.Target == s.lease.Target {
			live++
		}
	}
	if limit := m.targets()[s.lease.Target].Max; limit > 0 && live >= limit {
		return false
	}
	m.sandboxes[s.lease.Name] = s
	return true
}
