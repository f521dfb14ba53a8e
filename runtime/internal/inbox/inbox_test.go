package inbox

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
)

func TestLongRunIsRememberedAsLongAsAnyOther(t *testing.T) {
	path := filepath.Join(t.TempDir(), "inbox.jsonl")
	in, err := Open(path)
	testenv.Must(t, err)
	end := func(id string) { testenv.Must(t, in.Put(Record{ID: id, Outcome: &Outcome{}})) }
	testenv.Must(t, in.Put(Record{ID: "long", Text: "text"}))
	for i := range keptOutcomes {
		end(fmt.Sprint(i))
	}
	testenv.Equal(t, in.Backlog(), 4)
	end("long")
	end("next")
	testenv.Must(t, in.Close())

	in, err = Open(path)
	testenv.Must(t, err)
	defer in.Close()
	_, long := in.Find("long")
	_, oldest := in.Find("1")
	testenv.Equal(t, fmt.Sprint(long, oldest, in.Backlog()), "true false 0")
}
