package docker

import (
	"context"
	"iter"
	"path"
	"path/filepath"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/internal/guestcmd"
)

// A layout is one way of getting a workspace into a container.
type layout struct {
	// source is the workspace as the engine names it. Without one, a volume stands in for it.
	source string
	// sharedFilesystem is set if the engine sees all of the gateway's files, under the same paths.
	sharedFilesystem bool
}

// candidates yields the layouts to try, best first. The last always works.
func (b *Backend) candidates(ctx context.Context, engine *engine, spec sandbox.Spec) iter.Seq[layout] {
	workspace := spec.Workspace
	return func(yield func(layout) bool) {
		if engine.remapped { // no user in its containers could write in a directory of ours
			yield(layout{})
			return
		}
		if spec.Root && spec.Private || spec.Standalone != nil { // the gateway could not delete what root leaves in a directory
			_ = yield(layout{sharedFilesystem: true}) && yield(layout{})
			return
		}
		if !yield(layout{source: workspace, sharedFilesystem: true}) {
			return
		}
		// The gateway may itself be one of the engine's containers.
		containers, _ := b.client.ContainerList(ctx, container.ListOptions{})
		for _, found := range containers {
			if _, isSandbox := found.Labels[installationLabel]; isSandbox || len(found.Mounts) == 0 {
				continue
			}
			details, _ := b.client.ContainerInspect(ctx, found.ID) // a list leaves some volumes' paths out
			for _, point := range details.Mounts {
				inside, err := filepath.Rel(point.Destination, workspace)
				if err == nil && filepath.IsLocal(inside) && point.RW && point.Source != "" && !yield(layout{source: path.Join(point.Source, inside)}) {
					return
				}
			}
		}
		yield(layout{})
	}
}

// canMount reports whether a path of the gateway's machine means the same file to the engine.
func (b *Backend) canMount(engine *engine, l layout) bool {
	return l.sharedFilesystem || engine.remapped && strings.HasPrefix(b.host, "unix://")
}

// tryLayouts calls create with each layout in turn, until the container sees the workspace.
func (b *Backend) tryLayouts(ctx context.Context, engine *engine, spec sandbox.Spec, create func(layout) error) (l layout, err error) {
	if known, ok := b.layouts.Load(spec.Workspace); ok {
		return known.(layout), create(known.(layout))
	}
	removeOldProbes(spec.Workspace)
	for l = range b.candidates(ctx, engine, spec) {
		err = create(l)
		if err == nil && l.source != "" {
			err = b.probe(ctx, spec)
		}
		if err == nil {
			b.layouts.Store(spec.Workspace, l)
		}
		if !errdefs.IsInvalidArgument(err) && !errdefs.IsNotFound(err) {
			return l, err
		}
		if err := b.Remove(ctx, spec.Name); err != nil {
			return l, err
		}
	}
	return l, err
}

// workspaceMounts shows the workspace at each of its paths. A volume is also mounted below Corf's own, where provision can set its owner.
func (l layout) workspaceMounts(spec sandbox.Spec) (mounts []mount.Mount) {
	workspace, targets := mount.Mount{Type: mount.TypeBind, Source: l.source}, spec.WorkspacePaths()
	if l.source == "" {
		workspace = volumeFor(spec.Installation, spec.Workspace, "")
		targets = append(targets, volume+guestcmd.Workspace)
	}
	for _, workspace.Target = range targets {
		mounts = append(mounts, workspace)
		// An engine that has the project under another path cannot mount the copy of its hooks, so it gets none.
		if l.source != "" && !l.sharedFilesystem && spec.Project != nil && spec.Project.Hooks != "" {
			mounts = append(mounts, mount.Mount{Type: mount.TypeTmpfs, Target: path.Join(workspace.Target, ".git/hooks"), ReadOnly: true})
		}
	}
	return mounts
}
