// Package browser lets a model read pages as text and act on them by number.
//
// Chromium and Playwright run in a sandbox of their own, as `corf-guest browser`.
// A [Client] starts that program, passes it calls, moves files to and from the
// session's workspace, and ends it when it hangs. It does not trust what that program sends.
package browser

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/corf-dev/corf/internal/keylock"
	"github.com/corf-dev/corf/sandbox"
)

// Session connects one call of the browser to the session that makes it.
type Session interface {
	// Acquire returns the browser's sandbox, made if need be. No command may run
	// in it, and its workspace, which keeps the cookies, must be its alone.
	Acquire(ctx context.Context) (*sandbox.Sandbox, error)
	// Find is like Acquire, but fails with [sandbox.ErrGone] if there is none.
	Find(ctx context.Context) (*sandbox.Sandbox, error)

	// Authorize waits for consent to navigate to "host:port". An error is a refusal.
	Authorize(ctx context.Context, address string) error

	// Open and WriteFile reach the files that the session's commands see. Downloads go
	// to the directory that a method Downloads() string returns, if there is one, and else to "downloads".
	Open(ctx context.Context, path string) (io.ReadCloser, sandbox.FileInfo, error)
	WriteFile(ctx context.Context, path string, mode fs.FileMode, content io.Reader, size int64) error
}

// Result is the output of an action. An action that fails may have text too.
type Result struct {
	Text string
	// Picture is a screenshot, in PNG or JPEG, unless that is too large for a model.
	Picture []byte
}

// Client drives the browsers of any number of sessions, each one call at a time.
// A browser outlives its client, and the next goes on with it.
type Client struct {
	// Idle says how long a browser that starts now keeps running unused. Without it, that is 15 minutes.
	Idle func() time.Duration

	calls keylock.Map[string] // by sandbox
}

var errNotRunning = errors.New("the browser is not running, or has stopped for being idle: open a page first")

// Do performs a request. Only opening a page starts a browser.
func (c *Client) Do(ctx context.Context, session Session, request Request) (Result, error) {
	request, err := check(request)
	if err != nil {
		return Result{}, err
	}
	result, err := c.do(ctx, session, request)
	if errors.Is(err, errNotRunning) && actions[request.Action].answersStopped {
		return Result{Text: "The browser is not running.\n"}, nil
	}
	return result, err
}

func (c *Client) do(ctx context.Context, session Session, request Request) (Result, error) {
	reach := session.Find
	if actions[request.Action].starts {
		reach = session.Acquire
	}
	box, err := reach(ctx)
	if errors.Is(err, sandbox.ErrGone) {
		return Result{}, errNotRunning
	} else if err != nil {
		return Result{}, err
	}
	defer box.Release()
	d := driver{box: box, session: session, idle: defaultIdle}
	if c.Idle != nil {
		d.idle = c.Idle()
	}
	if request.Action == "stop" {
		// stop does not take the lock, so that it can end a call that is under way.
		return confirm("The browser has stopped. Its cookies and local storage are kept.\n", d.stop(ctx))
	}
	unlock, err := c.calls.Lock(ctx, box.Lease().Name)
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	if request.Action == "reset" {
		return confirm("The browser has stopped, and its cookies and local storage are gone.\n", d.reset(ctx))
	}

	request.Paths, err = d.copyUploads(ctx, request.Paths)
	if err != nil {
		return Result{}, err
	}
	reply, err := d.call(ctx, request)
	if err != nil {
		return Result{}, err
	}
	result, err := d.saveFiles(ctx, request, reply.Files)
	result.Text += reply.Text
	if reply.Error != "" {
		err = errors.Join(errors.New(reply.Error), err)
	}
	return result, err
}

// confirm returns text only if the action that it reports has worked.
func confirm(text string, err error) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	return Result{Text: text}, nil
}
