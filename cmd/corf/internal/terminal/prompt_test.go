package terminal

import (
	"io"
	"strings"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
)

func TestAPasteEndsWhereverAReadCutsIt(t *testing.T) {
	const typed = "a\x1b[200~b\rc\x1b[201~\x1b[A\r"
	for cut := range len(typed) {
		keys := io.MultiReader(strings.NewReader(typed[:cut]), strings.NewReader(typed[cut:]))
		read, err := io.ReadAll(&editorInput{keys: keys})
		testenv.Must(t, err)
		testenv.Equal(t, string(read), "ab"+pastedNewline+"c\x1b[A\r")
	}
}
