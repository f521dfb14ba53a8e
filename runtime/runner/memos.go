package runner

import (
	"os"
	"sync"
	"sync/atomic"

	"github.com/corf-dev/corf/runtime/internal/mirror"
	"github.com/corf-dev/corf/sandbox"
)

// memo is what the runner remembers about a sandbox, for as long as the sandbox lives.
type memo struct {
	// These are for a sandbox with a remote workspace.
	lastSync mirror.LastSync // the agent's files that were copied in
	used     atomic.Bool     // whether it may have changed those files since they were last copied back
	skills   sync.Map        // maps the directory of each skill that was copied in to the skill set's stamp at the time

	// This is for a project's sandbox.
	ignore atomic.Value // the string that was written as git's global ignore file

	// This is for a browser's sandbox.
	sites browserSites
}

// memos maps the names of sandboxes to their memos.
type memos struct{ byName sync.Map }

func (m *memos) of(lease sandbox.Lease) *memo {
	found, _ := m.byName.LoadOrStore(lease.Name, &memo{})
	return found.(*memo)
}

// forgetSandbox is called by the manager when a sandbox is gone.
func (r *Runner) forgetSandbox(lease sandbox.Lease) {
	r.memos.byName.Delete(lease.Name)
	r.reportGone(lease)
	_ = os.RemoveAll(r.hooksCopy(lease.Name)) // a few small files
}
