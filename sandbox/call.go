package sandbox

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// stream is one operation's stream, which breaks when its context ends.
type stream struct {
	net.Conn
	stop func() bool
}

func (s stream) Close() error {
	s.stop()
	return s.Conn.Close()
}

// open makes one attempt at op, and leaves the stream open for what follows the reply.
func open[In, Out any](ctx context.Context, s *Sandbox, op wire.Op[In, Out], in In, body io.Reader) (_ stream, out Out, err error) {
	mux, err := s.connect(ctx)
	if err != nil {
		return stream{}, out, err
	}
	conn, err := mux.Open()
	if err != nil {
		return stream{}, out, err
	}
	if body == nil {
		_ = conn.SetDeadline(time.Now().Add(answerTimeout))
	}
	opened := stream{conn, context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })}
	out, err = op.Call(conn, in, body)
	_ = conn.SetDeadline(time.Time{})
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		opened.Close()
	}
	return opened, out, err
}

// send makes one attempt at op, since a body cannot be sent twice.
func send[In any](ctx context.Context, s *Sandbox, op wire.Op[In, wire.None], in In, body io.Reader) error {
	opened, _, err := open(ctx, s, op, in, body)
	if err == nil {
		opened.Close()
	}
	return err
}

// reopen is open for an operation that is safe to repeat.
func reopen[In, Out any](ctx context.Context, s *Sandbox, op wire.Op[In, Out], in In) (opened stream, out Out, err error) {
	err = retry(ctx, func() error {
		opened, out, err = open(ctx, s, op, in, nil)
		return err
	})
	return opened, out, err
}

// call performs an operation that is safe to repeat and ends with its reply.
func call[In, Out any](ctx context.Context, s *Sandbox, op wire.Op[In, Out], in In) (Out, error) {
	opened, out, err := reopen(ctx, s, op, in)
	if err == nil {
		opened.Close()
	}
	return out, err
}

// retry repeats attempt while it fails in a way that a new stream may mend.
func retry(ctx context.Context, attempt func() error) error {
	for n := 1; ; n++ {
		err := attempt()
		if n == attempts || !isBreak(ctx, err) {
			return err
		}
		time.Sleep(time.Duration(n*n) * 50 * time.Millisecond)
	}
}

func isBreak(ctx context.Context, err error) bool {
	_, answered := errors.AsType[*wire.Error](err)
	final := answered || errors.Is(err, ErrGone) || errors.Is(err, errClosed) || errors.Is(err, yamux.ErrTimeout)
	return err != nil && !final && ctx.Err() == nil
}
