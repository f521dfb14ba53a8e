// Package bwrap isolates sandboxes in Linux namespaces with bubblewrap, and needs no daemon.
//
// A sandbox sees the machine's /usr and a minimal /etc, but no home, /run or
// network. It has a seccomp filter, and may have [Limits].
package bwrap

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/corf-dev/corf/internal/unixsock"
	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/internal/deadline"
	"github.com/corf-dev/corf/sandbox/internal/owner"
	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// Backend is a [sandbox.Backend].
type Backend struct {
	dir     string
	browser bool
	limits  Limits
	works   atomic.Bool // Check has passed. It takes as long as starting a sandbox, so it is not repeated
}

// New returns a back end that keeps its files under dir.
func New(dir string) *Backend {
	return &Backend{dir: dir}
}

// path names a file of one sandbox. The sandbox sees only home, tmp and the files for /etc.
func (b *Backend) path(name string, file ...string) string {
	return filepath.Join(b.dir, "bwrap", name, filepath.Join(file...))
}

// List implements [sandbox.Backend]. The directory is the installation's own.
func (b *Backend) List(context.Context, string) ([]string, error) {
	entries, err := os.ReadDir(b.path(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// Dial implements [sandbox.Backend].
func (b *Backend) Dial(ctx context.Context, name string) (io.ReadWriteCloser, error) {
	conn, err := wire.DialLocal(ctx, b.path(name, "socket"))
	if unixsock.IsAbsent(err) {
		if log, _ := os.ReadFile(b.path(name, "log")); len(log) > 0 {
			return nil, fmt.Errorf("%w: %.500s", sandbox.ErrGone, strings.TrimSpace(string(log)))
		}
		return nil, sandbox.ErrGone
	}
	return conn, err
}

// Remove implements [sandbox.Backend].
func (b *Backend) Remove(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, deadline.Answer)
	defer cancel()
	// Kill only while the guest listens. After that, its stored pid may be another process's.
	for killed := false; b.listens(ctx, name); time.Sleep(5 * time.Millisecond) {
		if pid := b.guestPID(name); pid > 1 && !killed {
			if err := syscall.Kill(pid, syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
				return err
			}
			killed = true
		}
	}
	if ctx.Err() != nil {
		return fmt.Errorf("sandbox %s has not ended (%w): its process %d may be stuck on a disk or a network mount", name, context.Cause(ctx), b.guestPID(name))
	}
	if err := b.removeCgroups(ctx, name); err != nil {
		return err
	}
	return owner.RemoveTree(b.path(name))
}

func (b *Backend) listens(ctx context.Context, name string) bool {
	conn, err := unixsock.Dial(ctx, b.path(name, "socket"))
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// guestPID returns the process that is the namespace's PID 1, or 0 until bubblewrap has started it. When it ends, the kernel ends all the others.
func (b *Backend) guestPID(name string) int {
	var info struct {
		PID int `json:"child-pid"`
	}
	stored, _ := os.ReadFile(b.path(name, "info"))
	_ = json.Unmarshal(stored, &info)
	return info.PID
}
