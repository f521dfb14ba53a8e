package fleet

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/corf-dev/corf/gateway/internal/apikey"
	"github.com/corf-dev/corf/internal/checkpoint"
	"github.com/corf-dev/corf/internal/filetree"
	"github.com/corf-dev/corf/internal/store"
)

const (
	catalogVersion = 1
	// maxCatalog bounds the index of a key's templates, which is kept in memory.
	maxCatalog = 32 << 20
)

// A catalog holds one key's templates and snapshots, and the files of those and of its parked sandboxes.
// Each key has its own, since whoever can name a hash in a store can read its content.
type catalog struct {
	key     apikey.Key
	account *account
	index   *store.Document[catalogFile]
	files   *checkpoint.Store
	size    atomic.Int64 // its share of account.disk
	pruned  atomic.Bool  // false while the store may hold files that no pin names
}

type catalogFile struct {
	Templates []Template `json:"templates"` // oldest first
}

// size estimates the bytes that the file's tags take. Each has its own copy of a recipe.
func (f *catalogFile) size() (size int) {
	const perTag, perVariable = 512, 64
	for _, template := range f.Templates {
		for _, tag := range template.Tags {
			r := tag.Recipe
			size += perTag + len(r.Shape.Image) + len(r.User) + len(r.Dir) + len(r.Start) + len(r.Ready)
			for name, value := range r.Env {
				size += perVariable + len(name) + len(value)
			}
		}
	}
	return size
}

func (f *Fleet) catalogDir(keyID string) string { return filepath.Join(f.dir, "keys", keyID) }

func (f *Fleet) catalogOf(ctx context.Context, key apikey.Key) (*catalog, error) {
	a := f.accountOf(key)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ctx.Err() != nil {
		return nil, keyEnded(key)
	} else if c := a.catalog.Load(); c != nil {
		return c, nil
	}
	index, err := store.OpenDocument[catalogFile](filepath.Join(f.catalogDir(key.ID), "templates.json"), catalogVersion)
	if err != nil {
		return nil, err
	}
	files, err := checkpoint.Open(ctx, filepath.Join(f.catalogDir(key.ID), "files.db"))
	if err != nil {
		return nil, err
	}
	c := &catalog{key: key, account: a, index: index, files: files}
	a.catalog.Store(c)
	return c, c.measure(ctx)
}

func (a *account) closeCatalog() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if c := a.catalog.Load(); c != nil {
		return c.files.Close()
	}
	return nil
}

// adoptCatalogs counts each store towards its key's disk, and finishes the removal of keys that a crash cut short.
func (f *Fleet) adoptCatalogs() {
	ids, _ := fs.Glob(os.DirFS(f.catalogDir("")), "*")
	for _, id := range ids {
		var err error
		if key, known := f.Keys.Find(id); known {
			_, err = f.catalogOf(f.ctx, key)
		} else if !f.Keys.Repaired() {
			err = os.RemoveAll(f.catalogDir(id))
		}
		if err != nil && f.ctx.Err() == nil {
			slog.Warn("cannot open or remove a key's snapshots", "error", err)
		}
	}
}

func (c *catalog) measure(ctx context.Context) error {
	size, err := c.files.Size(ctx)
	if err == nil {
		c.account.disk.Add(size - c.size.Swap(size))
	}
	return err
}

// unpin frees the files that are kept under names.
func (c *catalog) unpin(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := c.files.Pin(ctx, name, filetree.Node{}); err != nil {
			return err
		}
	}
	return c.prune(ctx)
}

// prune removes the files that no pin names. If the store is held, that is left to pruneCatalogs.
func (c *catalog) prune(ctx context.Context) error {
	c.pruned.Store(true)
	if err := c.files.Prune(ctx, time.Time{}, math.MaxInt64); errors.Is(err, checkpoint.ErrBusy) {
		c.pruned.Store(false)
	} else if err != nil {
		return err
	}
	return c.measure(ctx)
}

// pruneCatalogs frees what forks, failed snapshots and replaced tags have left in the keys' stores.
func (f *Fleet) pruneCatalogs() {
	f.mu.Lock()
	accounts := slices.Collect(maps.Values(f.accounts))
	f.mu.Unlock()
	for _, a := range accounts {
		if c := a.catalog.Load(); c != nil && !c.pruned.Load() {
			if err := c.prune(a.ctx); err != nil && a.ctx.Err() == nil {
				slog.Warn("cannot prune a key's snapshots", "key", c.key.Name, "error", err)
			}
		}
	}
}

// capture stores the sandbox's files, and calls use with a record that names them. They are kept only if use pins them.
func (s *Sandbox) capture(ctx context.Context, use func(*catalog, Record) error) error {
	c, err := s.fleet.catalogOf(ctx, s.key)
	if err != nil {
		return err
	}
	defer c.files.Hold()()
	var captured Record
	err = s.change(ctx, func(r Record) (err error) {
		if !r.Parked() {
			r.Recipe.Files, err = s.saveFiles(ctx, c)
		}
		captured = r
		return err
	})
	if err != nil {
		return err
	}
	return use(c, captured)
}

// saveFiles stores the files in which the sandbox differs from its image. The caller has called Hold on the store.
func (s *Sandbox) saveFiles(ctx context.Context, c *catalog) (filetree.Node, error) {
	files, err := s.Files(ctx)
	if err != nil {
		return filetree.Node{}, err
	}
	defer files.Release()
	archive, err := files.PackChanges(ctx)
	if err != nil {
		return filetree.Node{}, err
	}
	defer archive.Close()
	c.pruned.Store(false)
	left := s.diskLeft()
	node, err := c.files.SaveFile(ctx, &meter{archive, func(n int) error {
		left -= int64(n)
		if left < 0 {
			return Refuse(ErrLimit, "the sandbox's files cannot be stored, since %v", s.diskFull())
		}
		return nil
	}})
	return node, errors.Join(err, c.measure(ctx))
}

func (s *Sandbox) restoreFiles(ctx context.Context, node filetree.Node) error {
	c, err := s.fleet.catalogOf(ctx, s.key)
	if err != nil {
		return err
	}
	files, err := s.Files(ctx)
	if err != nil {
		return err
	}
	defer files.Release()
	archive, writer := io.Pipe()
	defer archive.Close()
	go func() { writer.CloseWithError(c.files.ReadFile(ctx, node, writer)) }()
	return files.ApplyChanges(ctx, archive)
}
