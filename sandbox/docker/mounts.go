package docker

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/docker/docker/api/types/mount"

	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/internal/guestcmd"
	"github.com/corf-dev/corf/sandbox/internal/naming"
	"github.com/corf-dev/corf/sandbox/internal/owner"
)

// mounts returns all that a container has besides its image.
func (b *Backend) mounts(engine *engine, spec sandbox.Spec, l layout, user owner.User, guest string) ([]mount.Mount, error) {
	mounts, err := b.accountMounts(spec, l, user)
	if err != nil {
		return nil, err
	}
	own := l.volumeMounts(spec, user, guest)
	if l.needsNoVolume(engine, spec, user) {
		own, err = b.bindMounts(engine, spec, user, guest)
		if err != nil {
			return nil, err
		}
	}
	mounts = slices.Concat(mounts, own, l.workspaceMounts(spec))
	if b.canMount(engine, l) {
		for _, added := range spec.Mounts() {
			mounts = append(mounts, mount.Mount{Type: mount.TypeBind, Source: added.Source, Target: added.Target, ReadOnly: !added.Writable})
		}
	}
	if !l.sharedFilesystem {
		return mounts, nil
	}
	for _, shown := range spec.ReadOnlyMounts() {
		mounts = append(mounts, readOnly(shown[0], shown[1]))
	}
	if engine.podman { // Podman writes no resolv.conf for a container without a network
		resolvConf := filepath.Join(b.options.Dir, "accounts", "resolv.conf")
		if err := store.ProvideText(resolvConf, 0o444, guestcmd.ResolvConf); err != nil {
			return nil, err
		}
		mounts = append(mounts, readOnly(resolvConf, "/etc/resolv.conf"))
	}
	socketDir, err := b.directSocket(spec.Name).mount()
	return append(mounts, socketDir), err
}

// needsNoVolume reports whether the gateway can make a container's home itself. That spares
// the engine's copy into a volume, which takes a fifth of a container's start.
func (l layout) needsNoVolume(engine *engine, spec sandbox.Spec, user owner.User) bool {
	canOwn := engine.rootless || os.Getuid() == 0 || os.Getuid() == user.UID
	// On other systems the engine is in a virtual machine, in which a mounted home is slow.
	return l.sharedFilesystem && !spec.Root && canOwn && runtime.GOOS == "linux"
}

// bindMounts shows the guest and a home from this machine.
func (b *Backend) bindMounts(engine *engine, spec sandbox.Spec, user owner.User, guest string) ([]mount.Mount, error) {
	home := cmp.Or(spec.Home, b.ownHome(spec.Name))
	err := os.MkdirAll(home, 0o700)
	if err == nil && os.Getuid() == 0 && !engine.rootless {
		err = os.Chown(home, user.UID, user.GID)
	}
	return []mount.Mount{readOnly(guest, guestPath), {Type: mount.TypeBind, Source: home, Target: guestcmd.Home}}, err
}

// ownHome names the home that is removed with a container.
func (b *Backend) ownHome(name string) string {
	return filepath.Join(b.options.Dir, "container-homes", name)
}

// volumeMounts returns the volume that provision fills with the guest and a home.
func (l layout) volumeMounts(spec sandbox.Spec, user owner.User, guest string) []mount.Mount {
	mounts := []mount.Mount{{Type: mount.TypeVolume, Target: volume}}
	if user.UID == 0 { // root owns the volume, and could replace a copy of the guest in it
		mounts = append(mounts, readOnly(guest, guestPath))
	}
	if spec.Home != "" {
		mounts = append(mounts, l.homeMount(spec))
	}
	return mounts
}

// homeMount shows a home that outlasts the container. provision gives it to the user.
func (l layout) homeMount(spec sandbox.Spec) mount.Mount {
	if l.sharedFilesystem {
		return mount.Mount{Type: mount.TypeBind, Source: spec.Home, Target: guestcmd.Home}
	}
	return volumeFor(spec.Installation, spec.Home, guestcmd.Home)
}

// volumeFor mounts the volume that stands in for a directory of this machine.
func volumeFor(installation, dir, target string) mount.Mount {
	options := &mount.VolumeOptions{NoCopy: true, Labels: map[string]string{installationLabel: installation}}
	return mount.Mount{Type: mount.TypeVolume, Source: naming.Volume(installation, dir), Target: target, VolumeOptions: options}
}

func readOnly(source, target string) mount.Mount {
	return mount.Mount{Type: mount.TypeBind, Source: source, Target: target, ReadOnly: true}
}
