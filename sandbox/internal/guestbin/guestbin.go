// Package guestbin provides the corf-guest program for a sandbox's platform:
// the embedded one if there is one, and otherwise one built from this version's source.
package guestbin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/corf-dev/corf/internal/store"
)

// keepOthers spares the guests of another corf that is using the same cache.
const keepOthers = time.Hour

var mu sync.Mutex // a second caller waits for the first one's build

// Path returns the guest for goos/goarch, from a cache under dir. It tells
// progress, if that is set, when it has to build one.
func Path(ctx context.Context, dir, goos, goarch string, progress func(string)) (string, error) {
	mu.Lock()
	defer mu.Unlock()
	version, err := fingerprint()
	if err != nil {
		return "", err
	}
	platform := goos + "-" + goarch
	prefix := filepath.Join(dir, "guests", platform+"-")
	// Readable by the sandbox's user, who sees this one file and not its directory.
	return prefix + version, store.Provide(prefix+version, 0o555, func(draft string) error {
		removeOld(prefix)
		if err := extract(platform, draft); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if progress != nil {
			progress("Building corf-guest for " + platform + ", once")
		}
		return build(ctx, goos, goarch, draft)
	})
}

// removeOld takes only names away: running guests keep their files.
func removeOld(prefix string) {
	others, _ := filepath.Glob(prefix + "*")
	for _, other := range others {
		if info, err := os.Stat(other); err == nil && time.Since(info.ModTime()) > keepOthers {
			_ = os.Remove(other)
		}
	}
}

// fingerprint changes whenever corf itself does, which a version string may not.
func fingerprint() (string, error) {
	self, err := os.Stat(runningProgram())
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d", self.Size(), self.ModTime().UnixNano()))
	return fmt.Sprintf("%x", sum[:8]), nil
}

func runningProgram() string {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe" // still this program after an upgrade replaced its file
	}
	path, _ := os.Executable()
	return path
}
