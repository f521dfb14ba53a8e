package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/corf-dev/corf/internal/backoff"
	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// stream carries one operation. Its reads and writes fail once the operation's context has ended.
type stream struct {
	net.Conn
	stop func() bool
}

func (s stream) Close() error {
	s.stop()
	return s.Conn.Close()
}

// open sends op once, and leaves the stream open for the data that follows the reply.
func open[In, Out any](ctx context.Context, s *Sandbox, op wire.Op[In, Out], in In, body io.Reader) (_ stream, out Out, err error) {
	mux, err := s.connect(ctx)
	if err != nil {
		return stream{}, out, err
	}
	conn, err := mux.Open()
	if err != nil {
		return stream{}, out, err
	}
	// An upload has no deadline, since it may be large. The connection's keep-alive ends it if the guest hangs.
	if body == nil {
		_ = conn.SetDeadline(time.Now().Add(answerTimeout))
	}
	opened := stream{conn, context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })}
	out, err = op.Call(conn, in, body)
	_ = conn.SetDeadline(time.Time{})
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if errors.Is(err, yamux.ErrTimeout) {
		err = s.unresponsive()
	}
	if err != nil {
		opened.Close()
	}
	return opened, out, err
}

// send performs an operation without retrying it, since its body cannot be read twice.
func send[In any](ctx context.Context, s *Sandbox, op wire.Op[In, wire.None], in In, body io.Reader) error {
	opened, _, err := open(ctx, s, op, in, body)
	if err == nil {
		opened.Close()
	}
	return s.explain(ctx, err)
}

// explain returns the reason why a transfer failed with err. The keep-alive closes
// the connection to a guest that hangs, and the stream's own error does not say why.
func (s *Sandbox) explain(ctx context.Context, err error) error {
	if isBrokenStream(ctx, err) && errors.Is(s.Ping(ctx), ErrUnresponsive) {
		return s.unresponsive()
	}
	return err
}

// openWithRetry is like open, for an operation that is safe to repeat.
func openWithRetry[In, Out any](ctx context.Context, s *Sandbox, op wire.Op[In, Out], in In) (opened stream, out Out, err error) {
	err = retry(ctx, func() error {
		opened, out, err = open(ctx, s, op, in, nil)
		return err
	})
	return opened, out, err
}

// call performs an operation that is safe to repeat and ends with its reply.
func call[In, Out any](ctx context.Context, s *Sandbox, op wire.Op[In, Out], in In) (Out, error) {
	opened, out, err := openWithRetry(ctx, s, op, in)
	if err == nil {
		opened.Close()
	}
	return out, err
}

// callOnce is like call, for an operation that would fail if it were repeated.
func callOnce[In, Out any](ctx context.Context, s *Sandbox, op wire.Op[In, Out], in In) (Out, error) {
	opened, out, err := open(ctx, s, op, in, nil)
	if err == nil {
		opened.Close()
	}
	return out, err
}

const maxRetries = 2

var retryDelay = backoff.Policy{Min: 80 * time.Millisecond, Max: time.Second}

// retry calls attempt again, a few times, if it fails because its stream broke.
func retry(ctx context.Context, attempt func() error) error {
	for retries := 0; ; retries++ {
		err := attempt()
		if retries == maxRetries || !isBrokenStream(ctx, err) {
			return err
		}
		if err := backoff.Sleep(ctx, retryDelay.Delay(retries)); err != nil {
			return err
		}
	}
}

// isBrokenStream reports whether err is a failure that a new stream may not have.
func isBrokenStream(ctx context.Context, err error) bool {
	_, answered := errors.AsType[*wire.Error](err)
	final := answered || errors.Is(err, ErrGone) || errors.Is(err, errClosed) || errors.Is(err, ErrUnresponsive)
	return err != nil && !final && ctx.Err() == nil
}

func (s *Sandbox) guestHas(capability string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.welcome.Capabilities, capability)
}

// tooOld returns the error for a guest that lacks a capability.
func (s *Sandbox) tooOld(capability string) error {
	return fmt.Errorf("this sandbox is from an older Corf, which lacks %q: replace it with `corf sandbox rm %s`", capability, s.Lease().Name)
}
