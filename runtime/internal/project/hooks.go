package project

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/corf-dev/corf/internal/regular"
	"github.com/corf-dev/corf/internal/state"
)

const hooksDir = ".git/hooks"

// A command can put its own .git in a project, and each new sandbox gets a copy of the hooks in the state directory.
const (
	maxHooks     = 10_000
	maxHooksSize = 256 << 20
)

var errTooManyHooks = fmt.Errorf("it holds over %d files or %d MiB: move what is not a hook out of it", maxHooks, maxHooksSize>>20)

// CopyHooks copies the git hooks in dir to the directory copied, and returns that. It returns "" if dir is not a repository.
func CopyHooks(dir, copied string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if info, err := root.Lstat(".git"); err != nil || !info.IsDir() {
		return "", nil //nolint:nilerr // no repository
	}
	if root.Mkdir(hooksDir, 0o755) == nil { // or the engine would make it, as root
		uid, gid := state.Owner(root)
		_ = root.Lchown(hooksDir, uid, gid)
	}
	if info, err := root.Lstat(hooksDir); err != nil || !info.IsDir() {
		return "", err // a link leads to files of the project's, which stay writable
	}
	if err := copyBounded(root, copied); err != nil {
		return "", errors.Join(fmt.Errorf("cannot copy %s: %w", filepath.Join(dir, hooksDir), err), os.RemoveAll(copied))
	}
	return copied, nil
}

// copyBounded is like [os.CopyFS] for a project's hooks, but keeps to the limits even if a command changes them meanwhile.
func copyBounded(project *os.Root, copied string) error {
	count, room := 0, int64(maxHooksSize)
	return fs.WalkDir(project.FS(), hooksDir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if count > maxHooks {
			return errTooManyHooks
		}
		count++
		target := filepath.Join(copied, strings.TrimPrefix(name, hooksDir))
		switch entry.Type() {
		case fs.ModeDir:
			return os.MkdirAll(target, 0o755)
		case fs.ModeSymlink:
			link, err := project.Readlink(name)
			if err != nil {
				return err
			}
			return os.Symlink(link, target)
		}
		size, err := copyHook(project, name, target, room)
		room -= size
		return err
	})
}

func copyHook(project *os.Root, name, target string, room int64) (size int64, err error) {
	source, info, err := regular.Open(project, name)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	if info.Size() > room {
		return 0, errTooManyHooks
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644|info.Mode().Perm())
	if err != nil {
		return 0, err
	}
	size, err = io.Copy(file, io.LimitReader(source, info.Size()))
	return size, errors.Join(err, file.Close())
}
