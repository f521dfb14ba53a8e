package runner

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/corf-dev/corf/browser"
	"github.com/corf-dev/corf/internal/metrics"
	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/runtime/audit"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/session"
	"github.com/corf-dev/corf/sandbox"
)

// Browsed is the result of a browser action.
type Browsed struct {
	browser.Result
	// Target names the target on which the session's browser runs.
	Target string
	// Refusals says which connections of the browser's pages were refused since the last action, and why.
	Refusals []string
}

// Browse audits an action under the given description, and performs it in the session's browser.
func (r *Runner) Browse(ctx context.Context, place Place, action browser.Request, description string) (Browsed, error) {
	b, err := r.browsing(place)
	if err != nil {
		return Browsed{}, err
	}
	if err := r.record(b.commands.Place, audit.Event{Kind: audit.Browser, Subject: description}); err != nil {
		return Browsed{}, err
	}
	if err := b.allowSubresources(ctx, action.AllowHosts); err != nil {
		return Browsed{}, err
	}
	result, err := r.browser.Do(ctx, b, action)
	metrics.BrowserActions.Count(metrics.Outcome(err))
	return Browsed{result, b.commands.Target, b.takeRefusals()}, err
}

// MayHaveBrowsed is like [Runner.MayHaveActed], for the session's browser.
func (r *Runner) MayHaveBrowsed(place Place, stored time.Time) bool {
	b, err := r.browsing(place)
	return !stored.IsZero() && (err != nil || r.mayHaveHadSandbox(b.own, stored))
}

// Glance returns what a session's browser is showing, which is nothing if none runs.
func (r *Runner) Glance(ctx context.Context, key session.Key) (browser.View, error) {
	box := r.sandboxes.Peek(func(lease sandbox.Lease) bool { return lease.Session == string(key) && isBrowser(lease) })
	if box == nil {
		return browser.View{}, nil
	}
	return browser.Glance(ctx, box)
}

func isBrowser(lease sandbox.Lease) bool {
	_, ok := config.CommandTarget(lease.Target)
	return ok
}

// browserWorkspace holds the cookies of a session's browser.
func (r *Runner) browserWorkspace(key session.Key) sandbox.Workspace {
	return sandbox.NewPrivateWorkspace(filepath.Join(r.dir.Sandboxes(), "browsers"), string(key))
}

// browsing is one call's use of a session's browser. It implements [browser.Session].
type browsing struct {
	runner   *Runner
	own      site          // where the browser runs
	commands site          // where the session's commands run; to the browser, this is localhost
	lease    sandbox.Lease // of the browser's sandbox, once that has been acquired
}

func (r *Runner) browsing(place Place) (*browsing, error) {
	settings := r.config()
	agent, err := settings.Agent(place.Session.Agent())
	if err != nil {
		return nil, err
	}
	target, ok := settings.BrowsesOn(agent)
	if !ok {
		return nil, fmt.Errorf("%w in corf.yaml", config.ErrNoBrowser)
	}
	place.Target = target
	commands, err := r.resolve(place, principal.Sandbox)
	if err != nil {
		return nil, err
	}
	own := commands
	own.Target, own.workspace = config.BrowserTarget(target), r.browserWorkspace(place.Session)
	own.binding, own.customize = binding{}, nil
	return &browsing{runner: r, own: own, commands: commands}, nil
}

func (b *browsing) Acquire(ctx context.Context) (*sandbox.Sandbox, error) {
	if err := b.runner.dir.PrepareWorkspace(b.own.workspace.Dir); err != nil {
		return nil, err
	}
	return b.keepLease(b.runner.sandboxes.Acquire(ctx, b.own.claim()))
}

func (b *browsing) Find(ctx context.Context) (*sandbox.Sandbox, error) {
	return b.keepLease(b.runner.sandboxes.Find(ctx, b.own.claim()))
}

func (b *browsing) keepLease(box *sandbox.Sandbox, err error) (*sandbox.Sandbox, error) {
	if err == nil {
		b.lease = box.Lease()
	}
	return box, err
}

func (b *browsing) Open(ctx context.Context, path string) (io.ReadCloser, sandbox.FileInfo, error) {
	files, err := b.runner.Files(ctx, b.commands.Place)
	if err != nil {
		return nil, sandbox.FileInfo{}, err
	}
	defer files.Release() // a sandbox that was just used is the last to be removed for being idle
	return files.Open(ctx, path)
}

func (b *browsing) WriteFile(ctx context.Context, path string, mode fs.FileMode, content io.Reader, size int64) error {
	files, err := b.runner.Files(ctx, b.commands.Place)
	if err != nil {
		return err
	}
	defer files.Release()
	return files.WriteFile(ctx, path, mode, content, size)
}

// Downloads returns the directory for the files that are given no path.
func (b *browsing) Downloads() string { return b.runner.OwnPath(b.commands.Session, "downloads") }
