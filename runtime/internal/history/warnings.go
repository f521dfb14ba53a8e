package history

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/corf-dev/corf/internal/checkpoint"
	"github.com/corf-dev/corf/internal/filetree"
	"github.com/corf-dev/corf/internal/lazy"
)

// maxNamed bounds the paths that one message names.
const maxNamed = 20

var (
	// autorunFile matches the files from which the user's own tools take commands, without being told to.
	autorunFile = lazy.Regexp(`(?i)(^|/)(\.envrc|\.?mise(\.local)?\.toml|\.pre-commit-config\.yaml|\.?lefthook(-local)?\.ya?ml|\.mcp\.json|` +
		`\.vscode/(tasks|settings|mcp)\.json|\.cursor/(mcp|hooks)\.json|\.claude/settings(\.local)?\.json|\.devcontainer/devcontainer\.json|` +
		`\.(husky|githooks)/.+|\.git/(.+/)?(hooks(/.+)?|config|config\.worktree|commondir)|\.git)$`)
	isGitConfig = lazy.Regexp(`(?i)(^|/)\.git/(.+/)?config(\.worktree)?$`)
	// harmlessSetting matches the lines of git's config that everyday commands write, and that run nothing.
	harmlessSetting = lazy.Regexp(`(?i)^\s*(\[(core|user|extensions|(remote|branch|submodule) "[^"\\]*")\]|` +
		`(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|name|email|fetch|merge|rebase|active)\s*=[^\\]*|` +
		`(url|remote)\s*=\s*([\w./@~-]|:[^:])+)?\s*$`)
)

// warnings tells of the files in a user's project that a step has changed and that will run outside the sandbox,
// and of those that it has removed for good.
func (t Timeline) warnings(ctx context.Context, step checkpoint.Step) (warnings []string) {
	step.Parts = slices.DeleteFunc(slices.Clone(step.Parts), func(part checkpoint.Part) bool { return !part.Project })
	changes, err := t.allChanges(ctx, step)
	if err != nil {
		return []string{"What this step has changed cannot be checked: " + err.Error()}
	}
	var running, lost []string
	for _, change := range changes {
		if t.willRun(ctx, change) {
			running = append(running, change.Path)
		} else if change.isLoss() {
			lost = append(lost, change.Path)
		}
	}
	if len(running) > 0 {
		warnings = append(warnings, fmt.Sprintf("This step changed %s, from which your own tools run commands outside the sandbox. "+
			"Check that before you use them, or undo the step.", summarize(running)))
	}
	if len(lost) > 0 {
		warnings = append(warnings, fmt.Sprintf("This step removed or moved %s, which no checkpoint holds, so undo cannot bring that back.", summarize(lost)))
	}
	return warnings
}

// isLoss reports whether a change removes something that was not saved. A cache, a socket or a FIFO can be made again.
func (c Change) isLoss() bool {
	_, isCache := caches[path.Base(c.Path)]
	return c.Unsaved && c.Status == "removed" && !isCache && !c.nodes.From.IsSpecial()
}

// willRun reports whether a change may make the user's own tools run a command.
func (t Timeline) willRun(ctx context.Context, change Change) bool {
	from, to := change.nodes.From, change.nodes.To
	switch {
	case to.Kind == filetree.Absent || to.Kind == filetree.Dir || !autorunFile().MatchString(change.Path) || strings.HasSuffix(change.Path, ".sample"):
		return false
	case to.Kind != filetree.File || !isGitConfig().MatchString(change.Path):
		return true
	}
	before, _ := t.store.Text(ctx, from)
	after, _ := t.store.Text(ctx, to)
	known := map[string]bool{}
	for _, line := range gitConfigLines(before) {
		known[line[0]+line[1]] = true
	}
	return after == "" && to.Size > 0 || slices.ContainsFunc(gitConfigLines(after), func(line [2]string) bool {
		isHarmless := harmlessSetting().MatchString(line[0]) && harmlessSetting().MatchString(line[1])
		return !known[line[0]+line[1]] && !isHarmless
	})
}

// gitConfigLines returns each line of git's config as a pair: the header of its section, and the line.
func gitConfigLines(config string) (lines [][2]string) {
	section := ""
	for line := range strings.Lines(config) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			section = line
		}
		lines = append(lines, [2]string{section, line})
	}
	return lines
}

// summarize lists the first few paths, and counts the rest.
func summarize(paths []string) string {
	var names []string
	for _, name := range paths[:min(len(paths), maxNamed)] {
		names = append(names, shownPath(name))
	}
	if len(paths) > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(paths)-maxNamed))
	}
	return strings.Join(names, ", ")
}
