package driver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/mxschmitt/playwright-go"

	"github.com/corf-dev/corf/browser/internal/wire"
	"github.com/corf-dev/corf/internal/regular"
	"github.com/corf-dev/corf/internal/store"
)

// These files are in this sandbox's workspace, which outlasts it and which no command sees.
const (
	counterFile  = "counters.json"
	stateVersion = 1
)

// savedState is what a session keeps when its browser stops or dies.
type savedState struct {
	counters stored[counters]
	cookies  stored[[]playwright.Cookie]
	storage  localStorage
}

// counters hold the last ref and the last tab number that were used.
type counters struct {
	Ref int `json:"ref"`
	Tab int `json:"tab"`
}

func (s *savedState) load() error {
	return cmp.Or(s.counters.load(counterFile), s.cookies.load(wire.CookieFile), s.storage.load())
}

func (s *savedState) save() error {
	return errors.Join(s.counters.save(), s.cookies.save(), s.storage.save())
}

// stored is a value with a file of its own.
type stored[T any] struct {
	Version int `json:"version"`
	Value   T   `json:"value"`

	path   string
	onDisk []byte
}

func (s *stored[T]) load(path string) error {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err = json.Unmarshal(content, s)
	if s.Version > stateVersion {
		return store.TooNew("the browser's "+path, s.Version, stateVersion)
	} else if err != nil || s.Version != stateVersion { // a power cut may leave half a file, which then costs a sign-in
		*s = stored[T]{Version: stateVersion}
	}
	s.path = path
	return nil
}

// save writes the value if it has changed. It does not sync, which would slow down every call.
func (s *stored[T]) save() error {
	content, err := json.Marshal(s)
	if err != nil || bytes.Equal(content, s.onDisk) {
		return err
	}
	err = regular.Replace(regular.Unconfined, s.path, func(file *os.File) error {
		_, err := file.Write(content)
		return err
	})
	if err == nil {
		s.onDisk = content
	}
	return err
}
