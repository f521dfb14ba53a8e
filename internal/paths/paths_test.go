package paths

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
)

func TestOnlyContainsFollowsLinks(t *testing.T) {
	top := t.TempDir()
	testenv.Must(t, os.MkdirAll(filepath.Join(top, "a/b"), 0o700))
	testenv.Must(t, os.Symlink("a/b", filepath.Join(top, "in")))
	testenv.Must(t, os.Symlink(top, filepath.Join(top, "a/out")))
	for path, want := range map[string]struct{ within, contains bool }{
		"a": {true, true}, "a/b": {true, true}, "a/missing": {true, true}, ".": {}, "ab": {},
		"in": {false, true}, "in/missing": {false, true}, "a/out": {true, false},
	} {
		dir, full := filepath.Join(top, "a"), filepath.Join(top, path)
		if within, contains := Within(dir, full), Contains(dir, full); within != want.within || contains != want.contains {
			t.Errorf("%s: got %v and %v, want %v", path, within, contains, want)
		}
	}
}
