package history

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/corf-dev/corf/internal/checkpoint"
)

// ToUndo returns the steps that an undo takes back, oldest first: the one with a number and all after it or, for 0, the last.
// With force, right after an undo that had to leave files, they are the steps of that undo.
func (t Timeline) ToUndo(ctx context.Context, number int, force bool) (steps []checkpoint.Step, err error) {
	entries, err := t.List(ctx)
	if err != nil {
		return nil, err
	}
	again, err := t.partlyUndone(ctx)
	if err != nil {
		return nil, err
	} else if force && len(again) > 0 && (number == 0 || number == again[0].Number) {
		return again, nil
	}
	for _, entry := range entries {
		switch {
		case entry.Number == number && entry.Undone:
			return nil, fmt.Errorf("step %d is undone already", number)
		case entry.Ended.IsZero():
			return nil, fmt.Errorf("step %d (%s) is still under way: wait for it, or stop it", entry.Number, entry.Kind)
		case !entry.Undone && entry.Number >= number:
			steps = append(steps, entry.Step)
		}
	}
	switch {
	case number == 0 && len(steps) == 0:
		return nil, errNoSteps
	case number == 0:
		return steps[len(steps)-1:], nil
	case len(steps) == 0 || steps[0].Number != number:
		return nil, noSuchStep(number)
	}
	return steps, nil
}

// partlyUndone returns the steps of an undo that had to leave files, if that is the last thing that the session did.
func (t Timeline) partlyUndone(ctx context.Context) (steps []checkpoint.Step, err error) {
	entries, err := t.entries(ctx)
	if len(entries) == 0 {
		return nil, err
	}
	last := entries[len(entries)-1]
	if last.Kind != Undo || !slices.ContainsFunc(last.Left, checkpoint.Left.CanBeSettled) {
		return nil, err
	}
	for _, entry := range entries {
		if slices.Contains(last.Reverts, entry.Number) {
			steps = append(steps, entry.Step)
		}
	}
	return steps, err
}

var errNoSteps = errors.New("this session has no step that is not undone: see `corf checkpoints`")

func noSuchStep(number int) error {
	return fmt.Errorf("this session has no step %d: see `corf checkpoints`", number)
}

// ToRedo returns the last undo that has not been taken back.
func (t Timeline) ToRedo(ctx context.Context) (checkpoint.Step, error) {
	if err := t.endAbandoned(ctx); err != nil {
		return checkpoint.Step{}, err
	}
	entries, err := t.entries(ctx)
	for _, entry := range slices.Backward(entries) {
		if entry.Kind == Undo && !entry.Undone {
			return entry.Step, err
		}
	}
	return checkpoint.Step{}, errors.Join(err, errors.New("this session has no undo to take back"))
}

// Plan stores an undo or a redo that takes steps back, and saves what it will replace. [Timeline.Finish] then carries it out.
// With force, it also takes back all that was changed since.
func (t Timeline) Plan(ctx context.Context, revert checkpoint.Step, steps []checkpoint.Step, force bool) error {
	defer t.store.Hold()()
	revert.Session, revert.Started = t.session, time.Now()
	for _, step := range slices.Backward(steps) {
		revert.Reverts = append(revert.Reverts, step.Number)
		for _, pin := range step.Pins {
			revert.Pins = append(revert.Pins, checkpoint.PinMove{Name: pin.Name, Before: pin.After, After: pin.Before})
		}
		for _, part := range step.Parts {
			if err := t.planPart(ctx, &revert, part, force); err != nil {
				return err
			}
		}
	}
	if slices.ContainsFunc(steps, func(step checkpoint.Step) bool { return step.LeftJobs }) {
		if err := t.reportLaterChanges(ctx, &revert, steps); err != nil {
			return err
		}
	}
	return t.store.Put(ctx, &revert)
}

// afterStep is why an undo leaves a path that a job may have changed. No checkpoint tells that from the user's own edit.
const afterStep = "it was changed after the step"

// reportLaterChanges adds to undo.Left each path that, after the undo, will still differ from the state before steps.
func (t Timeline) reportLaterChanges(ctx context.Context, undo *checkpoint.Step, steps []checkpoint.Step) error {
	remaining := checkpoint.Step{Ended: undo.Started, Parts: slices.Clone(undo.Parts)}
	for _, step := range slices.Backward(steps) {
		for _, part := range step.Parts {
			remaining.Parts[indexOf(remaining.Parts, part.Location)].Before = part.Before
		}
	}
	named := map[string]bool{}
	for _, left := range undo.Left {
		named[left.Path] = true
	}
	changes, err := t.changes(ctx, remaining)
	for _, change := range changes {
		// An undo keeps a repository's new objects, so that always differs.
		if !named[change.Path] && !change.Unsaved && path.Base(change.Path) != ".git" {
			undo.Left = append(undo.Left, checkpoint.Left{Path: change.Path, Reason: afterStep})
		}
	}
	return err
}

func (t Timeline) planPart(ctx context.Context, revert *checkpoint.Step, part checkpoint.Part, force bool) error {
	if indexOf(revert.Parts, part.Location) < 0 {
		now, err := t.save(ctx, part.Location)
		if err != nil {
			return fmt.Errorf("nothing was changed, since the files cannot be saved first: %w", err)
		}
		revert.Parts = append(revert.Parts, checkpoint.Part{Location: part.Location, Before: now, After: now})
	}
	planned := &revert.Parts[indexOf(revert.Parts, part.Location)]
	merge := checkpoint.Merge{Base: part.After, Ours: planned.After, Theirs: part.Before}
	if force {
		merge.Base = merge.Ours
	}
	merged, left, err := t.store.Merge(ctx, merge)
	planned.After = merged
	addLeft(revert, part.Location, left)
	return err
}

func addLeft(step *checkpoint.Step, at checkpoint.Location, left []checkpoint.Left) {
	for _, one := range left {
		one.Path = nameOf(at, one.Path)
		if !slices.ContainsFunc(step.Left[max(len(step.Left)-maxNamed, 0):], func(known checkpoint.Left) bool { return known.Path == one.Path }) {
			step.Left = append(step.Left, one)
		}
	}
}

// Finish carries out a step that Plan has stored, unless that is done, and returns it.
func (t Timeline) Finish(ctx context.Context, id string) (checkpoint.Step, error) {
	if err := t.takeOver(ctx, id); err != nil {
		return checkpoint.Step{}, err
	}
	return t.store.Find(ctx, id)
}

// apply changes the files from each part's Before to its After. It also finishes what a crash has interrupted.
func (t Timeline) apply(ctx context.Context, step *checkpoint.Step) error {
	for _, part := range step.Parts {
		left, err := t.restore(ctx, part.Location, part.Before, part.After)
		addLeft(step, part.Location, left)
		if err != nil {
			return fmt.Errorf("the %s is not complete, and the session's next step will go on with it: %w", step.Kind, err)
		}
	}
	for _, pin := range step.Pins {
		if err := t.store.Pin(ctx, pin.Name, pin.After); err != nil {
			return err
		}
	}
	return t.markEnded(ctx, step)
}
