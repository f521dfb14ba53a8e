package sandbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	tidyInterval = time.Minute
	dialsAtOnce  = 8 // since a pod takes seconds to prove its isolation, or to be given up
)

// Remove ends the named sandbox and all its processes. Its session gets a new one on demand.
func (m *Manager) Remove(ctx context.Context, name string) error {
	found := m.matching(func(s *Sandbox) bool { return s.lease.Name == name && s.state == ready })
	if len(found) == 0 {
		return fmt.Errorf("there is no sandbox %q: see `corf sandbox list`", name)
	}
	return errors.Join(m.remove(ctx, found[0]), m.saveLeases())
}

// RemoveAll removes every sandbox of this installation.
func (m *Manager) RemoveAll(ctx context.Context) error {
	m.stopWarming()
	// Those that are being made would appear afterwards.
	begun := m.matching(func(s *Sandbox) bool { return s.state == creating })
	for len(m.matching(func(s *Sandbox) bool { return s.state == creating && slices.Contains(begun, s) })) > 0 && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	var errs []error
	for _, s := range m.matching(func(s *Sandbox) bool { return s.state == ready }) {
		errs = append(errs, m.remove(ctx, s))
	}
	m.removeOrphans(ctx)
	return errors.Join(append(errs, m.saveLeases())...)
}

func (m *Manager) remove(ctx context.Context, s *Sandbox) error {
	s.disconnect(ErrGone)
	m.mu.Lock()
	name := s.lease.Name
	delete(m.sandboxes, name)
	m.mu.Unlock()
	return s.backend.Remove(ctx, name)
}

// discard removes a sandbox that nobody waits on. If that fails it is an orphan, and tried again.
func (m *Manager) discard(s *Sandbox) {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	if err := m.remove(ctx, s); err != nil {
		slog.Debug("cannot remove a sandbox yet", "sandbox", s.Lease().Name, "error", err)
	}
}

// writeOff discards a sandbox that was found gone. Its session may never hear why, so the log does.
func (m *Manager) writeOff(s *Sandbox, cause error) {
	lease := s.Lease()
	slog.Warn("a sandbox was lost", "sandbox", lease.Name, "session", lease.Session, "error", cause)
	m.discard(s)
}

// removeIfIdle removes a sandbox that nobody uses and in which no command runs.
func (m *Manager) removeIfIdle(ctx context.Context, s *Sandbox) bool {
	m.mu.Lock()
	unused, lastUsed := s.state == ready && s.users == 0, s.lease.LastUsed
	m.mu.Unlock()
	if !unused {
		return false
	}
	processes, err := s.Processes(ctx)
	if err != nil && !errors.Is(err, ErrGone) || slices.ContainsFunc(processes, func(p Status) bool { return p.Exit == nil }) {
		return false
	}
	m.mu.Lock()
	unused = s.users == 0 && s.lease.LastUsed.Equal(lastUsed)
	if unused {
		delete(m.sandboxes, s.lease.Name)
	}
	m.mu.Unlock()
	if unused {
		m.discard(s)
	}
	return unused
}

func (m *Manager) tidyForever() {
	interval := tidyInterval
	for _, target := range m.targets() {
		if target.Idle > 0 {
			interval = min(interval, target.Idle/2)
		}
	}
	for {
		m.tidy(m.ctx)
		select {
		case <-time.After(interval):
		case <-m.ctx.Done():
			return
		}
	}
}

// tidy drops what is gone, expired or orphaned, and reconnects the rest,
// whose jobs have no network without the gateway.
func (m *Manager) tidy(ctx context.Context) {
	sandboxes := m.matching(func(s *Sandbox) bool { return s.state == ready })
	var checks errgroup.Group
	checks.SetLimit(dialsAtOnce)
	for _, s := range sandboxes {
		checks.Go(func() error {
			lease := s.Lease()
			idle := m.targets()[lease.Target].Idle
			if _, err := s.connect(ctx); errors.Is(err, ErrGone) {
				m.writeOff(s, err)
			} else if lease.Session != "" && idle > 0 && time.Since(lease.LastUsed) > idle {
				m.removeIfIdle(ctx, s)
			}
			return nil
		})
	}
	_ = checks.Wait()
	m.removeOrphans(ctx)
	if len(sandboxes) > 0 {
		if err := m.saveLeases(); err != nil {
			slog.Warn("cannot save sandbox leases", "error", err)
		}
	}
}

func (m *Manager) removeOrphans(ctx context.Context) {
	for _, target := range m.targets() {
		// A back end that is down is reported to whoever needs it.
		names, _ := target.Backend.List(ctx, m.installation)
		for _, name := range names {
			if len(m.matching(func(s *Sandbox) bool { return s.lease.Name == name })) > 0 {
				continue
			}
			if err := target.Backend.Remove(ctx, name); err != nil && ctx.Err() == nil {
				slog.Warn("cannot remove an orphaned sandbox", "sandbox", name, "error", err)
			}
		}
	}
}
