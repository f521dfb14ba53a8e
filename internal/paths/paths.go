// Package paths tells whether one path lies inside another.
package paths

import (
	"os"
	"path/filepath"
)

// Within reports whether path is dir or lies under it. It compares only the names.
func Within(dir, path string) bool {
	inside, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(inside)
}

// Contains is like [Within], but follows links and compares the files, whose names may differ in case.
// The directory must exist, and path need not.
func Contains(dir, path string) bool {
	outer, err := os.Stat(dir)
	if err != nil {
		return false
	}
	for path, _ = filepath.Abs(path); ; path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if info, err := os.Stat(path); err == nil && os.SameFile(outer, info) {
			return true
		} else if path == filepath.Dir(path) {
			return false
		}
	}
}
