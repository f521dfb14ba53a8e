package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/corf-dev/corf/internal/state"
)

// A command can put its own .git in a project, and each new sandbox gets a copy of the hooks in the state directory.
const (
	maxHooks     = 10_000
	maxHooksSize = 256 << 20
)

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
	const hooks = ".git/hooks"
	if root.Mkdir(hooks, 0o755) == nil { // or the engine would make it, as root
		uid, gid := state.Owner(root)
		_ = root.Lchown(hooks, uid, gid)
	}
	if info, err := root.Lstat(hooks); err != nil || !info.IsDir() {
		return "", err // a link leads to files of the project's, which stay writable
	}
	source, _ := fs.Sub(root.FS(), hooks)
	if err := checkHooksSize(source); err != nil {
		return "", fmt.Errorf("cannot copy %s: %w", filepath.Join(dir, hooks), err)
	}
	if err := os.CopyFS(copied, source); err != nil {
		return "", errors.Join(fmt.Errorf("cannot read the project's git hooks: %w", err), os.RemoveAll(copied))
	}
	return copied, nil
}

func checkHooksSize(hooks fs.FS) error {
	var count, size int64
	return fs.WalkDir(hooks, ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if count > maxHooks || info.Size() > maxHooksSize-size {
			return fmt.Errorf("it holds over %d files or %d MiB: move what is not a hook out of it", maxHooks, maxHooksSize>>20)
		}
		count, size = count+1, size+info.Size()
		return nil
	})
}
