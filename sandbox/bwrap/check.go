package bwrap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/corf-dev/corf/internal/child"
	"github.com/corf-dev/corf/sandbox/internal/deadline"
)

// Check starts a trial sandbox. If that fails, the error says what to do.
func (b *Backend) Check(ctx context.Context) error {
	if runtime.GOOS != "linux" {
		return errors.New("bubblewrap needs Linux: install a Docker engine, with `brew install --cask docker-desktop`")
	}
	if _, err := exec.LookPath("bwrap"); err != nil {
		return fmt.Errorf("bubblewrap is not installed: run `sudo %s bubblewrap`", findPackageManager().install)
	}
	if output, err := try(ctx, []string{"true"}); err != nil {
		return fmt.Errorf("bubblewrap cannot start (%s): %s", output, namespaceAdvice())
	}
	if b.browser {
		return b.checkBrowser(ctx)
	}
	return nil
}

// try runs one command in a throwaway sandbox. args are bubblewrap's options, and then the command.
func try(ctx context.Context, args []string) (output string, err error) {
	ctx, cancel := context.WithTimeout(ctx, deadline.Answer)
	defer cancel()
	command := child.Command(ctx, "bwrap", append(isolation(), args...)...)
	command.Env = environment
	combined, err := command.CombinedOutput()
	if ctx.Err() != nil {
		return "it did not finish in time", context.Cause(ctx)
	}
	return strings.TrimSpace(string(combined)), err
}

func namespaceAdvice() string {
	for _, setting := range []struct{ name, off, on string }{
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "0"},
		{"kernel.unprivileged_userns_clone", "0", "1"},
		{"user.max_user_namespaces", "0", "15000"},
	} {
		value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(setting.name, ".", "/"))
		if strings.TrimSpace(string(value)) == setting.off {
			return fmt.Sprintf("user namespaces are turned off: run `sudo sysctl -w %s=%s`", setting.name, setting.on)
		}
	}
	return "this machine allows no namespaces, as inside most containers: point DOCKER_HOST at an engine instead"
}
