package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/corf-dev/corf/internal/metrics"
)

// Claim asks for a session's sandbox on a target.
type Claim struct {
	Session, Target string
	// Workspace is the directory on the gateway's machine that commands work in.
	Workspace string
	// Private says that no other session has this workspace, so no spare is kept for it.
	Private bool
	// Standalone asks for a new sandbox without a Workspace. Without it, a standalone target only gives the one that the session has.
	Standalone *Standalone
	// Customize, if set, may change the spec of a new sandbox. No spare is used or kept for such a claim.
	Customize func(*Spec) error
	// Progress, if set, receives lines about slow work, such as building an image.
	Progress func(line string)

	packages []string // to add to those of the target
}

// isPooled reports whether the target's spares can serve the claim.
func (m *Manager) isPooled(c Claim) bool {
	spare := m.targets()[c.Target].Standalone
	return c.Customize == nil && (c.Standalone == nil || spare != nil && *spare == *c.Standalone)
}

// holder is a session on a target. Each holder has at most one sandbox.
type holder struct{ session, target string }

// Acquire returns the session's sandbox: the one it has, else a spare, else a new one. A sandbox whose
// workspace has changed is replaced. The sandbox is not removed for being idle before [Sandbox.Release].
func (m *Manager) Acquire(ctx context.Context, claim Claim) (*Sandbox, error) {
	if _, ok := m.targets()[claim.Target]; !ok || claim.Session == "" {
		return nil, fmt.Errorf("no sandbox can be made for session %q on target %q", claim.Session, claim.Target)
	}
	unlock, err := m.claims.Lock(ctx, holder{claim.Session, claim.Target})
	if err != nil {
		return nil, err
	}
	defer unlock()

	s, err := m.takeOwn(ctx, claim)
	if !errors.Is(err, ErrGone) || m.targets()[claim.Target].Standalone != nil && claim.Standalone == nil {
		return s, err
	}
	if s, err = m.takeSpareOrCreate(ctx, claim); err != nil {
		return nil, err
	}
	// A command may start only once the next gateway could find its sandbox.
	if err := m.saveLease(s); err != nil {
		m.discard(s)
		return nil, err
	}
	if !claim.Private && claim.Customize == nil {
		m.Warm(claim.Target, claim.Workspace)
	}
	return s, nil
}

// Find is like Acquire, but creates and replaces nothing. It fails with [ErrGone] if the session has no sandbox.
func (m *Manager) Find(ctx context.Context, claim Claim) (*Sandbox, error) {
	unlock, err := m.claims.Lock(ctx, holder{claim.Session, claim.Target})
	if err != nil {
		return nil, err
	}
	s := m.useOwn(claim)
	unlock()
	return m.reach(ctx, s)
}

// Release ends one use of the sandbox.
func (s *Sandbox) Release() {
	s.manager.mu.Lock()
	defer s.manager.mu.Unlock()
	s.users--
	s.lease.LastUsed = time.Now()
}

// reach connects to a sandbox that useOwn has returned, and releases it if that fails.
func (m *Manager) reach(ctx context.Context, s *Sandbox) (*Sandbox, error) {
	if s == nil {
		return nil, ErrGone
	}
	err := s.ensureConnected(ctx)
	if err == nil {
		return s, nil
	}
	s.Release()
	if errors.Is(err, ErrGone) {
		m.discardLost(s, err)
	}
	return nil, err
}

// takeOwn returns the session's sandbox. It discards one that has the wrong workspace, since mounts are fixed at creation.
func (m *Manager) takeOwn(ctx context.Context, claim Claim) (*Sandbox, error) {
	s, err := m.reach(ctx, m.useOwn(claim))
	if err == nil && (s.Lease().Workspace != claim.Workspace || s.workspaceReplaced()) {
		m.discardLost(s, errWorkspaceReplaced)
		return nil, ErrGone
	}
	return s, err
}

func (m *Manager) takeSpareOrCreate(ctx context.Context, claim Claim) (*Sandbox, error) {
	if s := m.useSpare(claim); s != nil {
		if s.isUpToDate(ctx) && s.Ping(ctx) == nil {
			metrics.PoolRequests.Count("hit")
			return s, nil
		}
		m.abandon(ctx, s)
	}
	metrics.PoolRequests.Count("miss")
	return m.create(ctx, claim)
}

// isUpToDate reports whether a spare sandbox is still what create would make now.
func (s *Sandbox) isUpToDate(ctx context.Context) bool {
	lease, backend := s.Lease(), s.currentBackend()
	if backend != s.manager.targets()[lease.Target].Backend || s.workspaceReplaced() {
		return false
	}
	if customize := s.manager.targets()[lease.Target].Customize; customize != nil && !s.standalone {
		now := Spec{Workspace: lease.Workspace}
		if customize(&now) != nil || !slices.Equal(now.Packages(), s.packages) || inodeOf(now.Home) != s.homeInode {
			return false
		}
	}
	changing, ok := backend.(Changing)
	return !ok || !changing.Outdated(ctx, lease.Name)
}

// useOwn takes a reference to the claim's sandbox. It returns nil if there is none.
func (m *Manager) useOwn(claim Claim) *Sandbox {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.sandboxes.held(holder{claim.Session, claim.Target})
	if s != nil {
		s.users++
	}
	return s
}

// useSpare leases a spare to the claim's session, and takes a reference to it. It returns nil if none is ready.
func (m *Manager) useSpare(claim Claim) *Sandbox {
	m.mu.Lock()
	defer m.mu.Unlock()
	spares := m.sandboxes.spares[pool{claim.Target, claim.Workspace}]
	i := slices.IndexFunc(spares, isReady)
	if i < 0 || !m.isPooled(claim) {
		return nil
	}
	s := spares[i]
	m.sandboxes.remove(s)
	s.lease.Session, s.lease.Since = claim.Session, time.Now()
	s.users++
	m.sandboxes.add(s)
	return s
}
