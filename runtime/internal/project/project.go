// Package project inspects a directory of the user's in which a session is to work: whether
// commands may be given it, and how git is set up there. It trusts no file in that directory.
package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corf-dev/corf/internal/paths"
	"github.com/corf-dev/corf/internal/state"
)

// A project is mounted at its own path, so it can neither be nor hold one of systemDirs, nor lie in one of reservedDirs.
var (
	systemDirs   = []string{"/usr/bin", "/usr/lib", "/usr/local", "/usr/share", "/tmp", "/private/tmp", "/var", "/run", "/opt", "/home", "/Users"}
	reservedDirs = []string{"/bin", "/sbin", "/lib", "/lib64", "/etc", "/proc", "/sys", "/dev", "/corf", "/skills"}
)

// keyDirs are the directories in a home that hold keys and logins. A project can neither be nor hold one.
var keyDirs = []string{".ssh", ".gnupg", ".aws", ".kube", ".docker", ".config/gh", ".config/gcloud"}

// Resolve returns the real path of dir. It refuses a directory that would give commands the user's keys, the system or Corf's state.
func Resolve(dir string, own state.Dir) (string, error) {
	dir, _ = state.ExpandHome(dir) // without a home it is not absolute
	if !filepath.IsAbs(dir) {
		return "", fmt.Errorf("%q is not an absolute path", dir)
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if info, statErr := os.Stat(resolved); err != nil || statErr != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory on the gateway's machine", dir)
	}
	home, _ := os.UserHomeDir()
	switch {
	case strings.ToValidUTF8(resolved, "") != resolved:
		return "", fmt.Errorf("the path %q is not UTF-8: rename the directory", resolved)
	case home != "" && paths.Contains(resolved, home):
		return "", fmt.Errorf("%s holds your home, with your keys and settings: name the project's own directory", dir)
	case home != "" && slices.ContainsFunc(keyDirs, func(name string) bool { return containsExisting(resolved, filepath.Join(home, name)) }):
		return "", fmt.Errorf("%s holds your keys or logins: name the project's own directory", dir)
	case paths.Contains(resolved, string(own)) || paths.Contains(resolved, own.Config()) || paths.Contains(string(own), resolved):
		return "", fmt.Errorf("%s overlaps Corf's state in %s, which commands must not reach: name another directory, or move CORF_HOME", dir, own)
	case slices.ContainsFunc(systemDirs, func(system string) bool { return paths.Contains(resolved, system) }),
		slices.ContainsFunc(reservedDirs, func(reserved string) bool { return paths.Contains(reserved, resolved) }):
		return "", fmt.Errorf("%s is a directory of the system, which a sandbox needs for itself: name the project's own directory", dir)
	}
	return resolved, nil
}

func containsExisting(dir, inner string) bool {
	_, err := os.Stat(inner)
	return err == nil && paths.Contains(dir, inner)
}
