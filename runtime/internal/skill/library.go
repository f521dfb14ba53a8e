package skill

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/corf-dev/corf/internal/state"
)

//go:embed bundled
var bundled embed.FS

// Library keeps a copy of each workspace's skills. Its zero value is ready, and it is safe for concurrent use.
type Library struct {
	mu   sync.Mutex
	sets map[string]Set // by workspace
}

// Set is the skills of one workspace.
type Set struct {
	// Dir holds the copy. Only the gateway writes there, so it is safe to mount and to read.
	Dir string
	// Skills is sorted by name. Of skills with the same name, it has the one from the source with the highest priority.
	Skills []Skill
	// Stamp changes whenever a file does.
	Stamp [sha256.Size]byte

	files []file
}

// Sync updates the copy of a workspace's skills. If nothing has changed, it only lists the files.
func (l *Library) Sync(dir state.Dir, workspace string, withState bool) (Set, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	sources := []source{{"bundled", bundled.Open, "bundled"}}
	if withState {
		sources = slices.Insert(sources, 0, source{"state", inDirectory(dir.Path("skills")), "."})
	}
	if root, err := os.OpenRoot(workspace); err == nil {
		defer root.Close()
		sources = slices.Insert(sources, 0, source{"workspace", inRoot(root), "skills"})
	}
	set := Set{Dir: copyDir(dir, workspace)}
	stamp := sha256.New()
	for _, s := range sources {
		for _, f := range s.list() {
			set.files = append(set.files, f)
			fmt.Fprintln(stamp, f.name, f.version)
		}
	}
	stamp.Sum(set.Stamp[:0])
	before, known := l.sets[workspace]
	if known && before.Stamp == set.Stamp {
		return before, nil
	}
	if err := set.update(before); err != nil {
		return set, fmt.Errorf("cannot copy the skills: %w", err)
	}
	set.Skills = set.read()
	if l.sets == nil {
		l.sets = map[string]Set{}
	}
	l.sets[workspace] = set
	return set, nil
}

// update changes the copy in place, since sandboxes have it mounted.
func (s Set) update(before Set) error {
	wanted := map[string]bool{".": true, "workspace": true} // true for a directory, false for a file
	copied := map[string]string{}
	for _, f := range before.files {
		copied[f.name] = f.version
	}
	for _, f := range s.files {
		wanted[f.name] = false
		for dir := path.Dir(f.name); !wanted[dir]; dir = path.Dir(dir) {
			wanted[dir] = true
		}
	}
	err := errors.Join(os.MkdirAll(filepath.Dir(s.Dir), 0o700), makeDirs(s.Dir, "workspace"))
	_ = fs.WalkDir(os.DirFS(s.Dir), ".", func(name string, entry fs.DirEntry, walkErr error) error {
		if isDir, keep := wanted[name]; walkErr == nil && (!keep || isDir != entry.IsDir()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.Dir, name)))
		}
		return nil
	})
	for _, f := range s.files {
		if copied[f.name] != f.version {
			err = errors.Join(err, f.copyTo(s.Dir))
		}
	}
	return err
}

// makeDirs makes directories that a sandbox's user can read, whatever the umask.
func makeDirs(top, name string) error {
	err := os.MkdirAll(filepath.Join(top, name), 0o755)
	for ; err == nil && name != "."; name = path.Dir(name) {
		err = os.Chmod(filepath.Join(top, name), 0o755)
	}
	return errors.Join(err, os.Chmod(top, 0o755))
}

func (s Set) read() (skills []Skill) {
	var dirs []string
	for _, f := range s.files {
		if strings.EqualFold(path.Base(f.name), "SKILL.md") {
			dirs = append(dirs, path.Dir(f.name)+"/")
		}
	}
	for _, f := range s.files {
		// A SKILL.md inside another skill, such as in its examples, is not a skill.
		inside := func(dir string) bool { return strings.HasPrefix(path.Dir(f.name), dir) }
		if !strings.EqualFold(path.Base(f.name), "SKILL.md") || slices.ContainsFunc(dirs, inside) {
			continue
		}
		content, _ := os.ReadFile(filepath.Join(s.Dir, f.name))
		found := parse(f.name, content[:min(len(content), maxSkill)])
		if f.size > maxSkill {
			found.Problem = fmt.Sprintf("its SKILL.md is over %d bytes", maxSkill)
		}
		if !slices.ContainsFunc(skills, func(stronger Skill) bool { return strings.EqualFold(stronger.Name, found.Name) }) {
			skills = append(skills, found)
		}
	}
	slices.SortFunc(skills, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	return skills
}

// Remove deletes the copy of the skills of a workspace that is gone.
func (l *Library) Remove(dir state.Dir, workspace string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.sets, workspace)
	return os.RemoveAll(copyDir(dir, workspace))
}

func copyDir(dir state.Dir, workspace string) string {
	return filepath.Join(dir.Sandboxes(), "skills", fmt.Sprintf("%.16x", sha256.Sum256([]byte(workspace))))
}
