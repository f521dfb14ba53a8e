package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/corf-dev/corf/internal/paths"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/session"
	"github.com/corf-dev/corf/sandbox"
)

// Sandboxes returns the leases of all sandboxes, oldest first.
func (r *Runner) Sandboxes() []sandbox.Lease { return r.sandboxes.List() }

// Usage is like [sandbox.Manager.Usage].
func (r *Runner) Usage(ctx context.Context) map[sandbox.Lease]sandbox.Usage {
	return r.sandboxes.Usage(ctx)
}

// Check is like [sandbox.Manager.Check].
func (r *Runner) Check(ctx context.Context) []sandbox.Fault { return r.sandboxes.Check(ctx) }

// RemoveSandbox is like [sandbox.Manager.Remove].
func (r *Runner) RemoveSandbox(ctx context.Context, name string) error {
	return r.sandboxes.Remove(ctx, name)
}

// RemoveAllSandboxes is like [sandbox.Manager.RemoveAll].
func (r *Runner) RemoveAllSandboxes(ctx context.Context) error { return r.sandboxes.RemoveAll(ctx) }

// RemoveSession removes all that a session has to itself: its sandboxes, its browser's cookies, its steps, and any private workspace or fork.
func (r *Runner) RemoveSession(ctx context.Context, key session.Key) error {
	for _, lease := range r.sandboxes.List() {
		if lease.Session != string(key) {
			continue
		}
		if err := r.sandboxes.Remove(ctx, lease.Name); err != nil {
			return err
		}
	}
	settings := r.config()
	agent := settings.Agents[key.Agent()]
	browsesOn, _ := settings.BrowsesOn(agent)
	if err := r.sandboxes.RemoveWorkspace(ctx, r.browserWorkspace(key), config.BrowserTarget(browsesOn)); err != nil {
		return fmt.Errorf("removing the browser's cookies: %w", err)
	}
	if err := r.forgetHistory(ctx, key); err != nil {
		return err
	}
	if workspace := r.WorkspaceOf(key); workspace.Owner == string(key) {
		if err := r.RemoveWorkspace(ctx, workspace); err != nil {
			return err
		}
	}
	return r.bind(key, binding{})
}

// RemoveWorkspace removes a private workspace, and the sandboxes that use it.
func (r *Runner) RemoveWorkspace(ctx context.Context, workspace sandbox.Workspace) error {
	if workspace.Kind == sandbox.HomeWorkspace {
		return r.removeHome(ctx, workspace)
	}
	if err := r.sandboxes.RemoveWorkspace(ctx, workspace, r.targetOf(workspace)); err != nil {
		return err
	}
	return errors.Join(r.skills.Remove(r.dir, workspace.Dir), r.history.Remove(workspace.Dir))
}

// WorkspaceSize is like [sandbox.Manager.WorkspaceSize].
func (r *Runner) WorkspaceSize(ctx context.Context, workspace sandbox.Workspace) (int64, error) {
	return r.sandboxes.WorkspaceSize(ctx, workspace, r.targetOf(workspace))
}

// targetOf returns the target on which a workspace is used unless another is named.
func (r *Runner) targetOf(workspace sandbox.Workspace) string {
	if workspace.Kind == sandbox.HomeWorkspace {
		return workspace.Owner
	}
	agents := r.config().Agents
	return cmp.Or(agents[workspace.Owner].Target, agents[session.Key(workspace.Owner).Agent()].Target, agents[session.Main].Target)
}

// customize adds a target's settings to the spec of a new sandbox.
func (r *Runner) customize(name string, spec *sandbox.Spec) error {
	settings := r.config()
	target := settings.Targets[name]
	packages, err := settings.PackagesOf(name)
	spec.Root, spec.Additions = target.Root, &sandbox.Additions{Packages: packages}
	if _, isServer := settings.MCPServerOf(name); err != nil || spec.Private && !isServer { // an outsider sees none of the owner's files
		return err
	}
	for _, mount := range target.Mounts {
		spec.Additions.Mounts = append(spec.Additions.Mounts, sandbox.Mount(mount))
	}
	if isProject := !paths.Within(string(r.dir), spec.Workspace); !isProject || !target.Isolated() {
		return nil
	}
	spec.Home = r.homeOf(name, spec.Workspace).Dir
	return r.dir.PrepareWorkspace(spec.Home)
}
