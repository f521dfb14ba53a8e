package memory

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/runtime/config"
)

func TestASearchSeesWhatWasJustSaved(t *testing.T) {
	n := open(t, nil)
	testenv.Must(t, os.Remove(n.workspace))
	n.finds("apple")
	n.write("memory/a/b/new.md", "apple")
	n.write("memory/a/other.txt", "apple")
	n.write("AGENTS.md", "apple")
	n.finds("apple", "memory/a/b/new.md:1-1")
	testenv.Must(t, os.Rename(n.path("memory/a"), n.path("memory/c")))
	n.finds("apple", "memory/c/b/new.md:1-1")
	testenv.Must(t, os.RemoveAll(n.path("memory")))
	n.finds("apple")

	filler := strings.Repeat("# Filler\n"+strings.Repeat("x ", 300)+"\n", 2)
	n.write("USER.md", filler+"# Last\npear")
	n.finds("pear", "USER.md:5-6")
	n.write("USER.md", "\n\n"+filler+"# Last\npear")
	n.finds("pear", "USER.md:7-8")
}

func TestAnEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	t.Parallel()
	n := open(t, nil)
	save := func(word string) {
		n.write("MEMORY.md", word)
		testenv.Must(t, os.Chtimes(n.path("MEMORY.md"), time.Unix(1, 0), time.Unix(1, 0)))
	}
	age := func() {
		testenv.Eventually(t, "the note's stamp is trusted", func() bool {
			found, err := list(n.workspace)
			return err == nil && found.stamps["MEMORY.md"] != ""
		})
	}
	for _, word := range []string{"apple", "lemon", "mango"} {
		save(word)
		n.finds(word, "MEMORY.md:1-1")
	}
	age()
	n.finds("mango", "MEMORY.md:1-1")
	n.restart()
	save("peach")
	age()
	n.finds("peach", "MEMORY.md:1-1")
	n.finds("mango")
}

func TestPlantedFilesAreLeftOutAndNamed(t *testing.T) {
	n := open(t, nil)
	outside := filepath.Join(t.TempDir(), "private.md")
	testenv.Must(t, os.WriteFile(outside, []byte("apple"), 0o600))
	n.write("kept.txt", "apple")
	n.write("memory/huge.md", "apple")
	testenv.Must(t, os.Truncate(n.path("memory/huge.md"), maxNote+1))
	testenv.Must(t, os.Symlink("../kept.txt", n.path("memory/inside.md")))
	testenv.Must(t, os.Symlink(outside, n.path("memory/link.md")))
	testenv.Must(t, os.Symlink(filepath.Dir(outside), n.path("memory/folder")))
	testenv.Must(t, syscall.Mkfifo(n.path("MEMORY.md"), 0o600))
	n.finds("apple", "memory/inside.md:1-1")
	testenv.Contains(t, n.notices("apple"), "MEMORY.md is not searched", "memory/link.md is not searched", "huge.md is not searched: it is over 8 MiB")
	for name, complaint := range map[string]string{
		"MEMORY.md": "not a regular file", "memory/link.md": "escapes", "memory/folder/private.md": "escapes", "memory/huge.md": "over 8 MiB",
		"memory/../kept.txt": "not a note", outside: "not a note", "memory/none.md": "there is no note",
	} {
		_, err := n.Lines("main", name)
		testenv.Fails(t, err, complaint)
	}
	testenv.Must(t, os.RemoveAll(n.path("memory")))
	testenv.Must(t, syscall.Mkfifo(n.path("memory"), 0o600))
	testenv.Contains(t, n.notices("apple"), "memory is not searched")
}

func TestANoteInAnotherEncodingIsSearchedAndNamed(t *testing.T) {
	n := open(t, nil)
	n.write("MEMORY.md", "# Food\nThe caf\xe9 has soup.")
	n.finds("soup", "MEMORY.md:1-2")
	testenv.Contains(t, n.notices("soup"), "part of MEMORY.md is not searched: line 2 is not UTF-8")
}

func TestAnUnreadableWorkspaceIsAnErrorAndNotNoMatches(t *testing.T) {
	n := open(t, nil)
	testenv.Must(t, os.Remove(n.workspace))
	testenv.Must(t, os.WriteFile(n.workspace, nil, 0o600))
	_, err := n.Search(t.Context(), "main", "apple", 0)
	testenv.Fails(t, err, "cannot read the workspace")
}

func TestABadIndexIsBuiltAnew(t *testing.T) {
	const page, versionAt = 4096, 63 // in SQLite's file format
	for name, damage := range map[string]func([]byte) []byte{
		"garbage":   func([]byte) []byte { return []byte(strings.Repeat("garbage", 999)) },
		"cut short": func(b []byte) []byte { return b[:2*page] },
		"pages":     func(b []byte) []byte { return append(b[:3*page], bytes.Repeat([]byte{0xff}, len(b)-3*page)...) },
		"newer":     func(b []byte) []byte { b[versionAt]++; return b },
	} {
		t.Run(name, func(t *testing.T) {
			n := open(t, nil)
			n.write("MEMORY.md", "apple")
			n.finds("apple", "MEMORY.md:1-1")
			n.restart()
			file := n.dir.Path("agents/main/memory.sqlite")
			content, err := os.ReadFile(file)
			testenv.Must(t, err)
			testenv.Must(t, os.WriteFile(file, damage(content), 0o600))
			n.finds("apple", "MEMORY.md:1-1")
			n.restart()
			rebuilt, err := openStore(file)
			testenv.Must(t, err)
			defer rebuilt.db.Close()
			testenv.Equal(t, len(rebuilt.notes), 1)
		})
	}
}

func TestSearchWorksWhereNoIndexCanBeWritten(t *testing.T) {
	n := open(t, nil)
	testenv.Must(t, os.WriteFile(string(n.dir), nil, 0o600))
	n.write("MEMORY.md", "apple")
	n.finds("apple", "MEMORY.md:1-1")
}

func TestSearchesSideBySideEachSeeTheirOwnSave(t *testing.T) {
	n := open(t, serveEmbeddings(t))
	var writers sync.WaitGroup
	for _, word := range []string{"apple", "lemon", "mango"} {
		writers.Go(func() {
			for i := range 10 {
				name, saved := "memory/"+word+".md", fmt.Sprint(word, i)
				n.write(name, saved)
				if hits := n.search(saved).Hits; len(hits) == 0 || hits[0].Snippet != saved {
					t.Errorf("%s: got %+v", saved, hits)
				}
				if _, err := n.Status(t.Context(), "main", i == 5); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
}

func TestNoSearchWaitsForAnothersListOfModels(t *testing.T) {
	e := new(embedder)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if e.mu.TryLock() {
			e.mu.Unlock()
			fmt.Fprint(w, `{"data": [{"id": "tiny-embed"}]}`)
		}
	}))
	defer server.Close()
	testenv.Equal(t, e.offered(t.Context(), config.Provider{BaseURL: server.URL}), "tiny-embed")
}
