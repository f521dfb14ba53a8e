package ssh

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/sandbox/internal/openssh"
)

func TestSecondUploadLeavesTheFirstInPlace(t *testing.T) {
	guest := filepath.Join(t.TempDir(), "guest-1")
	for _, program := range []string{"first", "second"} {
		script := exec.CommandContext(t.Context(), "sh", "-c", upload(openssh.Quote(guest), len(program)))
		script.Stdin = strings.NewReader(program)
		testenv.Must(t, script.Run())
	}
	content, _ := os.ReadFile(guest)
	testenv.Equal(t, string(content), "first")
	left, _ := os.ReadDir(filepath.Dir(guest))
	testenv.Equal(t, len(left), 1)
}
