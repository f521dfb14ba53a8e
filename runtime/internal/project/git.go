package project

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/corf-dev/corf/internal/child"
	"github.com/corf-dev/corf/internal/lazy"
	"github.com/corf-dev/corf/internal/paths"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/text"
)

// maxIgnore bounds the user's global ignore file, which is stored with each session that works in a project.
const maxIgnore = 64 << 10

// ignoreName matches the names that people give such a file.
var ignoreName = lazy.Regexp(`(?i)ignore|exclude`)

// gitConfig returns what the user's `git config` prints in dir, or "" if that fails.
func gitConfig(ctx context.Context, dir string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	output, _ := child.Command(ctx, "git", append([]string{"-c", "safe.directory=" + dir, "-C", dir, "config"}, args...)...).Output()
	return strings.TrimSpace(string(output))
}

// GitIdentity asks the user's git who commits in dir. Without git, or without an identity, commits are Corf's.
func GitIdentity(ctx context.Context, dir string) (name, email string) {
	values := map[string]string{}
	for line := range strings.Lines(gitConfig(ctx, dir, "--get-regexp", `^user\.(name|email)$`)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		values[key] = text.Head(value, 200)
	}
	return values["user.name"], values["user.email"]
}

// GlobalIgnore returns the patterns that the user's git ignores in every repository.
// The repository's own config has no say, since commands could make it name any file.
func GlobalIgnore(ctx context.Context, dir string) string {
	configDir := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), os.ExpandEnv("$HOME/.config"))
	file := cmp.Or(gitConfig(ctx, dir, "--global", "--includes", "--path", "core.excludesFile"), filepath.Join(configDir, "git", "ignore"))
	// If the project holds the user's dotfiles, commands can change the setting or plant a link. Neither may lead to a key.
	file, err := filepath.EvalSymlinks(file)
	if err != nil || !filepath.IsAbs(file) || paths.Contains(dir, file) || !ignoreName().MatchString(filepath.Base(file)) {
		return ""
	}
	patterns, _ := os.ReadFile(file) // git too goes on without a file that it cannot read
	return text.Head(string(patterns), maxIgnore)
}

// RepositoryRoot returns the nearest directory that has a .git, from dir upwards, or "".
func RepositoryRoot(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}

// LinkedRepository returns the .git directory of which dir is a linked worktree, or "".
// Commands can write dir's .git file, so it counts only if the repository names dir in turn.
func LinkedRepository(dir string) string {
	link, _ := state.ReadWorkspaceFile(dir, ".git", 4<<10)
	entry, isLink := strings.CutPrefix(strings.TrimSpace(string(link)), "gitdir: ")
	if resolved, _ := filepath.EvalSymlinks(entry); !isLink || resolved != entry || !filepath.IsAbs(entry) || filepath.Base(filepath.Dir(entry)) != "worktrees" || paths.Contains(dir, entry) {
		return ""
	}
	if back, _ := state.ReadWorkspaceFile(entry, "gitdir", 4<<10); strings.TrimSpace(string(back)) != filepath.Join(dir, ".git") {
		return ""
	}
	return filepath.Dir(filepath.Dir(entry))
}
