package bwrap

import (
	"cmp"
	"errors"
	"os"

	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/internal/guestcmd"
	"github.com/corf-dev/corf/sandbox/internal/owner"
)

// userFor returns the user that a sandbox's commands run as. That is the workspace's owner, unless the sandbox is standalone.
func userFor(spec sandbox.Spec) (owner.User, error) {
	switch {
	case spec.Standalone == nil:
		return owner.Of(spec.Workspace)
	case os.Getuid() == 0:
		return owner.Fallback, nil
	}
	return owner.User{UID: os.Getuid(), GID: os.Getgid()}, nil
}

// limitsFor returns the back end's limits, or those that a standalone sandbox asks for.
func (b *Backend) limitsFor(spec sandbox.Spec) Limits {
	limits := b.limits
	if own := spec.Standalone; own != nil {
		limits.Memory, limits.CPUs = cmp.Or(own.Memory, limits.Memory), cmp.Or(own.CPUs, limits.CPUs)
	}
	return limits
}

// makeStandalone renames the user in the files that makeFiles has written, and returns the arguments that mount the home.
func (b *Backend) makeStandalone(name string, user owner.User) (args []string, err error) {
	for file, content := range user.StandaloneAccounts() {
		err = errors.Join(err, os.WriteFile(b.path(name, file), []byte(content), 0o600))
	}
	return []string{"--dir", "/home", "--bind", b.path(name, "home"), guestcmd.StandaloneHome, "--setenv", "HOME", guestcmd.StandaloneHome}, err
}
