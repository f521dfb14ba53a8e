package docker

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/docker/docker/api/types/mount"

	"github.com/corf-dev/corf/internal/unixsock"
	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/internal/wire"
)

const (
	hatchPath    = "/.corf-hatch"
	hatchTimeout = 5 * time.Second
)

// A shortcut is the directory of a socket that leads to a guest on this kernel, past the engine,
// whose daemons would copy every byte twice. The guest makes the socket in a mounted
// directory, the hatch. Both are taken away before any command runs, so none can replace it.
type shortcut string

func (b *Backend) shortcuts() string { return filepath.Join(b.options.Dir, "shortcuts") }

func (b *Backend) shortcut(name string) shortcut {
	return shortcut(filepath.Join(b.shortcuts(), name))
}

func (s shortcut) socket() string { return filepath.Join(string(s), wire.HatchSocket) }
func (s shortcut) hatch() string  { return filepath.Join(string(s), "hatch") }

// open makes a hatch that any user can write in, inside a directory that is private.
func (s shortcut) open() (mount.Mount, error) {
	err := errors.Join(os.MkdirAll(s.hatch(), 0o700), os.Chmod(s.hatch(), 0o777))
	return mount.Mount{Type: mount.TypeBind, Source: s.hatch(), Target: hatchPath}, err
}

// take moves the socket out, if it works: through a virtual machine or gVisor it does not.
func (s shortcut) take(ctx context.Context) error {
	for deadline := time.Now().Add(hatchTimeout); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
		if _, err := os.Lstat(filepath.Join(s.hatch(), wire.HatchReady)); err == nil {
			break
		}
	}
	offered := filepath.Join(s.hatch(), wire.HatchSocket)
	if conn, err := unixsock.Dial(ctx, offered); err == nil {
		conn.Close()
		_ = os.Rename(offered, s.socket())
	}
	// Nothing can be made in a directory that was removed. The engine still wants one at that path.
	return errors.Join(os.RemoveAll(s.hatch()), os.Mkdir(s.hatch(), 0o500))
}

// dial fails with fs.ErrNotExist if the sandbox has no shortcut.
func (s shortcut) dial(ctx context.Context) (io.ReadWriteCloser, error) {
	conn, err := wire.DialLocal(ctx, s.socket())
	if unixsock.IsAbsent(err) && !errors.Is(err, fs.ErrNotExist) {
		return nil, sandbox.ErrGone
	}
	return conn, err
}
