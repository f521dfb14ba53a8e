// Package store keeps state on disk in the ways that survive a crash: documents that
// are replaced atomically, logs that are only appended to, and files that are made once.
package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/google/renameio/v2"
)

// Replace writes a private file so that a crash leaves either the old content or the new.
func Replace(path string, content []byte) error {
	dir := filepath.Dir(path)
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = renameio.WriteFile(path, content, 0o600, renameio.WithTempDir(dir))
	}
	if err != nil {
		return explain(err)
	}
	return flush(dir)
}

// draft matches the name that a document has while Replace writes it.
var draft = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\..+\.(jsonl?|letter)\d+$`) })

// RemoveDrafts removes what crashes have left of Replace's work, in the folders under top that match a pattern.
func RemoveDrafts(top string, patterns ...string) {
	for _, pattern := range patterns {
		hidden, _ := fs.Glob(os.DirFS(top), path.Join(pattern, ".*"))
		for _, name := range hidden {
			if draft().MatchString(path.Base(name)) {
				_ = os.Remove(filepath.Join(top, name))
			}
		}
	}
}

// Save replaces path with a JSON document, which has a "version" member.
func Save(path string, document any) error {
	content, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	return Replace(path, append(content, '\n'))
}

// Load reads what Save wrote, unless its version is above newest.
// A missing file leaves document as it is.
func Load(path string, newest int, document any) error {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := CheckVersion(path, content, newest); err != nil {
		return err
	}
	if err := json.Unmarshal(content, document); err != nil {
		return Damaged(path, err)
	}
	return nil
}

// CheckVersion refuses a JSON object whose "version" is above newest.
func CheckVersion(path string, object []byte, newest int) error {
	var header struct{ Version int }
	if err := json.Unmarshal(object, &header); err != nil {
		return Damaged(path, err)
	}
	if header.Version > newest {
		return TooNew(path, header.Version, newest)
	}
	return nil
}

// TooNew describes a file that a later Corf wrote.
func TooNew(path string, version, newest int) error {
	return fmt.Errorf("%s has format %d, and this Corf knows only up to %d: upgrade Corf", path, version, newest)
}

// Damaged describes stored content that does not parse.
func Damaged(where string, cause error) error {
	return fmt.Errorf("%s is damaged (%w): mend it, or restore it from a backup", where, cause)
}

// flush makes a file's content last, or a directory's new names.
func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
