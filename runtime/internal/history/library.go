// Package history records the steps that change a workspace, takes them back, and carries changes between a workspace and its copies.
package history

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/corf-dev/corf/internal/backoff"
	"github.com/corf-dev/corf/internal/checkpoint"
	"github.com/corf-dev/corf/internal/keylock"
	"github.com/corf-dev/corf/runtime/config"
)

// Library holds a store of checkpoints for each workspace, which the workspace's forks share. It is safe for concurrent use.
type Library struct {
	dir       string
	settings  func() config.Undo
	mayLose   func(checkpoint.Location) bool
	opening   keylock.Map[string] // by path
	ending    keylock.Map[string] // by the id of a step that is taken over
	oversized chan *checkpoint.Store

	stores    sync.Map // maps a path to its *checkpoint.Store
	recording sync.Map // holds the ids of the steps that have a Recorder
}

// scratchDir holds the stores through which whole directories are copied.
const scratchDir = "scratch"

// New returns the library in dir. mayLose reports whether a directory can be lost with its storage,
// so that its last state must be kept for [Timeline.RestoreLast].
func New(dir string, settings func() config.Undo, mayLose func(checkpoint.Location) bool) *Library {
	_ = os.RemoveAll(filepath.Join(dir, scratchDir)) // what a crash has left
	return &Library{dir: dir, settings: settings, mayLose: mayLose, oversized: make(chan *checkpoint.Store, 16)}
}

func (l *Library) pathOf(workspace string) string {
	return filepath.Join(l.dir, fmt.Sprintf("%.16x.sqlite", sha256.Sum256([]byte(workspace))))
}

func (l *Library) open(ctx context.Context, path string) (*checkpoint.Store, error) {
	unlock, err := l.opening.Lock(ctx, path)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if store, ok := l.stores.Load(path); ok {
		return store.(*checkpoint.Store), nil
	}
	store, err := checkpoint.Open(ctx, path)
	if err == nil {
		l.stores.Store(path, store)
	}
	return store, err
}

// Remove deletes all checkpoints of a workspace.
func (l *Library) Remove(workspace string) error {
	path := l.pathOf(workspace)
	if store, ok := l.stores.LoadAndDelete(path); ok {
		_ = store.(*checkpoint.Store).Close() // what it fails to write is about to go
	}
	return checkpoint.Remove(path)
}

// Close closes all stores.
func (l *Library) Close() (err error) {
	for _, store := range l.stores.Range {
		err = errors.Join(err, store.(*checkpoint.Store).Close())
	}
	return err
}

// Tidy keeps the stores within their bounds, until ctx ends.
func (l *Library) Tidy(ctx context.Context) {
	// The first round waits too, since a store cannot be used while it is pruned.
	round := time.NewTimer(min(10*time.Minute, time.Duration(l.settings().Keep)))
	defer round.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case store := <-l.oversized:
			l.prune(ctx, store)
		case <-round.C:
			paths, _ := filepath.Glob(filepath.Join(l.dir, "*.sqlite"))
			for _, path := range paths {
				if store, err := l.open(ctx, path); err == nil { // else the next step reports it
					l.prune(ctx, store)
				}
			}
			round.Reset(min(12*time.Hour, time.Duration(l.settings().Keep)))
		}
	}
}

func (l *Library) prune(ctx context.Context, store *checkpoint.Store) {
	settings := l.settings()
	prune := func() error {
		return store.Prune(ctx, time.Now().Add(-time.Duration(settings.Keep)), int64(settings.MaxSize))
	}
	err := prune()
	for errors.Is(err, checkpoint.ErrBusy) && backoff.Sleep(ctx, 100*time.Millisecond) == nil {
		err = prune()
	}
	if err != nil && ctx.Err() == nil {
		slog.Warn("cannot prune checkpoints", "error", err)
	}
}

// pruneSoon asks Tidy to prune a store, and does not wait.
func (l *Library) pruneSoon(store *checkpoint.Store) {
	select {
	case l.oversized <- store:
	default: // the next step asks again
	}
}
