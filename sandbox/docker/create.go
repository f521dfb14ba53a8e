package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/internal/deadline"
	"github.com/corf-dev/corf/sandbox/internal/guestbin"
	"github.com/corf-dev/corf/sandbox/internal/guestcmd"
	"github.com/corf-dev/corf/sandbox/internal/naming"
	"github.com/corf-dev/corf/sandbox/internal/owner"
)

// A volume holds the guest and the home if they cannot be mounted from this machine: nothing can be
// copied into a read-only root, and a home should be on disk. It is removed with its container.
const (
	volume    = "/corf"
	guestPath = volume + "/corf-guest"
)

// cpuPeriod is the kernel's default, in microseconds.
const cpuPeriod = 100_000

const noNewPrivileges = "no-new-privileges"

// Create implements [sandbox.Backend].
func (b *Backend) Create(ctx context.Context, spec sandbox.Spec) error {
	engine, err := b.describeEngine(ctx)
	if err != nil {
		return err
	}
	if spec.Standalone != nil {
		return b.createStandalone(ctx, engine, spec)
	}
	if err := b.checkRuntime(ctx, b.options.Runtime); err != nil {
		return err
	}
	if err := b.checkRoot(engine, spec); err != nil {
		return err
	}
	workspaceOwner, err := owner.Of(spec.Workspace)
	if err != nil {
		return err
	}
	image, err := b.ensureImage(ctx, spec.Packages(), spec.Progress)
	if err != nil {
		return err
	}
	guest, err := guestbin.Path(ctx, b.options.Dir, "linux", image.Architecture, spec.Progress)
	if err != nil {
		return err
	}
	l, err := b.createContainer(ctx, engine, spec, func(l layout) (container.CreateRequest, error) {
		user := engine.userFor(l, workspaceOwner)
		mounts, err := b.mounts(engine, spec, l, user, guest)
		host := b.options.hardened(engine, l, mounts)
		if spec.Root {
			grantRoot(host)
		}
		return container.CreateRequest{Config: guestConfig(spec, image.ID, l, user), HostConfig: host}, err
	})
	if err != nil {
		return err
	}
	if len(spec.Mounts()) > 0 && !b.canMount(engine, l) {
		return errors.New("the engine does not see this machine's files, so the target can have no mounts: copy the files in with `corf cp`")
	}
	if l.source == "" && !l.sharedFilesystem && spec.Progress != nil {
		spec.Progress(fmt.Sprintf("The engine cannot mount %s, so commands work in its volume %s", spec.Workspace, naming.Volume(spec.Installation, spec.Workspace)))
	}
	if user := engine.userFor(l, workspaceOwner); !l.needsNoVolume(engine, spec, user) {
		if err := b.provision(ctx, spec, guest, l, user); err != nil {
			return fmt.Errorf("copying the guest into the container: %w", b.explain(err))
		}
	}
	return b.start(ctx, engine, spec.Name, l)
}

// createContainer creates what describe returns for the first layout that works, and warns of the limits that it lacks.
func (b *Backend) createContainer(ctx context.Context, engine *engine, spec sandbox.Spec, describe func(layout) (container.CreateRequest, error)) (layout, error) {
	var created container.CreateResponse
	l, err := b.tryLayouts(ctx, engine, spec, func(l layout) error {
		request, err := describe(l)
		if err != nil {
			return err
		}
		ctx, cancel := deadline.WithGrace(ctx)
		defer cancel()
		created, err = b.client.ContainerCreate(ctx, request.Config, request.HostConfig, nil, nil, spec.Name)
		return err
	})
	if err != nil {
		return l, b.explain(err)
	}
	if engine.unlimited {
		b.warn(spec, "a rootless engine limits no memory, CPU or processes without cgroup v2 and systemd")
	}
	for _, warning := range created.Warnings { // such as of a limit that its kernel lacks
		b.warn(spec, warning)
	}
	return l, nil
}

func (b *Backend) start(ctx context.Context, engine *engine, name string, l layout) error {
	if err := b.client.ContainerStart(ctx, name, container.StartOptions{}); err != nil {
		return engine.explainStart(b.explain(err))
	}
	if !l.sharedFilesystem {
		return nil
	}
	return b.directSocket(name).moveOut(ctx)
}

// warn logs each warning once, and shows it to whoever waits.
func (b *Backend) warn(spec sandbox.Spec, warning string) {
	if _, logged := b.warnings.LoadOrStore(warning, nil); !logged {
		slog.Warn("a container is not as it was asked for", "warning", warning)
	}
	if spec.Progress != nil {
		spec.Progress("Warning: " + warning)
	}
}

// Outdated implements [sandbox.Changing].
func (b *Backend) Outdated(ctx context.Context, name string) bool {
	if b.options.Dockerfile == "" {
		return false
	}
	image, imageErr := b.ensureImage(ctx, nil, nil)
	found, err := b.client.ContainerInspect(ctx, name)
	return imageErr != nil || err != nil || found.Image != image.ID && found.Config.Labels[baseLabel] != image.ID
}

// userFor returns the user that commands run as. The guest verifies the choice with a real write.
func (e *engine) userFor(l layout, workspaceOwner owner.User) owner.User {
	switch {
	case l.source == "":
		return owner.Fallback
	case l.sharedFilesystem && e.rootless:
		return owner.User{} // there, root inside is the unprivileged user outside
	}
	return workspaceOwner
}

func guestConfig(spec sandbox.Spec, image string, l layout, user owner.User) *container.Config {
	serve := guestcmd.ServeOptions{Isolated: true, Workspace: spec.WorkspacePaths()[0], RemoteWorkspace: l.source == "", Socket: guestcmd.Socket, SecretHash: spec.SecretHash}
	if l.sharedFilesystem {
		serve.DirectSocketDir = directSocketMount
	}
	if spec.Root {
		serve.Root, serve.User = true, user.String()
		user = owner.User{}
	}
	return &container.Config{
		Image:       image,
		Entrypoint:  serve.Command(guestPath),
		User:        user.String(),
		Env:         []string{"HOME=" + guestcmd.Home},
		WorkingDir:  "/",
		Hostname:    "corf",
		Labels:      map[string]string{installationLabel: spec.Installation},
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		StopSignal:  "SIGKILL", // no other signal ends the guest
	}
}

func (o Options) hardened(engine *engine, l layout, mounts []mount.Mount) *container.HostConfig {
	// A tmpfs counts as memory, and no process can be killed to free it.
	tmpSize, shmSize := cmp.Or(o.Memory/2, 1<<30), min(cmp.Or(o.Memory/8, 64<<20), 256<<20)
	tmpfs := map[string]string{"/tmp": fmt.Sprintf("rw,exec,nosuid,nodev,mode=1777,size=%d", tmpSize)}
	if engine.podman { // Podman would make these writable, and of any size
		tmpfs["/run"], tmpfs["/var/tmp"] = "ro", "ro"
	}
	security := []string{noNewPrivileges}
	if engine.selinux && (l.source != "" || l.sharedFilesystem) {
		// SELinux denies a labelled container the workspace, unless the user's files are relabelled permanently.
		security = append(security, "label=disable")
	}
	limits := container.Resources{Memory: o.Memory, MemorySwap: o.Memory, PidsLimit: &o.Pids}
	if o.CPUs > 0 {
		// Unlike NanoCPUs, a quota may exceed the machine. Even a period alone needs the cpu controller.
		limits.CPUPeriod, limits.CPUQuota = cpuPeriod, int64(o.CPUs*cpuPeriod)
	}
	host := &container.HostConfig{
		NetworkMode:    "none",
		CapDrop:        []string{"ALL"},
		SecurityOpt:    security,
		ReadonlyRootfs: true,
		Init:           new(false),
		IpcMode:        container.IPCModePrivate,
		Runtime:        o.Runtime,
		Mounts:         mounts,
		Tmpfs:          tmpfs,
		ShmSize:        shmSize,
		Resources:      limits,
	}
	if !engine.podman { // Podman refuses these without a network
		host.DNS, host.DNSOptions, host.DNSSearch = []string{guestcmd.NameServer}, []string{guestcmd.ResolverOption}, []string{"."}
	}
	return host
}
