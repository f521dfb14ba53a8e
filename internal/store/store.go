// Package store keeps state on disk so that it survives a crash: documents that are
// replaced atomically, logs that are only appended to, and files that are created once.
package store

import (
	"cmp"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"regexp"

	"github.com/corf-dev/corf/internal/lazy"
	"github.com/corf-dev/corf/internal/regular"
)

// Replace writes a file so that a crash leaves either the old content or the new.
// A new file is private to its owner, and an existing file keeps its permissions.
func Replace(path string, content []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return WriteError{err}
	}
	err := regular.Replace(regular.Unconfined, path, func(file *os.File) error {
		if old, err := os.Stat(path); err == nil {
			_ = file.Chmod(old.Mode().Perm()) // on failure the file stays private, which is safe
		}
		_, err := file.Write(content)
		return cmp.Or(err, file.Sync())
	})
	if err != nil {
		return WriteError{err}
	}
	if err := syncPath(dir); err != nil {
		return WriteError{err}
	}
	return nil
}

// ReplaceLinked is like [Replace], but keeps a link at path and replaces its target. People link such files from their dotfiles.
func ReplaceLinked(path string, content []byte) error {
	target, _ := filepath.EvalSymlinks(path)
	return Replace(cmp.Or(target, path), content)
}

// draftName matches the temporary files of Replace. The second form is that of earlier releases.
var draftName = lazy.Regexp(`^` + regexp.QuoteMeta(regular.PartialPrefix) + `[A-Z2-7]{26}$|^\..+\.(jsonl?|letter)\d+$`)

// RemoveDrafts removes the temporary files that Replace left behind in a crash.
// It looks in the folders under top that match one of the glob patterns.
func RemoveDrafts(top string, folders ...string) {
	for path := range glob(top, folders, ".*") {
		if draftName().MatchString(filepath.Base(path)) {
			_ = os.Remove(path)
		}
	}
}

// glob yields the files that match pattern, in the folders under top that match one of folders.
func glob(top string, folders []string, pattern string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, folder := range folders {
			names, _ := fs.Glob(os.DirFS(top), path.Join(folder, pattern))
			for _, name := range names {
				if !yield(filepath.Join(top, name)) {
					return
				}
			}
		}
	}
}

// syncPath flushes a file's content, or a directory's entries, to disk.
func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
