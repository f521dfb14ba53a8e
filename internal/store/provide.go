package store

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/corf-dev/corf/internal/text"
)

// Provide creates path if it does not exist, by calling write to fill a temporary file.
// When processes race, the first file stays, because someone may already be reading or mounting it.
func Provide(path string, mode fs.FileMode, write func(draft string) error) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return WriteError{err}
	}
	draft := path + "." + rand.Text()
	defer os.Remove(draft)
	if err := write(draft); err != nil {
		return WriteError{err}
	}
	if err := errors.Join(os.Chmod(draft, mode), syncPath(draft)); err != nil {
		return WriteError{err}
	}
	if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return WriteError{err}
	}
	if err := syncPath(filepath.Dir(path)); err != nil {
		return WriteError{err}
	}
	return nil
}

// ProvideText is like [Provide], with the content given as a string.
func ProvideText(path string, mode fs.FileMode, content string) error {
	return Provide(path, mode, func(draft string) error { return os.WriteFile(draft, []byte(content), mode) })
}

// Secret returns the text in path. If there is no such file, Secret first creates it with 256 random bits.
func Secret(path string) (string, error) {
	random := make([]byte, 32)
	rand.Read(random)
	if err := ProvideText(path, 0o600, hex.EncodeToString(random)+"\n"); err != nil {
		return "", err
	}
	content, err := os.ReadFile(path)
	return strings.TrimSpace(text.Decode(content)), err
}
