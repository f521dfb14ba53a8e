package sandbox_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"sync/atomic"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/boxes"
	"github.com/corf-dev/corf/sandbox"
)

// silenced is a back end whose guest can be made to hang.
type silenced struct {
	sandbox.Backend
	stream atomic.Pointer[io.ReadWriteCloser]
}

// Dial connects only once, and then never answers.
func (b *silenced) Dial(ctx context.Context, name string) (io.ReadWriteCloser, error) {
	if b.stream.Load() != nil {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	stream, err := b.Backend.Dial(ctx, name)
	b.stream.Store(&stream)
	return stream, err
}

// Read closes the guest's stream, as the keep-alive does after a long silence, and then gives endless content.
func (b *silenced) Read(p []byte) (int, error) {
	(*b.stream.Load()).Close()
	return len(p), nil
}

func TestUploadToAGuestThatHangsNamesTheCause(t *testing.T) {
	t.Parallel()
	for name, upload := range map[string]func(*sandbox.Sandbox, io.Reader) error{
		"file": func(box *sandbox.Sandbox, r io.Reader) error { return box.WriteFile(t.Context(), "file", 0, r, 8<<20) },
		"tree": func(box *sandbox.Sandbox, r io.Reader) error { return box.Unpack(t.Context(), "tree", r) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := boxes.Dir(t)
			backend := &silenced{Backend: boxes.Bwrap(t, dir)}
			err := upload(boxes.New(t, dir, backend), backend)
			testenv.Fails(t, err, "does not answer", "corf sandbox rm")
			testenv.Equal(t, errors.Is(err, sandbox.ErrUnresponsive), true)
		})
	}
}

// unplugged is a back end whose engine's socket goes missing after the first dial.
type unplugged struct {
	sandbox.Backend
	stream io.Closer
}

func (b *unplugged) Dial(ctx context.Context, name string) (io.ReadWriteCloser, error) {
	if b.stream != nil {
		return net.Dial("unix", "no-engine.sock")
	}
	stream, err := b.Backend.Dial(ctx, name)
	b.stream = stream
	return stream, err
}

func TestMissingEngineIsNotTakenForAnUnknownCommand(t *testing.T) {
	t.Parallel()
	dir := boxes.Dir(t)
	backend := &unplugged{Backend: boxes.Bwrap(t, dir)}
	box := boxes.New(t, dir, backend)
	process, err := box.Start(t.Context(), sandbox.Command{ID: "known", Argv: sandbox.Bash("true")})
	testenv.Must(t, err)
	backend.stream.Close()
	_, err = process.Status(t.Context())
	testenv.Fails(t, err, "no-engine.sock")
	testenv.Equal(t, errors.Is(err, fs.ErrNotExist), false)
}
