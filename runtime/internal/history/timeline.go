package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/corf-dev/corf/internal/checkpoint"
	"github.com/corf-dev/corf/internal/filetree"
)

// Kinds of step, besides "exec" and "shell" for a client's commands.
const (
	Turn     = "turn"
	Subagent = "subagent"
	Tool     = "tool"
	Merge    = "merge"
	Undo     = "undo"
	Redo     = "redo"
)

// caches are the directories that checkpoints leave out, in the form of [filetree.Rules.Caches].
var caches = map[string]string{
	"node_modules": "", "__pycache__": "", ".venv": "", ".tox": "", ".nox": "", ".mypy_cache": "", ".pytest_cache": "", ".ruff_cache": "",
	".cache": "", ".gradle": "", ".next": "", ".turbo": "", ".pnpm-store": "",
	"venv": "pyvenv.cfg", "env": "pyvenv.cfg", "target": "CACHEDIR.TAG",
}

// Files calls use with a client of the directory at a location. If the sandbox there stops answering, the error says so.
type Files func(ctx context.Context, at checkpoint.Location, use func(*filetree.Client) error) error

// Timeline is the steps of one session.
type Timeline struct {
	library *Library
	store   *checkpoint.Store
	session string
	files   Files
}

// Timeline returns the steps of a session that works in a workspace, or in a fork of it.
func (l *Library) Timeline(ctx context.Context, workspace, session string, files Files) (Timeline, error) {
	store, err := l.open(ctx, l.pathOf(workspace))
	return Timeline{l, store, session, files}, err
}

// Entry is a step, and whether it has been taken back.
type Entry struct {
	checkpoint.Step
	Undone bool
}

// isRevert reports whether the step is an undo or a redo.
func isRevert(step checkpoint.Step) bool { return step.Kind == Undo || step.Kind == Redo }

// entries returns all of the session's steps, oldest first.
func (t Timeline) entries(ctx context.Context) (entries []Entry, err error) {
	steps, err := t.store.Steps(ctx, 0)
	undone := checkpoint.Undone(steps)
	for _, step := range steps {
		if step.Session == t.session {
			entries = append(entries, Entry{step, undone[step.Number]})
		}
	}
	return entries, err
}

// List returns the session's steps, oldest first, without its undos and redos.
func (t Timeline) List(ctx context.Context) ([]Entry, error) {
	if err := t.endAbandoned(ctx); err != nil {
		return nil, err
	}
	entries, err := t.entries(ctx)
	return slices.DeleteFunc(entries, func(e Entry) bool { return isRevert(e.Step) }), err
}

// Find returns the step with an id. If there is none, its Number is 0.
func (t Timeline) Find(ctx context.Context, id string) (checkpoint.Step, error) {
	return t.store.Find(ctx, id)
}

// Forget drops the session's steps.
func (t Timeline) Forget(ctx context.Context) error { return t.store.ForgetSession(ctx, t.session) }

func (t Timeline) saveFrom(ctx context.Context, client *filetree.Client) (filetree.Node, error) {
	settings := t.library.settings()
	state, err := t.store.Save(ctx, client, filetree.Rules{MaxFile: int64(settings.MaxFile), Caches: caches}, int64(settings.MaxSize))
	if errors.Is(err, checkpoint.ErrTooLarge) {
		err = fmt.Errorf("the workspace is %w: raise undo.maxSize in corf.yaml, or lower undo.maxFile", err)
	}
	return state, err
}

// save stores the state of a directory. The caller has called Hold on the store.
func (t Timeline) save(ctx context.Context, at checkpoint.Location) (state filetree.Node, err error) {
	err = t.files(ctx, at, func(client *filetree.Client) (err error) {
		state, err = t.saveFrom(ctx, client)
		return err
	})
	if err == nil {
		err = t.keepLast(ctx, at, state)
	}
	if size, _ := t.store.Size(ctx); size > int64(t.library.settings().MaxSize) {
		t.library.pruneSoon(t.store)
	}
	return state, err
}

// endAbandoned ends the session's steps that a crash or a lost sandbox has left open.
func (t Timeline) endAbandoned(ctx context.Context) error {
	open, err := t.store.OpenSteps(ctx)
	for _, step := range open {
		if err == nil && step.Session == t.session {
			err = t.takeOver(ctx, step.ID)
		}
	}
	return err
}

// takeOver ends an open step, unless a [Recorder] has it. If another caller is ending it, takeOver waits for that.
func (t Timeline) takeOver(ctx context.Context, id string) error {
	unlock, err := t.library.ending.Lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	if _, isRecording := t.library.recording.Load(id); isRecording {
		return nil
	}
	defer t.store.Hold()()
	step, err := t.store.Find(ctx, id)
	switch {
	case err != nil || step.Number == 0 || !step.Ended.IsZero():
		return err
	case isRevert(step) || step.Kind == Merge:
		return t.apply(ctx, &step)
	}
	return t.end(ctx, &step)
}

// end stores the states that a step has left. A step that has changed nothing is dropped, unless it is a turn, whose messages can be undone.
func (t Timeline) end(ctx context.Context, step *checkpoint.Step) (err error) {
	for i, part := range step.Parts {
		if step.Parts[i].After, err = t.save(ctx, part.Location); err != nil {
			return err
		}
	}
	if err := t.excludeOtherSessions(ctx, step); err != nil {
		return err
	}
	var kept []checkpoint.Part
	for _, part := range step.Parts {
		same, err := t.store.Same(ctx, part.Before, part.After)
		if err != nil {
			return err
		}
		if !same || step.LeftJobs { // a job may yet write there
			kept = append(kept, part)
		}
	}
	step.Parts = kept
	if len(step.Parts) == 0 && step.Message == "" {
		return t.store.Forget(ctx, step.ID)
	}
	return t.markEnded(ctx, step)
}

// markEnded stores a step as ended, with a summary of its changes.
func (t Timeline) markEnded(ctx context.Context, step *checkpoint.Step) error {
	step.Ended = time.Now()
	changes, err := t.changes(ctx, *step)
	if err != nil {
		return err
	}
	step.Files, step.Paths = len(changes), nil
	for _, change := range changes[:min(len(changes), maxNamed)] {
		step.Paths = append(step.Paths, change.Path)
	}
	return t.store.Put(ctx, step)
}

// excludeOtherSessions takes out of a step what other sessions' steps did while it was under way.
func (t Timeline) excludeOtherSessions(ctx context.Context, step *checkpoint.Step) error {
	later, err := t.store.Steps(ctx, step.Number)
	for _, other := range slices.Backward(later) {
		for _, theirs := range other.Parts {
			i := indexOf(step.Parts, theirs.Location)
			if err == nil && i >= 0 && other.Session != step.Session && !other.Ended.IsZero() {
				step.Parts[i].After, _, err = t.store.Merge(ctx, checkpoint.Merge{Base: theirs.After, Ours: step.Parts[i].After, Theirs: theirs.Before})
			}
		}
	}
	return err
}

func indexOf(parts []checkpoint.Part, at checkpoint.Location) int {
	return slices.IndexFunc(parts, func(part checkpoint.Part) bool { return part.Location == at })
}
