package openclawimport

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corf-dev/corf/internal/paths"
	"github.com/corf-dev/corf/internal/regular"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/runtime/session"
)

func (p *planner) importFiles() error {
	for _, id := range slices.Sorted(maps.Keys(p.workspaces)) {
		from, to := p.workspaces[id], strings.TrimSuffix("workspace-"+id, "-"+session.Main)
		p.importTree(from, ".", to, ".")
		if exists(filepath.Join(from, ".agents/skills")) {
			p.importTree(from, ".agents/skills", to, "skills")
		}
	}
	if exists(p.path("skills")) {
		p.importTree(p.path("skills"), ".", "skills", ".")
	}
	for _, dir := range p.settings.at("skills.load.extraDirs").texts() {
		p.importTree(p.locate(dir), ".", "skills", ".")
	}
	return nil
}

// tree is a planned copy of a directory tree. Sandboxed commands may have planted links
// and FIFOs on both sides, so each is opened only through an os.Root.
type tree struct {
	from, fromTop string
	to, toTop     string
	names         []string // relative to fromTop and toTop; directories come before their content
}

// importTree plans a copy into a directory of Corf's state.
func (p *planner) importTree(from, fromTop, name, toTop string) {
	p.visit(from)
	if paths.Contains(from, p.dir) || paths.Contains(from, string(p.to)) {
		p.leave(from, "it holds a state directory, whose keys commands must not see: copy what you need to "+p.to.Path(name))
		return
	}
	t := &tree{from: from, fromTop: fromTop, to: p.to.Path(name), toTop: toTop}
	if files, err := p.survey(t); err != nil {
		p.leave(filepath.Join(from, fromTop), err)
	} else if len(t.names) > 0 {
		p.carry(t.copy, "%s: %s from %s", filepath.Join(name, toTop), count(files, "file"), filepath.Join(from, fromTop))
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// survey fills t.names with the entries that can be copied and do not exist yet, and counts the files among them.
func (p *planner) survey(t *tree) (files int, err error) {
	from, err := openBelow(t.from, t.fromTop)
	if err != nil {
		return 0, err
	}
	defer from.Close()
	to, err := openBelow(t.to, t.toTop)
	if err == nil {
		defer to.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	err = fs.WalkDir(from.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		path, present := filepath.Join(t.to, t.toTop, name), false
		if name == "." {
			return err
		} else if err == nil {
			present, err = compare(from, to, name, entry)
		}
		if err == nil && p.planned[path] && !entry.IsDir() {
			err = errors.New("another file of that name comes first")
		}
		if err != nil {
			p.leave(filepath.Join(t.from, t.fromTop, name), err)
			if entry.IsDir() {
				return fs.SkipDir
			}
		} else if !present && !p.planned[path] {
			t.names, p.planned[path] = append(t.names, name), true
			if !entry.IsDir() {
				files++
			}
		}
		return nil
	})
	return files, err
}

func openBelow(dir, top string) (*os.Root, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenRoot(top + "/.")
}

// compare reports whether the entry already exists in to, which may be nil. It fails if the entry cannot be copied.
func compare(from, to *os.Root, name string, entry fs.DirEntry) (present bool, err error) {
	if to != nil {
		_, err := to.Lstat(name)
		present = err == nil
	}
	switch entry.Type() {
	case fs.ModeDir:
	case fs.ModeSymlink:
		if _, err := from.Stat(name); err != nil {
			return false, errors.New("this link leads outside, or nowhere")
		}
	case 0:
		file, _, err := regular.Open(from, name)
		if err != nil {
			return false, err
		}
		file.Close()
	default:
		return false, errors.New("it is not a regular file")
	}
	if present && !bytes.Equal(fingerprint(from, name), fingerprint(to, name)) {
		return true, errors.New("Corf has a different one, and keeps it") //nolint:staticcheck // a name
	}
	return present, nil
}

// fingerprint returns equal values for any two directories, for links with the same target, and for files with the same content.
func fingerprint(root *os.Root, name string) []byte {
	if target, err := root.Readlink(name); err == nil {
		return []byte("link to " + target)
	} else if info, err := root.Lstat(name); err == nil && info.IsDir() {
		return []byte("directory")
	}
	file, _, err := regular.Open(root, name)
	if err != nil {
		return nil
	}
	defer file.Close()
	sum := sha256.New()
	_, _ = io.Copy(sum, file) // after a read error the hashes differ, which is the safe result
	return sum.Sum(nil)
}

func (t *tree) copy() error {
	if err := os.MkdirAll(t.to, 0o700); err != nil {
		return err
	}
	from, err := os.OpenRoot(t.from)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenRoot(t.to)
	if err != nil {
		return err
	}
	defer to.Close()
	uid, gid := state.Owner(to)
	for _, name := range slices.Insert(t.names, 0, ".") {
		copied := filepath.Join(t.toTop, name)
		err := copyEntry(from, filepath.Join(t.fromTop, name), to, copied)
		if err == nil {
			err = to.Lchown(copied, uid, gid)
		}
		if err != nil {
			return fmt.Errorf("cannot copy to %s: %w", t.to, err)
		}
	}
	return nil
}

// copyEntry writes a file atomically, so that a later import does not mistake a partial copy for the user's own file.
func copyEntry(from *os.Root, name string, to *os.Root, copied string) error {
	info, err := from.Lstat(name)
	if err != nil {
		return err
	} else if info.IsDir() {
		return to.MkdirAll(copied, 0o700)
	} else if target, err := from.Readlink(name); err == nil {
		return to.Symlink(target, copied)
	}
	original, _, err := regular.Open(from, name)
	if err != nil {
		return err
	}
	defer original.Close()
	err = regular.Replace(to, copied, func(file *os.File) error {
		_, err := io.Copy(file, original)
		return cmp.Or(err, file.Chmod(0o600|info.Mode()&0o100))
	})
	if err != nil {
		return err
	}
	return to.Chtimes(copied, info.ModTime(), info.ModTime())
}
