package mirror_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/boxes"
	"github.com/corf-dev/corf/runtime/internal/mirror"
	"github.com/corf-dev/corf/sandbox"
)

func TestMain(m *testing.M) { boxes.Main(m) }

// world is a local workspace, and a real guest with a remote one.
type world struct {
	*mirror.Mirror
	t             *testing.T
	pair          mirror.Pair
	local, remote string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	dir, local := boxes.Dir(t), testenv.Workspace(t)
	box := boxes.New(t, dir, boxes.Host(t, dir))
	return &world{&mirror.Mirror{}, t, mirror.Pair{Workspace: local, Remote: box, LastSync: &mirror.LastSync{}, Records: t.TempDir()}, local, box.Places().Workspace}
}

func (w *world) sync() []mirror.Change {
	w.t.Helper()
	changes, err := w.Sync(w.t.Context(), w.pair)
	testenv.Must(w.t, err)
	return changes
}

// edit applies a list of changes: "name=content" writes a file, and "-name" removes one.
func (w *world) edit(dir, edits string) {
	w.t.Helper()
	for edit := range strings.FieldsSeq(edits) {
		name, content, writes := strings.Cut(edit, "=")
		if !writes {
			testenv.Must(w.t, os.RemoveAll(filepath.Join(dir, name[1:])))
			continue
		}
		testenv.Must(w.t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		testenv.Must(w.t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
}

// list returns the regular files in dir, in the notation of edit.
func (w *world) list(dir string) string {
	var words []string
	testenv.Must(w.t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && name != ".corf-mirror" {
			content, _ := os.ReadFile(filepath.Join(dir, name))
			words = append(words, fmt.Sprintf("%s=%.20s", name, content))
		}
		return err
	}))
	return strings.Join(words, " ")
}

func TestChangesTravelAndNoneIsLost(t *testing.T) {
	const same = "as local"
	for name, test := range map[string]struct{ start, local, remote, wantNear, wantFar string }{
		"only the agent's own files": {"", "SOUL.md=a code.go=b memory/x/y.md=c skills/s/.git/HEAD=d", "out.txt=e", "SOUL.md=a code.go=b memory/x/y.md=c skills/s/.git/HEAD=d", "SOUL.md=a memory/x/y.md=c out.txt=e"},
		"edits on both sides":        {"MEMORY.md=a USER.md=a", "USER.md=local", "MEMORY.md=b memory/new.md=", "MEMORY.md=b USER.md=local memory/new.md=", same},
		"deletions":                  {"BOOTSTRAP.md=a memory/old.md=a skills/s/a=a", "-memory -skills", "-BOOTSTRAP.md", "", same},
		"edits against deletions":    {"MEMORY.md=a USER.md=a", "-MEMORY.md USER.md=local", "MEMORY.md=remote -USER.md", "MEMORY.md=remote USER.md=local", same},
		"the same edit":              {"MEMORY.md=a", "MEMORY.md=both", "MEMORY.md=both", "MEMORY.md=both", same},
		"a conflict":                 {"MEMORY.md=a", "MEMORY.md=local", "MEMORY.md=b", "MEMORY.conflict-3e23e816.md=b MEMORY.md=local", same},
		"two new files":              {"", "memory/d.md=local", "memory/d.md=b", "memory/d.conflict-3e23e816.md=b memory/d.md=local", same},
		"a wiped remote side":        {"MEMORY.md=a skills/s/a=a", "", "-MEMORY.md -skills -.corf-mirror", "MEMORY.md=a skills/s/a=a", same},
		"skills never come back":     {"skills/s/a=a", "", "skills/s/a=remote skills/t/a=remote", "skills/s/a=a", "skills/s/a=remote skills/t/a=remote"},
		"a removed skill returns":    {"skills/s/a=a", "", "-skills/s", "skills/s/a=a", same},
		"a conflict in a skill":      {"skills/s/a=a", "skills/s/a=local", "skills/s/a=b", "skills/s/a=local", "skills/s/a=local skills/s/a.conflict-3e23e816=b"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.edit(w.local, test.start)
			w.sync()
			w.edit(w.local, test.local)
			w.edit(w.remote, test.remote)
			w.Mirror = &mirror.Mirror{} // a restart
			w.sync()
			testenv.Equal(t, len(w.sync()), 0)
			testenv.Equal(t, w.list(w.local), test.wantNear)
			testenv.Equal(t, w.list(w.remote), strings.Replace(test.wantFar, same, test.wantNear, 1))
		})
	}
}

func TestWhatTheFarSideRemovesIsKept(t *testing.T) {
	w := newWorld(t)
	w.edit(w.local, "SOUL.md=b")
	w.sync()
	w.edit(w.remote, "-SOUL.md")
	testenv.Equal(t, w.list(filepath.Dir(w.sync()[0].MovedTo)), "3e23e816-SOUL.md=b")
}

func TestRefreshAsksTheSandboxOnlyAfterAChange(t *testing.T) {
	w := newWorld(t)
	w.edit(w.local, "skills/s/run=a")
	w.sync()
	_, err := w.Refresh(t.Context(), mirror.Pair{Workspace: w.local, LastSync: w.pair.LastSync}) // with no remote side to ask
	testenv.Must(t, err)

	testenv.Must(t, os.Chmod(w.local+"/skills/s/run", 0o755))
	_, err = w.Refresh(t.Context(), w.pair)
	testenv.Must(t, err)
	info, err := os.Stat(w.remote + "/skills/s/run")
	testenv.Must(t, err)
	testenv.Equal(t, info.Mode(), 0o755)
}

func TestCopiesBelongToTheWorkspacesOwner(t *testing.T) {
	w := newWorld(t)
	w.edit(w.remote, "memory/a/b.md=remote")
	testenv.Equal(t, fmt.Sprint(w.sync()), fmt.Sprint([]mirror.Change{{Path: "memory/a/b.md"}}))
	ownerOf := func(name string) uint32 {
		info, err := os.Stat(filepath.Join(w.local, name))
		testenv.Must(t, err)
		return info.Sys().(*syscall.Stat_t).Uid
	}
	for _, name := range []string{"memory", "memory/a", "memory/a/b.md"} {
		testenv.Equal(t, ownerOf(name), ownerOf("."))
	}
}

func TestLinksAreNeitherFollowedNorTakenForDeletions(t *testing.T) {
	w, outside := newWorld(t), t.TempDir()
	w.edit(w.local, "memory/a.md=a")
	w.edit(outside, "private=kept")
	w.sync()
	w.edit(w.remote, "-memory USER.md=remote")
	testenv.Must(t, os.Symlink(outside, w.remote+"/memory"))
	testenv.Must(t, os.Symlink(outside+"/private", w.local+"/USER.md"))
	testenv.Must(t, os.Symlink(outside, w.local+"/skills"))
	testenv.Must(t, syscall.Mkfifo(w.local+"/SOUL.md", 0o600))
	w.sync()
	testenv.Equal(t, w.list(w.local)+"; "+w.list(w.remote)+"; "+w.list(outside), "memory/a.md=a; USER.md=remote; private=kept")
}

func TestOneLargeFileDoesNotStopTheRest(t *testing.T) {
	w := newWorld(t)
	w.edit(w.remote, "memory/big=x memory/small=a")
	testenv.Must(t, os.Truncate(w.remote+"/memory/big", 9<<20))
	_, err := w.Sync(t.Context(), w.pair)
	testenv.Fails(t, err, "memory/big", "larger than 8 MiB")
	testenv.Equal(t, w.list(w.local), "memory/small=a")
}

func TestTwoAgentsNeverShareTheirMemory(t *testing.T) {
	w := newWorld(t)
	w.edit(w.local, "MEMORY.md=first")
	w.sync()
	other := mirror.Pair{Workspace: t.TempDir(), Remote: w.pair.Remote, LastSync: &mirror.LastSync{}, Records: w.pair.Records}
	_, err := w.Sync(t.Context(), other)
	testenv.Fails(t, err, "another agent's files", ".corf-mirror")
	testenv.Equal(t, w.list(other.Workspace), "")
}

// misnaming is a guest whose directory listings name files outside the directory.
type misnaming struct{ mirror.Files }

func (misnaming) ReadDir(context.Context, string) ([]sandbox.FileInfo, error) {
	return []sandbox.FileInfo{{Name: "memory/../Makefile"}, {Name: "memory/a"}, {Name: "Makefile"}, {Name: "..", Mode: fs.ModeDir}}, nil
}

func TestGuestCannotNameOtherFiles(t *testing.T) {
	w := newWorld(t)
	w.edit(w.remote, "Makefile=remote memory/a=remote")
	w.pair.Remote = misnaming{w.pair.Remote}
	w.sync()
	testenv.Equal(t, w.list(w.local), "")
}
