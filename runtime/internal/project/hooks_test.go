package project

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"testing/fstest"

	"github.com/corf-dev/corf/internal/testenv"
)

func TestSparseHookCannotFillTheStateDirectory(t *testing.T) {
	dir, copied := t.TempDir(), filepath.Join(t.TempDir(), "hooks")
	hook := filepath.Join(dir, ".git", "hooks", "pre-commit")
	testenv.Must(t, os.MkdirAll(filepath.Dir(hook), 0o755))
	testenv.Must(t, os.WriteFile(hook, nil, 0o755))
	testenv.Must(t, os.Truncate(hook, maxHooksSize+1))

	_, err := CopyHooks(dir, copied)
	testenv.Fails(t, err, filepath.Dir(hook), "256 MiB")
	_, err = os.Stat(copied)
	testenv.Equal(t, errors.Is(err, fs.ErrNotExist), true)
}

func TestHooksAreBoundedInNumber(t *testing.T) {
	hooks := fstest.MapFS{}
	for i := range maxHooks {
		hooks[strconv.Itoa(i)] = &fstest.MapFile{}
	}
	testenv.Must(t, checkHooksSize(hooks))
	hooks["more"] = &fstest.MapFile{}
	testenv.Fails(t, checkHooksSize(hooks), "10000 files")
}
