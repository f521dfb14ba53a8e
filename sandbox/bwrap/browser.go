package bwrap

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/corf-dev/corf/images"
)

const (
	// driverPath holds what the browser's image has there: Playwright's driver, node and chromium.
	driverPath = "/opt/playwright"
	oldestNode = 20 // that Playwright runs on
)

// NewBrowser returns a back end whose sandboxes can run the machine's Chromium,
// once [Backend.InstallBrowser] has been called for dir.
func NewBrowser(dir string) *Backend {
	return &Backend{dir: dir, browser: true}
}

func driverScript() string {
	script, _ := fs.ReadFile(images.Browser(), "driver.sh") // embedded
	return string(script)
}

// driverDir changes with the driver's version, so that an old one is never used.
func (b *Backend) driverDir() string {
	return filepath.Join(b.dir, "playwright", fmt.Sprintf("%.6x", sha256.Sum256([]byte(driverScript()))))
}

func (b *Backend) browserMounts() []string {
	if !b.browser {
		return nil
	}
	return []string{
		"--dir", filepath.Dir(driverPath), "--ro-bind", b.driverDir(), driverPath,
		"--ro-bind-try", "/etc/chromium", "/etc/chromium", "--ro-bind-try", "/etc/chromium.d", "/etc/chromium.d",
	}
}

func (b *Backend) checkBrowser(ctx context.Context) error {
	if _, err := os.Stat(b.driverDir()); err != nil {
		return errors.New("the browser is not set up on this machine: run `corf browser install`")
	}
	for _, program := range []string{"node", "chromium"} {
		if output, err := try(ctx, slices.Concat(b.browserMounts(), []string{driverPath + "/" + program, "--version"})); err != nil {
			return fmt.Errorf("%s does not start in a sandbox, which sees only /usr (%.300s): install it there, not as a snap, and run `corf browser install`", program, output)
		}
	}
	return nil
}
