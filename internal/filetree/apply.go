package filetree

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/corf-dev/corf/internal/regular"
)

// draftName is where a file is written before it takes its place. Since the name is fixed, the
// next attempt takes over what a crash has left.
const draftName = regular.PartialPrefix + "restoring"

// maxSyncs is the number of changes past which it is quicker to sync everything than each of them.
const maxSyncs = 500

var errChanged = errors.New("it was changed meanwhile")

// An applier makes a series of changes. One that fails does not stop the others.
type applier struct {
	*Directory
	changed []string
	buffer  []byte
}

// apply makes a change, unless it is made already or the path no longer holds what the change starts from.
// It reads content only to write a file.
func (a *applier) apply(change Change, content io.Reader) error {
	if change.Path == "." { // the top is only ever made, or given another mode
		return cmp.Or(os.MkdirAll(a.path, 0o700), os.Chmod(a.path, cmp.Or(change.To, change.From).Mode))
	}
	err := a.within(change.Path, func(root *os.Root) error { return a.replace(root, change, content) })
	if err != nil {
		return err
	}
	if change.To.Kind == File || change.To.Kind == Dir {
		// The mode is set last, since within restores the modes that it has changed.
		err = a.within(path.Dir(change.Path), func(root *os.Root) error { return root.Chmod(change.Path, safeMode(change.To.Mode)) })
	}
	a.changed = append(a.changed, change.Path)
	return err
}

// safeMode keeps root from making a program that runs as someone else.
func safeMode(mode fs.FileMode) fs.FileMode {
	if os.Geteuid() == 0 {
		return mode &^ fs.ModeSetuid
	}
	return mode
}

// HasContent reports whether a change needs the content of the file that it leads to.
func (c Change) HasContent() bool {
	return c.To.Kind == File && (c.From.Kind != File || c.From.Hash != c.To.Hash)
}

// replace does all of a change but to set the mode.
func (a *applier) replace(root *os.Root, change Change, content io.Reader) error {
	name, from, to := change.Path, change.From, change.To
	found, err := a.describe(root, name)
	switch {
	case err != nil:
		return err
	case sameContent(found, to): // by an earlier attempt, or only the mode differs
		return nil
	case found.Kind == Absent && from.Kind != to.Kind: // a crash came between the two halves of the change
		from = found
	case !sameContent(found, from):
		return errChanged
	}
	if to.Kind == Absent {
		return root.Remove(name)
	}
	if parent, err := a.describe(root, path.Dir(name)); parent.Kind != Dir {
		return cmp.Or(err, errChanged)
	}
	draft := path.Join(path.Dir(name), draftName)
	_ = root.Remove(draft)
	defer func() { _ = root.Remove(draft) }()
	if err := cmp.Or(create(root, draft, to, content), chownToOwner(root, draft)); err != nil {
		return err
	}
	if from.Kind != Absent && (from.Kind == Dir || to.Kind == Dir) { // no rename can replace these
		if err := root.Remove(name); err != nil {
			return err
		}
	}
	return root.Rename(draft, name)
}

// sameContent compares two nodes, apart from their modes and the entries of a directory.
func sameContent(a, b Node) bool {
	return a.Kind == b.Kind && a.Target == b.Target && (a.Kind != File || a.Hash == b.Hash)
}

// describe returns as much of what is at name as sameContent needs.
func (a *applier) describe(root *os.Root, name string) (Node, error) {
	if name == "." {
		return Node{Kind: Dir}, nil
	}
	// A path that leads through a link or a file counts as absent.
	var info fs.FileInfo
	for _, step := range pathTo(name)[1:] {
		if info != nil && !info.IsDir() {
			return Node{}, nil
		}
		var err error
		if info, err = root.Lstat(step); errors.Is(err, fs.ErrNotExist) {
			return Node{}, nil
		} else if err != nil {
			return Node{}, err
		}
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		return Node{Kind: Dir}, nil
	case fs.ModeSymlink:
		target, err := root.Readlink(name)
		return Node{Kind: Link, Target: target}, err
	}
	file, _, err := regular.Open(root, name)
	if err != nil {
		return Node{}, err
	}
	defer file.Close()
	return hashContent(file, 0, a.buffer)
}

func create(root *os.Root, name string, node Node, content io.Reader) error {
	switch node.Kind {
	case Dir:
		return cmp.Or(root.Mkdir(name, 0o700), root.Chmod(name, safeMode(node.Mode)))
	case Link:
		return root.Symlink(node.Target, name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	written, err := hashContent(io.TeeReader(content, file), 0, nil)
	if err == nil && written.Hash != node.Hash {
		err = errors.New("its saved content is incomplete or damaged")
	}
	return cmp.Or(err, file.Chmod(safeMode(node.Mode)), file.Close())
}

// chownToOwner gives a file that root has made to the owner of the directory, whose commands could not change it otherwise.
func chownToOwner(root *os.Root, name string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	top, err := root.Stat(".")
	if err != nil {
		return err
	}
	owner := top.Sys().(*syscall.Stat_t)
	return root.Lchown(name, int(owner.Uid), int(owner.Gid))
}

// sync writes the changes to disk.
func (a *applier) sync() error {
	if len(a.changed) > maxSyncs {
		syscall.Sync()
		return nil
	}
	names := slices.Clone(a.changed)
	for _, name := range a.changed {
		names = append(names, path.Dir(name))
	}
	slices.Sort(names)
	root, err := os.OpenRoot(a.path)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range slices.Compact(names) {
		if file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil { // else it was removed, and its directory is synced
			err := file.Sync()
			file.Close()
			if err != nil && !errors.Is(err, syscall.EINVAL) { // a link may lead to a file that cannot be synced
				return fmt.Errorf("it is changed, but may not be on the disk: %w", err)
			}
		}
	}
	return nil
}
