package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"syscall"

	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// Standalone describes a sandbox that has no workspace, so that its files live and die with it and any
// spare can serve any session. Its commands run as "user", in /home/user. The zero value has the back end's
// own image and limits, and no root.
type Standalone struct {
	// Root makes the root file system writable, and lets commands use sudo and run as any user.
	Root bool `json:"root,omitempty"`
	// Image, Runtime, Memory and CPUs replace the back end's, if they are set. A back end that has no runtimes must refuse one.
	Runtime string  `json:"runtime,omitempty"`
	Image   string  `json:"image,omitempty"`
	Memory  int64   `json:"memory,omitempty"`
	CPUs    float64 `json:"cpus,omitempty"`
}

type (
	// Path is a file's name in a standalone sandbox, as one of its users gives it.
	Path = wire.Path
	// Entry describes a file in a standalone sandbox.
	Entry = wire.Entry
	// Change is something that happened in a watched directory.
	Change = wire.Change
)

// ErrFull means that a target has as many standalone sandboxes as it may. None is ever removed to make room.
var ErrFull = errors.New("the target is full")

// ErrNoUser means that a standalone sandbox has no such user, or cannot act as that user.
var ErrNoUser = wire.ErrNoUser

// Signal sends a signal to a process in a standalone sandbox, and to all that it started.
func (p Process) Signal(ctx context.Context, signal syscall.Signal) error {
	return send(ctx, p.sandbox, wire.Signal, wire.SignalArgs{ID: p.id, Signal: int(signal)}, nil)
}

// SetPaused stops all processes of a standalone sandbox, or lets them go on. Their timeouts stand still meanwhile.
func (s *Sandbox) SetPaused(ctx context.Context, paused bool) error {
	_, err := call(ctx, s, wire.Pause, paused)
	return err
}

// KillAll ends all processes of a standalone sandbox.
func (s *Sandbox) KillAll(ctx context.Context) error {
	_, err := call(ctx, s, wire.KillAll, wire.None{})
	return err
}

// Describe passes a file's entry to receive or, if depth is not 0, that many levels of entries below a directory.
// Like the other methods that take a [Path], it needs a standalone sandbox.
func (s *Sandbox) Describe(ctx context.Context, path Path, depth int, receive func(Entry) error) error {
	opened, _, err := openWithRetry(ctx, s, wire.Describe, wire.DescribeArgs{Path: path, Depth: depth})
	if err != nil {
		return err
	}
	defer opened.Close()
	return decodeEach(opened, receive)
}

// Watch calls started once a directory is watched, and then passes its changes to receive until ctx ends.
func (s *Sandbox) Watch(ctx context.Context, dir Path, recursive bool, started func(), receive func(Change) error) error {
	opened, _, err := openWithRetry(ctx, s, wire.Watch, wire.WatchArgs{Path: dir, Recursive: recursive})
	if err != nil {
		return err
	}
	defer opened.Close()
	started()
	err = decodeEach(opened, receive)
	return cmp.Or(context.Cause(ctx), err)
}

// decodeEach passes the JSON values in a stream's output frames to receive. It bounds the size of each.
func decodeEach[T any](frames io.Reader, receive func(T) error) error {
	limited := &io.LimitedReader{R: wire.OutputReader(frames)}
	for decoder := json.NewDecoder(limited); ; {
		limited.N = wire.MaxFromGuest
		var value T
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := receive(value); err != nil {
			return err
		}
	}
}

// Put writes content of any length to a file, in place, and creates its directories. It returns the file's absolute path.
func (s *Sandbox) Put(ctx context.Context, path Path, metadata map[string]string, content io.Reader) (string, error) {
	opened, entry, err := openWithRetry(ctx, s, wire.Put, wire.PutArgs{Path: path, Metadata: metadata})
	if err != nil {
		return "", err
	}
	defer opened.Close()
	return entry.Path, upload(opened, content)
}

// upload sends content in output frames, and returns the guest's answer.
func upload(opened stream, content io.Reader) error {
	const frameSize = 256 << 10
	_, err := io.CopyBuffer(wire.OutputWriter(opened), struct{ io.Reader }{content}, make([]byte, frameSize))
	if err != nil {
		return err
	}
	if err := wire.Reply(opened, wire.None{}, nil); err != nil {
		return err
	}
	return wire.CopyOutput(io.Discard, opened)
}

// CreateDir creates a directory and those above it. If it exists, the error is fs.ErrExist.
func (s *Sandbox) CreateDir(ctx context.Context, path Path) (Entry, error) {
	return callOnce(ctx, s, wire.CreateDir, path)
}

// Move renames a file or a directory.
func (s *Sandbox) Move(ctx context.Context, from Path, to string) (Entry, error) {
	return callOnce(ctx, s, wire.Move, wire.MoveArgs{Path: from, To: to})
}

// RemoveAll removes a file, or a directory with all in it. It succeeds if there is none.
func (s *Sandbox) RemoveAll(ctx context.Context, path Path) error {
	_, err := call(ctx, s, wire.RemoveAll, path)
	return err
}

// PackChanges returns an archive of all files in which a standalone sandbox differs from its image.
// The sandbox's processes stand still until the archive has been read or closed.
func (s *Sandbox) PackChanges(ctx context.Context) (io.ReadCloser, error) {
	opened, _, err := openWithRetry(ctx, s, wire.PackChanges, wire.None{})
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{wire.OutputReader(opened), opened}, nil
}

// ApplyChanges gives a standalone sandbox the files in an archive from [Sandbox.PackChanges].
func (s *Sandbox) ApplyChanges(ctx context.Context, archive io.Reader) error {
	opened, _, err := openWithRetry(ctx, s, wire.ApplyChanges, wire.None{})
	if err != nil {
		return err
	}
	defer opened.Close()
	return upload(opened, archive)
}

// MeasureChanges returns the bytes of disk that a standalone sandbox takes beyond its image.
func (s *Sandbox) MeasureChanges(ctx context.Context) (int64, error) {
	return call(ctx, s, wire.MeasureChanges, wire.None{})
}
