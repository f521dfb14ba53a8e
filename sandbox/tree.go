package sandbox

import (
	"context"

	"github.com/corf-dev/corf/internal/filetree"
	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// Tree returns a client with which Corf saves and restores a directory, until ctx ends. The caller must close it.
func (s *Sandbox) Tree(ctx context.Context, dir string) (*filetree.Client, error) {
	if !s.guestHas(wire.CapabilityCheckpoints) {
		return nil, s.tooOld(wire.CapabilityCheckpoints)
	}
	opened, _, err := openWithRetry(ctx, s, wire.Tree, dir)
	if err != nil {
		return nil, err
	}
	return filetree.NewClient(opened), nil
}
