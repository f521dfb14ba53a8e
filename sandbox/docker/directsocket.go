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
	"github.com/corf-dev/corf/sandbox/internal/guestcmd"
	"github.com/corf-dev/corf/sandbox/internal/wire"
)

const (
	directSocketMount = "/.corf-socket"
	// directSocketTimeout is how long a new guest gets to make the socket.
	directSocketTimeout = 5 * time.Second
)

// A directSocket leads to a guest on this kernel without going through the engine, whose daemons
// would copy every byte twice. Its value is a private directory. The guest makes the socket in a mounted
// subdirectory, and the gateway moves it out before any command runs, so that no command can replace it.
type directSocket string

// directSockets returns the directory that holds all of them. It cannot be renamed, since running sandboxes have it mounted.
func (b *Backend) directSockets() string { return filepath.Join(b.options.Dir, "shortcuts") }

func (b *Backend) directSocket(name string) directSocket {
	return directSocket(filepath.Join(b.directSockets(), name))
}

func (s directSocket) path() string    { return filepath.Join(string(s), guestcmd.DirectSocket) }
func (s directSocket) mounted() string { return filepath.Join(string(s), "mounted") }

// mount makes the subdirectory, in which any user can write.
func (s directSocket) mount() (mount.Mount, error) {
	err := errors.Join(os.MkdirAll(s.mounted(), 0o700), os.Chmod(s.mounted(), 0o777))
	return mount.Mount{Type: mount.TypeBind, Source: s.mounted(), Target: directSocketMount}, err
}

// moveOut moves the socket out of the mounted directory, if it works. It does not work through a virtual machine or gVisor.
func (s directSocket) moveOut(ctx context.Context) error {
	for giveUp := time.Now().Add(directSocketTimeout); time.Now().Before(giveUp) && ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
		if _, err := os.Lstat(filepath.Join(s.mounted(), guestcmd.DirectTried)); err == nil {
			break
		}
	}
	offered := filepath.Join(s.mounted(), guestcmd.DirectSocket)
	if conn, err := unixsock.Dial(ctx, offered); err == nil {
		conn.Close()
		_ = os.Rename(offered, s.path())
	}
	// The container keeps the removed directory, in which nothing can be made. The engine still wants one at that path.
	return errors.Join(os.RemoveAll(s.mounted()), os.Mkdir(s.mounted(), 0o500))
}

// dial fails with fs.ErrNotExist if the sandbox has no direct socket.
func (s directSocket) dial(ctx context.Context) (io.ReadWriteCloser, error) {
	conn, err := wire.DialLocal(ctx, s.path())
	if unixsock.IsAbsent(err) && !errors.Is(err, fs.ErrNotExist) {
		return nil, sandbox.ErrGone
	}
	return conn, err
}
