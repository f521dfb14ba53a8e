package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/corf-dev/corf/internal/metrics"
	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// Claim asks for a session's sandbox on a target.
type Claim struct {
	Session, Target string
	// Workspace is the directory on the gateway's machine that commands work in.
	Workspace string
	// Private says that no other session has this workspace, so no spare is kept for it.
	Private bool
	// Progress, if set, is told of slow work such as building an image.
	Progress func(line string)
}

type holder struct{ session, target string }

// Acquire returns the session's sandbox: the one it has, else a spare, else a
// new one. It is not removed for being idle before [Sandbox.Release].
func (m *Manager) Acquire(ctx context.Context, claim Claim) (*Sandbox, error) {
	if _, ok := m.targets()[claim.Target]; !ok || claim.Session == "" {
		return nil, fmt.Errorf("no sandbox can be made for session %q on target %q", claim.Session, claim.Target)
	}
	unlock, err := m.claims.Lock(ctx, holder{claim.Session, claim.Target})
	if err != nil {
		return nil, err
	}
	defer unlock()
	if s, err := m.find(ctx, claim); !errors.Is(err, ErrGone) {
		return s, err
	}

	s, err := m.takeSpare(ctx, claim)
	if err == nil {
		metrics.PoolRequests.Count("hit")
	} else if errors.Is(err, ErrGone) {
		if metrics.PoolRequests.Count("miss"); claim.Progress == nil {
			claim.Progress = func(string) {}
		}
		s, err = m.create(ctx, claim)
	}
	if err != nil {
		return nil, err
	}
	// A command may start only once the next gateway could find it.
	if err := m.saveLeases(); err != nil {
		m.discard(s)
		return nil, err
	}
	if !claim.Private {
		m.Warm(claim.Target, claim.Workspace)
	}
	return s, nil
}

// Find is like Acquire, but fails with [ErrGone] if the session has no sandbox.
func (m *Manager) Find(ctx context.Context, claim Claim) (*Sandbox, error) {
	unlock, err := m.claims.Lock(ctx, holder{claim.Session, claim.Target})
	if err != nil {
		return nil, err
	}
	defer unlock()
	return m.find(ctx, claim)
}

// Release ends one use of the sandbox.
func (s *Sandbox) Release() {
	s.manager.mu.Lock()
	defer s.manager.mu.Unlock()
	s.users--
	s.lease.LastUsed = time.Now()
}

func (m *Manager) find(ctx context.Context, claim Claim) (*Sandbox, error) {
	s := m.use(claim.Session, func(l Lease) bool { return l.Session == claim.Session && l.Target == claim.Target })
	if s != nil && s.Lease().Workspace != claim.Workspace {
		m.discard(s) // mounts are fixed at creation
		s = nil
	}
	return m.reach(ctx, s)
}

func (m *Manager) takeSpare(ctx context.Context, claim Claim) (*Sandbox, error) {
	s := m.use(claim.Session, pool{claim.Target, claim.Workspace}.holds)
	if s != nil && m.isOutdated(ctx, s) {
		m.discard(s)
		s = nil
	}
	return m.reach(ctx, s)
}

func (m *Manager) isOutdated(ctx context.Context, spare *Sandbox) bool {
	lease := spare.Lease()
	changing, ok := spare.backend.(Changing)
	return spare.backend != m.targets()[lease.Target].Backend || ok && changing.Outdated(ctx, lease.Name)
}

// use leases a ready sandbox that matches to session, or returns nil.
func (m *Manager) use(session string, match func(Lease) bool) *Sandbox {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.sandboxes {
		if s.state == ready && match(s.lease) {
			if s.lease.Session == "" {
				s.lease.Session, s.lease.Since = session, time.Now()
			}
			s.users++
			return s
		}
	}
	return nil
}

// reach makes sure that a sandbox just taken into use still answers.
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
		m.writeOff(s, err)
	}
	return nil, err
}

func (s *Sandbox) ensureConnected(ctx context.Context) error {
	return retry(ctx, func() error {
		_, err := s.connect(ctx)
		return err
	})
}

// create makes a sandbox, in use by the claim's session or, with none, a spare.
func (m *Manager) create(ctx context.Context, claim Claim) (*Sandbox, error) {
	name := m.namePrefix() + strings.ToLower(rand.Text()[:10])
	target, ok := m.targets()[claim.Target]
	if !ok {
		return nil, fmt.Errorf("target %q was removed", claim.Target)
	}
	s := &Sandbox{
		manager: m,
		backend: target.Backend,
		lease:   Lease{Name: name, Target: claim.Target, Session: claim.Session, Workspace: claim.Workspace},
	}
	if err := m.admit(ctx, s); err != nil {
		return nil, err
	}
	spec := Spec{
		Name:         name,
		Installation: m.installation,
		Workspace:    claim.Workspace,
		SecretHash:   wire.HashSecret(m.secret(name)),
		Progress:     claim.Progress,
	}
	if target.Skills != nil {
		spec.Skills = target.Skills(claim.Workspace)
	}
	started := time.Now()
	err := s.backend.Create(ctx, spec)
	if err == nil {
		err = s.ensureConnected(ctx)
	}
	if err == nil && s.welcome.Problem != "" {
		err = errors.New(s.welcome.Problem)
	}
	if ctx.Err() == nil {
		metrics.SandboxStarts.Count(metrics.Outcome(err))
		metrics.SandboxStart.Since(started, claim.Target)
	}
	if err != nil {
		m.discard(s)
		// Not wrapped: a sandbox that died at birth is no ErrGone to recover from.
		return nil, fmt.Errorf("cannot start a sandbox on target %q: %s", claim.Target, err.Error())
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	s.state, s.lease.Since, s.lease.LastUsed = ready, time.Now(), time.Now()
	if claim.Session != "" {
		s.users++
	}
	return s, nil
}
