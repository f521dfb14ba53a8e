package project

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
)

// withHook returns a project with one hook, and a place for the copy.
func withHook(t *testing.T) (dir, hook, copied string) {
	dir = t.TempDir()
	hook = filepath.Join(dir, hooksDir, "lib", "check")
	testenv.Must(t, os.MkdirAll(filepath.Dir(hook), 0o755))
	testenv.Must(t, os.WriteFile(hook, []byte("exit 1"), 0o755))
	return dir, hook, filepath.Join(t.TempDir(), "hooks", "sandbox")
}

func TestCopiedHooksKeepTheirLinksAndStayExecutable(t *testing.T) {
	dir, _, copied := withHook(t)
	testenv.Must(t, os.Symlink("lib/check", filepath.Join(dir, hooksDir, "pre-commit")))
	_, err := CopyHooks(dir, copied)
	testenv.Must(t, err)

	link, err := os.Readlink(filepath.Join(copied, "pre-commit"))
	testenv.Must(t, err)
	testenv.Equal(t, link, "lib/check")
	info, err := os.Stat(filepath.Join(copied, link))
	testenv.Must(t, err)
	testenv.Equal(t, info.Size(), int64(len("exit 1")))
	testenv.Equal(t, info.Mode()&0o100, 0o100)
}

func TestPlantedHooksCannotFillTheStateDirectory(t *testing.T) {
	for want, plant := range map[string]func(hook string) error{
		"256 MiB":            func(hook string) error { return os.Truncate(hook, maxHooksSize+1) },
		"not a regular file": func(hook string) error { return syscall.Mkfifo(hook+".fifo", 0o644) },
		"10000 files": func(hook string) (err error) {
			for i := range maxHooks {
				err = errors.Join(err, os.Link(hook, hook+strconv.Itoa(i)))
			}
			return err
		},
	} {
		dir, hook, copied := withHook(t)
		testenv.Must(t, plant(hook))
		_, err := CopyHooks(dir, copied)
		testenv.Fails(t, err, filepath.Join(dir, hooksDir), want)
		_, err = os.Stat(copied)
		testenv.Equal(t, errors.Is(err, fs.ErrNotExist), true)
	}
}
