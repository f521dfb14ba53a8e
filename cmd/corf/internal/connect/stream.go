package connect

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"syscall"

	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/gateway/api"
)

// Streams holds the input and output of a call. Every field is optional.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Asker prompts for the approvals that the call needs.
	Asker *Asker
	// During runs concurrently with the call. Its context ends when the call does.
	During func(context.Context, *api.Client)

	wanted chan struct{} // one value for each chunk of input that the gateway has asked for
	buf    []byte
}

// Stream makes one call on a connection of its own. Ending ctx ends the call in the gateway too.
func (g Gateway) Stream(ctx context.Context, s Streams, method string, params, result any) error {
	s.wanted = make(chan struct{}, 64)
	options := api.DialOptions{Caps: []string{api.CapQuiet}, OnData: s.receive}
	if s.Asker != nil {
		options.Caps, options.OnEvent = append(options.Caps, api.CapApprovals), s.Asker.Observe
	}
	client, err := g.Connect(ctx, options)
	if err != nil {
		return err
	}
	defer client.Close()
	if s.Asker != nil {
		defer Go(ctx, client, s.Asker.Serve)()
	}
	if s.During != nil {
		defer Go(ctx, client, s.During)()
	}
	if s.Stdin != nil {
		go s.send(client) // not waited for, since a read of Stdin cannot be interrupted
	}
	return client.Call(ctx, method, params, result)
}

// ShowProgress is a DialOptions.OnData that prints progress lines, and drops other data.
func ShowProgress(kind byte, data io.Reader) error { return new(Streams).receive(kind, data) }

// Go runs work in a goroutine. Calling stop cancels its context, and waits for it to return.
func Go(ctx context.Context, client *api.Client, work func(context.Context, *api.Client)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		work(ctx, client)
	}()
	return func() {
		cancel()
		<-done
	}
}

// send sends a chunk of Stdin each time the gateway asks for one. An empty chunk marks the end.
func (s *Streams) send(client *api.Client) {
	for buf := make([]byte, 256<<10); ; {
		select {
		case <-s.wanted:
		case <-client.Ended():
			return
		}
		n, err := io.ReadAtLeast(s.Stdin, buf, 1)
		// nohup leaves standard input open for writing only, and a copy that fails closes its file.
		if _, isFile := errors.AsType[*fs.PathError](err); isFile && !errors.Is(err, syscall.EBADF) && !errors.Is(err, fs.ErrClosed) {
			terminal.Notice("the input was cut short: %v", err)
		}
		if client.SendData(api.DataStdin, buf[:n]) != nil || n == 0 {
			return
		}
	}
}

func (s *Streams) receive(kind byte, data io.Reader) error {
	switch kind {
	case api.DataStdin:
		select {
		case s.wanted <- struct{}{}:
		default:
		}
	case api.DataStdout:
		return s.copy(s.Stdout, data)
	case api.DataStderr:
		return s.copy(s.Stderr, data)
	case api.DataProgress:
		line, _ := io.ReadAll(data)
		terminal.Progress(string(line))
	}
	return nil
}

func (s *Streams) copy(to io.Writer, data io.Reader) error {
	if to == nil {
		return nil
	} else if s.buf == nil {
		s.buf = make([]byte, 128<<10)
	}
	// The wrapper hides os.File's ReadFrom, which would ignore s.buf and allocate a buffer for each frame.
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, data, s.buf)
	return err
}
