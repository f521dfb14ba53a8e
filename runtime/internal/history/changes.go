package history

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/corf-dev/corf/internal/checkpoint"
	"github.com/corf-dev/corf/internal/filetree"
	"github.com/corf-dev/corf/internal/text"
)

// maxPatch bounds a diff, so that it fits in one frame of the API.
const maxPatch = 4 << 20

// Change is what a step did to one path.
type Change struct {
	Path string
	// Status is "added", "removed" or "changed".
	Status string
	// Unsaved marks a cache, a very large file or a special one, which cannot be restored.
	Unsaved bool

	nodes filetree.Change
}

// nameOf returns a path as the user knows it.
func nameOf(at checkpoint.Location, name string) string { return path.Join(at.Dir, name) }

// allChanges returns each change of a step that has ended.
func (t Timeline) allChanges(ctx context.Context, step checkpoint.Step) (all []Change, err error) {
	if step.Ended.IsZero() {
		return nil, nil
	}
	for _, part := range step.Parts {
		changes, err := t.store.Diff(ctx, part.Before, part.After)
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			one := Change{Path: nameOf(part.Location, change.Path), Status: "changed", nodes: change}
			one.Unsaved = change.From.Kind == filetree.Skipped || change.To.Kind == filetree.Skipped
			if change.From.Kind == filetree.Absent {
				one.Status = "added"
			} else if change.To.Kind == filetree.Absent {
				one.Status = "removed"
			}
			all = append(all, one)
		}
	}
	return all, nil
}

// changes lists what a step has changed. All that is in a .git directory counts as
// one change, and a directory is listed only if nothing in it is.
func (t Timeline) changes(ctx context.Context, step checkpoint.Step) (changes []Change, err error) {
	all, err := t.allChanges(ctx, step)
	byPath, isParent := map[string]Change{}, map[string]bool{}
	for _, change := range all {
		if top, _, isInside := strings.Cut("/"+change.Path, "/.git/"); isInside {
			name := (top + "/.git")[1:]
			change = Change{Path: name, Status: "changed"}
			if _, known := byPath[name]; known {
				continue
			}
		}
		byPath[change.Path], isParent[path.Dir(change.Path)] = change, true
	}
	for _, change := range byPath {
		from, to := change.nodes.From.Kind, change.nodes.To.Kind
		addsOrRemovesDir := from == filetree.Absent && to == filetree.Dir || from == filetree.Dir && to == filetree.Absent
		if !addsOrRemovesDir || !isParent[change.Path] {
			changes = append(changes, change)
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, err
}

// Diff returns the step with a number or, for 0, the last one that has ended and is not undone,
// with its changes as a list and as a unified diff.
func (t Timeline) Diff(ctx context.Context, number int) (entry Entry, changes []Change, patch string, err error) {
	if entry, err = t.pick(ctx, number); err != nil {
		return entry, nil, "", err
	}
	defer t.store.Hold()()
	if changes, err = t.changes(ctx, entry.Step); err != nil {
		return entry, nil, "", err
	}
	settings, settingsErr := t.gitSettingsPatch(ctx, entry.Step)
	patch, err = t.patch(ctx, changes)
	return entry, changes, settings + patch, cmp.Or(settingsErr, err)
}

// gitSettingsPatch shows the changes inside .git that a warning names. Its lines are comments, since git applies no patch there.
func (t Timeline) gitSettingsPatch(ctx context.Context, step checkpoint.Step) (string, error) {
	const most = 64 << 10
	all, err := t.allChanges(ctx, step)
	var comments strings.Builder
	for _, change := range all {
		if comments.Len() > most || !strings.Contains("/"+change.Path, "/.git/") || !t.willRun(ctx, change) {
			continue
		}
		patch, err := t.store.Patch(ctx, change.Path, change.nodes)
		if err != nil {
			return "", err
		}
		for line := range strings.Lines(text.Shorten(patch, most)) {
			fmt.Fprintln(&comments, "#", strings.TrimSuffix(line, "\n"))
		}
	}
	if comments.Len() > most {
		comments.WriteString("# further changes to git's settings and hooks may be left out\n")
	}
	return comments.String(), err
}

func (t Timeline) pick(ctx context.Context, number int) (Entry, error) {
	entries, err := t.List(ctx)
	if err != nil {
		return Entry{}, err
	}
	for _, entry := range slices.Backward(entries) {
		if entry.Number == number && entry.Ended.IsZero() {
			return entry, fmt.Errorf("step %d is still under way", number)
		} else if entry.Number == number || number == 0 && !entry.Undone && !entry.Ended.IsZero() {
			return entry, nil
		}
	}
	if number == 0 {
		return Entry{}, errNoSteps
	}
	return Entry{}, noSuchStep(number)
}

// patch returns changes as a unified diff. A line that starts with # stands for each change that a diff cannot show.
func (t Timeline) patch(ctx context.Context, changes []Change) (string, error) {
	var notes, patches strings.Builder
	for i, change := range changes {
		patch, err := t.store.Patch(ctx, change.Path, change.nodes)
		switch {
		case err != nil:
			return "", err
		case notes.Len()+patches.Len()+len(patch) > maxPatch:
			fmt.Fprintf(&notes, "# %d more changes are left out, since the diff would be over %d MiB\n", len(changes)-i, maxPatch>>20)
			return notes.String() + patches.String(), nil
		case change.Unsaved:
			fmt.Fprintf(&notes, "# %s was %s, and is not in the checkpoints\n", shownPath(change.Path), change.Status)
		case patch == "":
			fmt.Fprintf(&notes, "# %s/ was %s\n", shownPath(change.Path), change.Status)
		default:
			patches.WriteString(patch)
		}
	}
	return notes.String() + patches.String(), nil
}

func shownPath(name string) string {
	return text.Visible(strings.ReplaceAll(strings.ToValidUTF8(name, "?"), "\n", `\n`))
}
