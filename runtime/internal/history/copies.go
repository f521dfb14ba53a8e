package history

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/corf-dev/corf/internal/checkpoint"
	"github.com/corf-dev/corf/internal/filetree"
)

// Copy is a directory that began as a copy of another: a fork, or a project in a sandbox that cannot mount it.
type Copy struct {
	Original, Copy checkpoint.Location
	// Branch is the branch on which the copy's commits come back.
	Branch string
}

// pin returns the name under which the merge base of the two sides is pinned.
func (c Copy) pin() string {
	if c.Original.Target == "" { // a project may have a copy on each target
		return c.Copy.Target
	}
	return c.Copy.Workspace
}

// Refresh brings the original's changes into the copy, and returns what it had to leave. The first time it copies
// everything, caches too.
func (t Timeline) Refresh(ctx context.Context, c Copy) (left []checkpoint.Left, err error) {
	defer t.store.Hold()()
	merge, err := t.sides(ctx, c, c.Copy, c.Original)
	if err != nil {
		return nil, err
	}
	if merge.Base.Kind == filetree.Absent || merge.Ours.IsEmpty() {
		return nil, t.fill(ctx, c, merge)
	}
	merged, left, err := t.store.Merge(ctx, merge)
	if err != nil {
		return nil, err
	}
	failed, err := t.restore(ctx, c.Copy, merge.Ours, merged)
	if err != nil {
		return nil, err
	}
	left = append(left, failed...)
	base, err := t.store.Rebase(ctx, merge.Base, merge.Theirs, left)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(left, func(one checkpoint.Left) bool { return one.Reason == checkpoint.Unsaved || one.Path == ".git" }), t.store.Pin(ctx, c.pin(), base)
}

// sides saves the current state of both directories, and returns a request to merge theirs into ours.
func (t Timeline) sides(ctx context.Context, c Copy, ours, theirs checkpoint.Location) (merge checkpoint.Merge, err error) {
	merge.Lines = true
	if merge.Base, err = t.store.Pinned(ctx, c.pin()); err != nil {
		return merge, err
	}
	if merge.Theirs, err = t.save(ctx, theirs); err != nil {
		return merge, err
	}
	merge.Ours, err = t.save(ctx, ours)
	return merge, err
}

// fill adds to a copy all that it lacks. The files pass through a temporary store, so that the caches never enter the real one.
func (t Timeline) fill(ctx context.Context, c Copy, sides checkpoint.Merge) error {
	if err := t.store.Pin(ctx, c.pin(), filetree.Node{}); err != nil { // so that after a crash, the files not yet copied do not look removed
		return err
	}
	path := filepath.Join(t.library.dir, scratchDir, rand.Text())
	scratch, err := checkpoint.Open(ctx, path)
	if err != nil {
		return err
	}
	if err := errors.Join(t.copyThrough(ctx, scratch, c), scratch.Close(), checkpoint.Remove(path)); err != nil {
		return err
	}
	base, err := t.save(ctx, c.Copy) // the original may have changed meanwhile
	if err != nil {
		return err
	}
	if !sides.Ours.IsEmpty() {
		base = sides.Theirs
	}
	return t.store.Pin(ctx, c.pin(), base)
}

func (t Timeline) copyThrough(ctx context.Context, scratch *checkpoint.Store, c Copy) error {
	var merge checkpoint.Merge
	limit := int64(t.library.settings().MaxSize)
	err := t.files(ctx, c.Original, func(client *filetree.Client) (err error) {
		merge.Theirs, err = scratch.Save(ctx, client, filetree.Rules{}, limit)
		return err
	})
	if errors.Is(err, checkpoint.ErrTooLarge) {
		return fmt.Errorf("with its caches, the workspace is %w: raise undo.maxSize in corf.yaml", err)
	} else if err != nil {
		return err
	}
	return t.files(ctx, c.Copy, func(client *filetree.Client) (err error) {
		if merge.Ours, err = scratch.Save(ctx, client, filetree.Rules{}, limit); err != nil {
			return err
		}
		merged, _, err := scratch.Merge(ctx, merge) // what the copy has already stays
		if err != nil {
			return err
		}
		failed, err := scratch.Restore(ctx, client, merge.Ours, merged)
		if len(failed) > 0 {
			return fmt.Errorf("%q cannot be copied: %s", failed[0].Path, failed[0].Reason)
		}
		return err
	})
}

// Merge brings a copy's changes back, as a step that can be undone. prefer is as in [checkpoint.Merge].
func (t Timeline) Merge(ctx context.Context, c Copy, title, prefer string) (Report, error) {
	step := checkpoint.Step{ID: rand.Text(), Session: t.session, Kind: Merge, Title: title, Started: time.Now()}
	err := t.endAbandoned(ctx)
	if err == nil {
		err = t.planMerge(ctx, &step, c, prefer)
	}
	if err == nil && step.Number != 0 {
		step, err = t.Finish(ctx, step.ID)
	}
	if err != nil {
		return Report{}, err
	}
	report, err := t.Report(ctx, step)
	if changes, _ := t.allChanges(ctx, step); slices.ContainsFunc(changes, func(change Change) bool { return strings.HasSuffix(change.Path, "/refs/heads/"+c.Branch) }) {
		report.Branch = c.Branch
		report.Text += "\nIts commits are on the branch " + c.Branch + "."
	}
	return report, err
}

func (t Timeline) planMerge(ctx context.Context, step *checkpoint.Step, c Copy, prefer string) error {
	defer t.store.Hold()()
	merge, err := t.sides(ctx, c, c.Original, c.Copy)
	if err != nil {
		return err
	} else if merge.Base.Kind == filetree.Absent || merge.Theirs.IsEmpty() {
		return errors.New("the copy is empty or was never completed, so there is nothing to merge")
	}
	merge.Branch, merge.Prefer = c.Branch, prefer
	merge.Theirs.Mode = merge.Base.Mode // the top's mode is the back end's choice
	merged, left, err := t.store.Merge(ctx, merge)
	if err != nil {
		return err
	}
	base, err := t.store.Rebase(ctx, merge.Base, merge.Theirs, left)
	if err != nil {
		return err
	}
	step.Left = left
	if merged == merge.Ours {
		return t.store.Pin(ctx, c.pin(), base)
	}
	step.Parts = []checkpoint.Part{{Location: c.Original, Before: merge.Ours, After: merged}}
	step.Pins = []checkpoint.PinMove{{Name: c.pin(), Before: merge.Base, After: base}}
	return t.store.Put(ctx, step)
}

// Unmerged names the first few of a fork's changes that no merge has brought back. It is "" if there are none.
func (t Timeline) Unmerged(ctx context.Context, fork checkpoint.Location) (string, error) {
	defer t.store.Hold()()
	base, err := t.store.Pinned(ctx, fork.Workspace)
	if err != nil {
		return "", err
	}
	now, err := t.save(ctx, fork)
	if err != nil || base.Kind == filetree.Absent || now.IsEmpty() {
		return "", err
	}
	// A merge into the base itself changes just what a real one would bring.
	now.Mode = base.Mode
	merged, left, err := t.store.Merge(ctx, checkpoint.Merge{Base: base, Ours: base, Theirs: now, Branch: "corf/" + rand.Text()})
	if err != nil {
		return "", err
	}
	changes, err := t.changes(ctx, checkpoint.Step{Ended: time.Now(), Parts: []checkpoint.Part{{Before: base, After: merged}}})
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	for _, one := range left {
		if _, isCache := caches[filepath.Base(one.Path)]; !isCache {
			paths = append(paths, one.Path)
		}
	}
	return summarize(paths), err
}

// Release frees what is kept for merging or restoring the fork in a workspace.
func (t Timeline) Release(ctx context.Context, workspace string) error {
	return errors.Join(t.store.Pin(ctx, workspace, filetree.Node{}), t.store.Pin(ctx, lastPin(checkpoint.Location{Workspace: workspace}), filetree.Node{}))
}
