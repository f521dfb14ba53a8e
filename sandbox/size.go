package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// WorkspaceFinder is a [WorkspaceStore] that can say for which workspaces it has storage.
type WorkspaceFinder interface {
	HasWorkspace(ctx context.Context, installation, dir string) (bool, error)
}

// WorkspaceSize is like [Workspace.Size], but measures the storage that a target has in place of Dir, if it has any.
// For that it may make a sandbox, which it removes again.
func (m *Manager) WorkspaceSize(ctx context.Context, w Workspace, target string) (int64, error) {
	if _, err := os.Lstat(w.Dir); errors.Is(err, fs.ErrNotExist) {
		return 0, nil // no sandbox was ever made for it
	}
	if s := m.Peek(func(lease Lease) bool { return lease.Workspace == w.Dir && lease.Target == target }); s != nil && s.ensureConnected(ctx) == nil {
		if !s.Places().RemoteWorkspace {
			return w.Size(ctx)
		}
		return s.workspaceSize(ctx)
	}
	remote := m.targets()[target].RemoteWorkspaces
	if finder, ok := m.targets()[target].Backend.(WorkspaceFinder); ok {
		remote, _ = finder.HasWorkspace(ctx, m.installation, w.Dir) // Check reports an engine that is down
	}
	if !remote {
		return w.Size(ctx)
	}
	s, err := m.create(ctx, Claim{Session: w.ID() + " (measure)", Target: target, Workspace: w.Dir, Private: true})
	if err != nil {
		return 0, err
	}
	defer m.discard(s)
	return s.workspaceSize(ctx)
}

func (s *Sandbox) workspaceSize(ctx context.Context) (size int64, err error) {
	du, err := s.Start(ctx, Command{ID: rand.Text(), Argv: []string{"du", "-sk", "."}, Lossless: true, Timeout: time.Minute})
	if err != nil {
		return 0, err
	}
	const skippedSome = 1 // du's status if it cannot read all
	err = du.finish(ctx, skippedSome, func(line []byte) error {
		_, _ = fmt.Sscan(string(line), &size)
		return nil
	})
	return size << 10, err
}
