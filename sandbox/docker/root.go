package docker

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/docker/docker/api/types/container"

	"github.com/corf-dev/corf/internal/paths"
	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/internal/owner"
)

// grantRoot takes away the hardening that stands in the way of sudo.
func grantRoot(host *container.HostConfig) {
	host.CapAdd, host.ReadonlyRootfs = owner.RootCapabilities, false
	host.SecurityOpt = slices.DeleteFunc(host.SecurityOpt, func(option string) bool { return option == noNewPrivileges })
}

// checkRoot refuses to give the machine's root a directory of the user's, in which it could leave a setuid program.
func (b *Backend) checkRoot(engine *engine, spec sandbox.Spec) error {
	if !spec.Root || engine.rootless || engine.remapped {
		return nil
	}
	const remedy = "use a rootless engine or userns-remap, or a target without root"
	if len(spec.Mounts()) > 0 {
		return errors.New("root: true is refused together with mounts, since root in this engine's containers is the machine's: " + remedy)
	}
	if !spec.Private && !paths.Contains(filepath.Dir(b.options.Dir), spec.Workspace) {
		return fmt.Errorf("root: true is refused together with your directory %s, since root in this engine's containers is the machine's: %s", spec.Workspace, remedy)
	}
	return nil
}
