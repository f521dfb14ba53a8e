package account

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
)

func TestAppendedEntryGetsALineOfItsOwn(t *testing.T) {
	for before, want := range map[string]string{"": "b\n", "a\n": "a\nb\n", "a": "a\nb\n"} {
		path := filepath.Join(t.TempDir(), "passwd")
		testenv.Must(t, os.WriteFile(path, []byte(before), 0o644))
		testenv.Must(t, AppendLine(path, "b"))
		after, err := os.ReadFile(path)
		testenv.Must(t, err)
		testenv.Equal(t, string(after), want)
	}
}
