// Package mirror synchronizes an agent's own files between its local workspace and a remote one that cannot be mounted.
//
// Bootstrap and memory files are copied both ways, and skills only to the remote side. Each file is
// compared with its content at the last sync, so the two clocks need not agree.
package mirror

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/corf-dev/corf/internal/keylock"
	"github.com/corf-dev/corf/internal/store"
)

// marker is the file in a remote workspace that names its sync record. A workspace without it
// is treated as new, so its missing files are not taken for deletions.
const marker = ".corf-mirror"

// Mirror is safe for concurrent use. Its zero value is ready.
type Mirror struct {
	locks keylock.Map[string]
}

// LastSync records the state of the local files when one sandbox was last synchronized. Its zero value means never.
type LastSync struct{ fingerprint [sha256.Size]byte }

// Pair is a local workspace, and the remote workspace of a sandbox that cannot mount it.
type Pair struct {
	Workspace string
	Remote    Files
	// Target names the remote side in its record.
	Target string
	// OnlyIfMirrored leaves a remote workspace alone unless it has been synchronized before.
	OnlyIfMirrored bool
	LastSync       *LastSync
	// Records is the directory for the sync records, and for copies of the files that were removed remotely.
	Records string
}

// Change is something that happened to a file of the gateway's workspace.
type Change struct {
	Path string
	// MovedTo is where the file is kept, if the remote side removed it.
	MovedTo string
	// ConflictOf names the file that both sides had changed, if Path is the remote side's version of it.
	ConflictOf string
}

// Refresh calls Sync if the local files have changed since the last one. Otherwise it does not contact the sandbox.
func (m *Mirror) Refresh(ctx context.Context, pair Pair) ([]Change, error) {
	return m.sync(ctx, pair, false)
}

// Sync copies each side's changes to the other. An error with one file does not stop the rest.
func (m *Mirror) Sync(ctx context.Context, pair Pair) ([]Change, error) {
	return m.sync(ctx, pair, true)
}

func (m *Mirror) sync(ctx context.Context, pair Pair, always bool) ([]Change, error) {
	unlock, err := m.locks.Lock(ctx, pair.Workspace)
	if err != nil {
		return nil, err
	}
	defer unlock()
	root, err := os.OpenRoot(pair.Workspace)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	local := side{Files: localFiles{root}}
	if err := local.scan(ctx, ".", isMirrored); err != nil {
		return nil, err
	}
	fingerprint := local.fingerprint()
	if pair.LastSync.fingerprint == fingerprint && !always {
		return nil, nil
	}
	changes, err := exchange(ctx, pair, local)
	if ctx.Err() == nil { // also after an error, so that a permanent one does not slow down every command
		pair.LastSync.fingerprint = fingerprint
	}
	return changes, err
}

func exchange(ctx context.Context, pair Pair, local side) ([]Change, error) {
	file, err := recordFor(ctx, pair)
	if file == nil || err != nil {
		return nil, err
	}
	remote := side{Files: pair.Remote}
	// Skill folders are not listed, since that would cost one round trip each after every turn.
	if err := remote.scan(ctx, ".", func(name string) bool { return isMirrored(name) && !strings.HasPrefix(name, skills+"/") }); err != nil {
		return nil, err
	}
	pass := pass{local: local, remote: remote, baselines: file.Get().Files, removed: filepath.Join(pair.Records, "removed")}
	baselines, changes, err := pass.run(ctx)
	return changes, errors.Join(err, file.Set(record{Target: pair.Target, Workspace: pair.Workspace, Files: baselines}))
}

const recordVersion = 1

// A record holds the state of each file at the last sync with one remote workspace.
type record struct {
	Target    string              `json:"target,omitempty"` // empty in the records of older gateways
	Workspace string              `json:"workspace"`
	Files     map[string]baseline `json:"files"`
}

// recordFor opens the remote workspace's record. If that workspace has no marker, recordFor creates
// both or, with OnlyIfMirrored, returns nil.
func recordFor(ctx context.Context, pair Pair) (*store.Document[record], error) {
	id, _, err := read(ctx, pair.Remote, marker)
	unclaimed := errors.Is(err, fs.ErrNotExist)
	switch {
	case unclaimed && pair.OnlyIfMirrored:
		return nil, nil
	case unclaimed:
		id = []byte(rand.Text())
	case err != nil:
		return nil, err
	}
	file, err := store.OpenDocument[record](filepath.Join(pair.Records, fmt.Sprintf("%.26x.json", id)), recordVersion)
	switch {
	case err != nil:
		return nil, err
	case unclaimed:
		if err := file.Set(record{Target: pair.Target, Workspace: pair.Workspace}); err != nil {
			return nil, err
		}
		return file, write(ctx, pair.Remote, marker, 0, id)
	case file.Get().Workspace != pair.Workspace:
		return nil, fmt.Errorf("the target's workspace holds another agent's files, or their record is lost: "+
			"give each agent its own, or remove %s there to hand it over", marker)
	}
	return file, nil
}

// Unlink makes the next sync treat a remote workspace as new.
func Unlink(ctx context.Context, remote Files) error {
	if err := remote.RemoveFile(ctx, marker); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Targets returns the names of the targets with which a workspace has been synchronized. A target whose name was not recorded is "".
func Targets(records, workspace string) (names []string) {
	paths, _ := filepath.Glob(filepath.Join(records, "*.json"))
	for _, path := range paths {
		var found record
		if store.Load(path, recordVersion, &found) == nil && found.Workspace == workspace {
			names = append(names, found.Target)
		}
	}
	return names
}
