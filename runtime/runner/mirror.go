package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/runtime/audit"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/internal/mirror"
	"github.com/corf-dev/corf/runtime/session"
	"github.com/corf-dev/corf/sandbox"
)

// copyBackTimeout keeps a target that has stopped answering from delaying a reply for long.
const copyBackTimeout = 20 * time.Second

// ownDir is where a session that works in a user's project has the agent's own files, of which none may land in the project.
const ownDir = "~/agent"

// OwnPath returns the path of one of the agent's own files in a session's sandbox, such as a note or an attachment.
func (r *Runner) OwnPath(key session.Key, name string) string {
	if r.ProjectOf(key) == "" {
		return name
	}
	return ownDir + "/" + name
}

// leaseBinding returns the binding under which a sandbox works.
func (r *Runner) leaseBinding(lease sandbox.Lease) binding {
	return r.bindingOn(session.Key(lease.Session), lease.Target, r.config().Targets[lease.Target])
}

// mirrors reports whether a sandbox may have copies of the agent's own files. A fork of the agent's workspace has its own.
func (r *Runner) mirrors(box *sandbox.Sandbox) bool {
	notes, b := r.config().Targets[box.Lease().Target].Notes, r.leaseBinding(box.Lease())
	return (b.Project != "" || b.Fork == "" && box.Places().RemoteWorkspace) && (notes == nil || *notes)
}

// markUsed notes that a sandbox may change its copies of the agent's own files.
func (r *Runner) markUsed(box *sandbox.Sandbox) {
	if r.mirrors(box) {
		r.memos.of(box.Lease()).used.Store(true)
	}
}

// markAdopted is markUsed for the sandboxes that an earlier gateway left, whose changes it may not have copied back.
func (r *Runner) markAdopted() {
	for _, lease := range r.sandboxes.List() {
		if r.leaseBinding(lease).Project != "" || slices.Contains(mirror.Targets(r.dir.Path("mirrors"), lease.Workspace), lease.Target) {
			r.memos.of(lease).used.Store(true)
		}
	}
}

func (r *Runner) mirrorPair(box *sandbox.Sandbox) mirror.Pair {
	lease, settings := box.Lease(), r.config()
	isDefault := lease.Target == settings.Agents[session.Key(lease.Session).Agent()].Target
	pair := mirror.Pair{
		Records: r.dir.Path("mirrors"), Workspace: lease.Workspace, Remote: box, Target: lease.Target, LastSync: &r.memos.of(lease).lastSync,
		OnlyIfMirrored: !isDefault && settings.Targets[lease.Target].Notes == nil,
	}
	if r.leaseBinding(lease).Project != "" {
		pair.Workspace, pair.Remote = settings.WorkspaceOf(session.Key(lease.Session)).Dir, mirror.Below(box, box.Places().Notes)
		if !box.Places().RemoteWorkspace { // so the notes stay on this machine
			pair.Target, pair.OnlyIfMirrored = pair.Target+" "+ownDir, false
		}
	}
	return pair
}

// NoteHolders returns the targets, other than its default, that get an agent's own files only because
// they have them already. If an older gateway has not recorded which one has them, it returns all that may.
func NoteHolders(dir state.Dir, settings *config.Config, agent config.Agent) (holders []string) {
	mirrored := mirror.Targets(dir.Path("mirrors"), agent.Workspace)
	for name, target := range settings.Targets {
		mayHave := slices.Contains(mirrored, "") && (target.Kind == "kubernetes" || !target.Isolated())
		if name != agent.Target && target.Notes == nil && (mayHave || slices.Contains(mirrored, name)) {
			holders = append(holders, name)
		}
	}
	slices.Sort(holders)
	return holders
}

// copyIn brings the agent's own files up to date in a remote workspace. Commands run even if that fails.
func (r *Runner) copyIn(ctx context.Context, s site, box *sandbox.Sandbox) {
	if !r.mirrors(box) {
		return
	}
	r.markUsed(box)
	changes, err := r.mirror.Refresh(ctx, r.mirrorPair(box))
	r.reportCopies(s.Place, changes, err)
}

// CopyBack fetches the bootstrap and memory files that a session has changed in remote workspaces.
func (r *Runner) CopyBack(ctx context.Context, key session.Key) {
	for _, lease := range r.sandboxes.List() {
		if lease.Session != string(key) || !r.memos.of(lease).used.Swap(false) {
			continue
		}
		changes, err := r.copyBack(ctx, lease)
		if err != nil && !errors.Is(err, sandbox.ErrGone) {
			r.memos.of(lease).used.Store(true)
		}
		r.reportCopies(placeOf(lease), changes, err)
	}
}

func (r *Runner) copyBack(ctx context.Context, lease sandbox.Lease) ([]mirror.Change, error) {
	if errors.Is(context.Cause(ctx), state.ErrStopping) {
		return nil, nil // the next gateway goes on with the turn, and copies at its end
	}
	// A turn that was aborted may have written notes too.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), copyBackTimeout)
	defer cancel()
	box, err := r.sandboxes.Find(ctx, sandbox.Claim{Session: lease.Session, Target: lease.Target})
	if err != nil {
		return nil, err
	}
	defer box.Release()
	if !r.mirrors(box) {
		return nil, nil
	}
	return r.mirror.Sync(ctx, r.mirrorPair(box))
}

// reportCopies audits what was copied back, and warns of conflicts and failures.
func (r *Runner) reportCopies(place Place, changes []mirror.Change, err error) {
	warn := func(line string) {
		slog.Warn("the agent's own files are out of step", "session", place.Session, "target", place.Target, "error", line)
		if place.Progress != nil {
			place.Progress(line)
		}
	}
	for _, change := range changes {
		event := audit.Event{Kind: audit.Write, Subject: change.Path, Outcome: "copied back", By: "gateway"}
		if change.MovedTo != "" {
			event.Outcome, event.Detail = "removed", "kept as "+change.MovedTo
		} else if change.ConflictOf != "" {
			event.Detail = fmt.Sprintf("%q was changed on both sides: the target's version is kept as %q", change.ConflictOf, change.Path)
			warn(event.Detail)
		}
		r.recordPast(place, event)
	}
	if err != nil {
		warn("Not all of the agent's own files could be copied: " + err.Error())
	}
}
