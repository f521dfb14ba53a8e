package docker

import (
	"cmp"
	"context"
	"fmt"
	"path"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/mount"

	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/internal/guestbin"
	"github.com/corf-dev/corf/sandbox/internal/guestcmd"
	"github.com/corf-dev/corf/sandbox/internal/owner"
)

// createStandalone makes a container that has no directory of this machine's, apart from that of its direct socket.
func (b *Backend) createStandalone(ctx context.Context, engine *engine, spec sandbox.Spec) error {
	if err := b.checkRuntime(ctx, cmp.Or(spec.Standalone.Runtime, b.options.Runtime)); err != nil {
		return err
	}
	image, err := b.standaloneImage(ctx, spec)
	if err != nil {
		return err
	}
	guest, err := guestbin.Path(ctx, b.options.Dir, "linux", image.Architecture, spec.Progress)
	if err != nil {
		return err
	}
	l, err := b.createContainer(ctx, engine, spec, func(l layout) (container.CreateRequest, error) {
		host, err := b.standaloneHost(engine, spec, l)
		return container.CreateRequest{Config: standaloneConfig(spec, image.ID, l), HostConfig: host}, err
	})
	if err != nil {
		return err
	}
	if err := b.provisionStandalone(ctx, spec, guest); err != nil {
		return fmt.Errorf("copying the guest into the container: %w", b.explain(err))
	}
	return b.start(ctx, engine, spec.Name, l)
}

func (b *Backend) standaloneImage(ctx context.Context, spec sandbox.Spec) (image.InspectResponse, error) {
	name := spec.Standalone.Image
	if name == "" {
		return b.ensureImage(ctx, nil, spec.Progress)
	}
	if err := b.ensurePulled(ctx, name, spec.Progress); err != nil {
		return image.InspectResponse{}, err
	}
	return b.inspectImage(ctx, name)
}

func standaloneConfig(spec sandbox.Spec, image string, l layout) *container.Config {
	serve := guestcmd.StandaloneOptions(spec.SecretHash)
	serve.Socket, serve.Root = guestcmd.Socket, spec.Root
	if l.sharedFilesystem {
		serve.DirectSocketDir = directSocketMount
	}
	config := guestConfig(spec, image, l, owner.Fallback)
	config.Entrypoint, config.Env = serve.Command(guestPath), []string{"HOME=" + guestcmd.StandaloneHome}
	return config
}

func (b *Backend) standaloneHost(engine *engine, spec sandbox.Spec, l layout) (*container.HostConfig, error) {
	mounts := []mount.Mount{{Type: mount.TypeVolume, Target: volume}}
	if !spec.Root { // the engine fills these from the image, and provisionStandalone can then write into them
		mounts = append(mounts, mount.Mount{Type: mount.TypeVolume, Target: "/etc"}, mount.Mount{Type: mount.TypeVolume, Target: path.Dir(guestcmd.StandaloneHome)})
	}
	if l.sharedFilesystem {
		socketDir, err := b.directSocket(spec.Name).mount()
		if err != nil {
			return nil, err
		}
		mounts = append(mounts, socketDir)
	}
	options := b.options
	options.Memory, options.CPUs = cmp.Or(spec.Standalone.Memory, options.Memory), cmp.Or(spec.Standalone.CPUs, options.CPUs)
	options.Runtime = cmp.Or(spec.Standalone.Runtime, options.Runtime)
	host := options.hardened(engine, l, mounts)
	if spec.Root {
		grantRoot(host)
		host.Tmpfs = nil // /tmp is on disk then, with all else that a snapshot holds
	}
	return host, nil
}

// provisionStandalone copies the guest in. Without root, the guest cannot make its user and the home itself.
func (b *Backend) provisionStandalone(ctx context.Context, spec sandbox.Spec, guest string) error {
	program, file, err := guestItem(guest)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := b.copyIn(ctx, spec.Name, volume, program); err != nil || spec.Root {
		return err
	}
	homes, name := path.Split(guestcmd.StandaloneHome)
	return cmp.Or(
		b.copyIn(ctx, spec.Name, "/etc", textItems(owner.Fallback.StandaloneAccounts())...),
		b.copyIn(ctx, spec.Name, homes, dirItem(name, 0o755, owner.Fallback)),
	)
}
