package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/corf-dev/corf/internal/metrics"
	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// create makes a sandbox and takes a reference to it for the claim's session. A claim with no session gets a spare.
func (m *Manager) create(ctx context.Context, claim Claim) (*Sandbox, error) {
	target, ok := m.targets()[claim.Target]
	if !ok {
		return nil, fmt.Errorf("target %q was removed", claim.Target)
	}
	if claim.Session != "" && claim.Progress == nil {
		claim.Progress = func(string) {} // a nil Progress would mark the sandbox as a spare
	}
	name := m.namePrefix() + strings.ToLower(rand.Text()[:10])
	booting, stopBoot := context.WithCancelCause(ctx)
	defer stopBoot(nil)
	s := &Sandbox{
		manager:        m,
		backend:        target.Backend,
		lease:          Lease{Name: name, Target: claim.Target, Session: claim.Session, Workspace: claim.Workspace},
		workspaceInode: inodeOf(claim.Workspace),
		standalone:     claim.Standalone != nil,
		stopBoot:       stopBoot,
		diskLimit:      new(int64(0)),
	}
	if err := m.admit(ctx, s); err != nil {
		return nil, err
	}

	started := time.Now()
	err := s.boot(booting, target, claim)
	if booting.Err() == nil {
		metrics.SandboxStarts.Count(metrics.Outcome(err))
		metrics.SandboxStart.Since(started, claim.Target)
	}
	if err != nil {
		err = cmp.Or(context.Cause(booting), err)
		m.abandon(ctx, s)
		// The cause is not wrapped, or callers would take an ErrGone in it for a reason to try again.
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

// boot has the back end create the sandbox, and connects to its guest.
func (s *Sandbox) boot(ctx context.Context, target Target, claim Claim) error {
	lease := s.Lease()
	spec := Spec{
		Name:         lease.Name,
		Installation: s.manager.installation,
		Workspace:    lease.Workspace,
		SecretHash:   wire.HashSecret(s.manager.secret(lease.Name)),
		Private:      claim.Private,
		Progress:     claim.Progress,
	}
	if claim.Standalone != nil {
		spec.Standalone, spec.Root, spec.Private = claim.Standalone, claim.Standalone.Root, true
	}
	if target.Skills != nil {
		spec.Skills = target.Skills(lease.Workspace)
	}
	for _, customize := range []func(*Spec) error{claim.Customize, target.Customize} {
		if customize == nil {
			continue
		}
		if err := customize(&spec); err != nil {
			return err
		}
	}
	if len(claim.packages) > 0 {
		spec.Additions = &Additions{Mounts: spec.Mounts(), Packages: slices.Concat(spec.Packages(), claim.packages)}
	}
	s.packages, s.homeInode = spec.Packages(), inodeOf(spec.Home)
	if err := spec.checkMounts(); err != nil {
		return err
	}
	if err := target.Backend.Create(ctx, spec); err != nil {
		return err
	}
	if err := s.ensureConnected(ctx); err != nil {
		return err
	}
	if problem := s.welcome.Problem; problem != "" {
		return errors.New(problem)
	}
	if reason := s.welcome.ProxyOnly; reason != "" && claim.Progress != nil {
		claim.Progress(fmt.Sprintf("Warning: only programs that use http_proxy and https_proxy have a network here, since %.200s", reason))
	}
	return nil
}

// admit adds a new sandbox to the manager. If its target is full, the least recently used idle sandbox is removed first.
func (m *Manager) admit(ctx context.Context, s *Sandbox) error {
	target := s.lease.Target
	for !m.tryAdmit(s) {
		if s.standalone {
			return ErrFull
		}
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

// tryAdmit adds a sandbox unless its target is full, and reports whether it did.
func (m *Manager) tryAdmit(s *Sandbox) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if limit := m.targets()[s.lease.Target].Max; limit > 0 && m.sandboxes.counts[s.lease.Target] >= limit {
		return false
	}
	m.sandboxes.add(s)
	return true
}
