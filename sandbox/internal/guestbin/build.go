package guestbin

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"github.com/corf-dev/corf/internal/child"
)

const module = "github.com/corf-dev/corf"

func build(ctx context.Context, goos, goarch, path string) error {
	if _, err := exec.LookPath("go"); err != nil {
		return fmt.Errorf("this corf holds no guest for %s/%s, and needs Go to build one: install Go, or use a release archive", goos, goarch)
	}
	source, err := sourceDir(ctx)
	if err != nil {
		return err
	}
	// The flags are the Makefile's, so that both share the compiled packages in Go's build cache.
	command := child.Command(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./cmd/corf-guest")
	command.Dir = source
	command.Env = append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0", "GOFLAGS=", "GOWORK=off")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("building corf-guest in %s: %w\n%s", source, err, output)
	}
	return nil
}

// sourceDir returns the directory that this program was built in, if that still
// exists. Otherwise it downloads the same version into Go's module cache.
func sourceDir(ctx context.Context) (string, error) {
	_, thisFile, _, _ := runtime.Caller(0)
	if _, err := os.Stat(thisFile); err == nil && filepath.IsAbs(thisFile) {
		return filepath.Join(thisFile, "../../../.."), nil
	}
	command := child.Command(ctx, "go", "mod", "download", "-json", module+"@"+moduleVersion())
	command.Dir = os.TempDir()
	output, err := command.Output()
	var download struct{ Dir, Error string }
	if json.Unmarshal(output, &download) != nil || err != nil {
		return "", fmt.Errorf("cannot fetch Corf's source to build its guest (%s): build corf with `make build`, which embeds one, or without -trimpath", download.Error)
	}
	return download.Dir, nil
}

func moduleVersion() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	for _, dependency := range info.Deps {
		if dependency.Path == module {
			return dependency.Version
		}
	}
	return info.Main.Version
}
