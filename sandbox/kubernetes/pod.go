package kubernetes

import (
	"cmp"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/corf-dev/corf/internal/nonroot"
	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/internal/guestcmd"
	"github.com/corf-dev/corf/sandbox/internal/owner"
)

const (
	container = "sandbox"
	guestPath = "/corf/bin/corf-guest"
	user      = int64(nonroot.ID)

	// The volumes of a pod. Its own holds the guest, the accounts, and a home that goes with the pod.
	ownVolume, tmpVolume, workspaceVolume, homeVolume = "corf", "tmp", "workspaces", "home"
	// Where an init container has the pod's own volume, and a whole claim.
	ownMount, claimMount = "/corf", "/workspaces"
)

// podParams are what differs between the pods of one back end.
type podParams struct {
	sandbox.Spec
	// A standalone sandbox has neither volume, and only a project's has a home.
	workspace, home volume
	// hadNeighbours says that, when the pod was made, it had to join others on their node.
	hadNeighbours bool
}

func (p podParams) isSpare() bool { return p.Progress == nil }

// homeVolume returns the name of the pod's volume that has the home's claim.
func (p podParams) homeVolume() string {
	if p.home.claim.Name == p.workspace.claim.Name {
		return workspaceVolume
	}
	return homeVolume
}

// pod meets the "restricted" level of Pod Security, unless it has root.
func (b *Backend) pod(p podParams) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:        p.Name,
			Labels:      map[string]string{nameLabel: sandboxName, installationLabel: p.Installation, podLabel: p.Name},
			Annotations: map[string]string{},
		},
		Spec: corev1.PodSpec{
			InitContainers: b.provisioners(p),
			Containers:     []corev1.Container{b.guest(p)},
			Volumes:        b.volumes(p),

			RestartPolicy:                 corev1.RestartPolicyNever,
			TerminationGracePeriodSeconds: seconds(b.options.DrainTimeout), // the guest ignores SIGTERM
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			Hostname:                      "corf",
			// The guest is the name server.
			DNSPolicy: corev1.DNSNone,
			DNSConfig: &corev1.PodDNSConfig{Nameservers: []string{guestcmd.NameServer}, Options: []corev1.PodDNSConfigOption{{Name: guestcmd.ResolverOption}}},
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(user), RunAsGroup: new(user), FSGroup: new(user),
				FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch), // or each start changes the mode of every file
				SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
		},
	}
	if class := cmp.Or(p.overrides().Runtime, b.options.RuntimeClass); class != "" {
		pod.Spec.RuntimeClassName = &class
	}
	for _, name := range b.options.PullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	if c := p.workspace.claim; c != nil && c.Annotations[replacesAnnotation] != "" {
		pod.Annotations[replacementAnnotation] = c.Name
	}
	b.place(pod, p)
	if p.Root {
		b.grantRoot(pod)
	}
	return pod
}

// overrides returns the settings with which a standalone sandbox replaces the back end's. For other sandboxes they are zero.
func (p podParams) overrides() sandbox.Standalone {
	return *cmp.Or(p.Standalone, &sandbox.Standalone{})
}

func (b *Backend) volumes(p podParams) []corev1.Volume {
	// A tmpfs counts as memory, and no process can be killed to free it.
	tmp := &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory, SizeLimit: quantity(cmp.Or(p.overrides().Memory/2, b.options.Limits.Memory/2, 1<<30))}
	volumes := []corev1.Volume{
		{Name: ownVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: quantity(b.options.Disk)}}},
		{Name: tmpVolume, VolumeSource: corev1.VolumeSource{EmptyDir: tmp}},
	}
	add := func(name string, c *claim) {
		source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: c.Name}
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}})
	}
	if p.workspace.claim != nil {
		add(workspaceVolume, p.workspace.claim)
	}
	if p.home.claim != nil && p.homeVolume() == homeVolume {
		add(homeVolume, p.home.claim)
	}
	return volumes
}

// provisioners are the init containers. They run no user's command, so they may see a whole claim.
// Each fills the pod's own volume, and creates a directory on a claim, which the kubelet would create as root.
func (b *Backend) provisioners(p podParams) []corev1.Container {
	provisioner := func(name, volumeName string, v volume) corev1.Container {
		c := b.hardened(name, b.options.GuestImage, "corf-guest", guestcmd.Provision, ownMount)
		c.VolumeMounts = []corev1.VolumeMount{{Name: ownVolume, MountPath: ownMount}}
		if v.claim != nil {
			c.Command = append(c.Command, path.Join(claimMount, v.dir))
			c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: volumeName, MountPath: claimMount})
		}
		return c
	}
	all := []corev1.Container{provisioner("provision", workspaceVolume, p.workspace)}
	if p.home.claim != nil {
		all = append(all, provisioner("provision-home", p.homeVolume(), p.home))
	}
	return all
}

func (b *Backend) guest(p podParams) corev1.Container {
	home := guestcmd.Home
	serve := guestcmd.ServeOptions{Isolated: true, Workspace: p.WorkspacePaths()[0], RemoteWorkspace: true, SecretHash: p.SecretHash}
	if p.Standalone != nil {
		home, serve = guestcmd.StandaloneHome, guestcmd.StandaloneOptions(p.SecretHash)
	} else if p.Root {
		serve.User = owner.Fallback.String()
	}
	serve.Socket, serve.Root = guestcmd.Socket, p.Root

	c := b.hardened(container, cmp.Or(p.overrides().Image, b.options.Image), serve.Command(guestPath)...)
	c.Resources, c.VolumeMounts = b.resources(p.overrides()), p.mounts(home)
	c.Env = []corev1.EnvVar{{Name: "HOME", Value: home}}
	if b.options.AcceptUnenforced {
		c.Env = append(c.Env, corev1.EnvVar{Name: guestcmd.OwnNetworkVariable, Value: "1"})
	}
	return c
}

func (p podParams) mounts(home string) []corev1.VolumeMount {
	mounts := []corev1.VolumeMount{{Name: ownVolume, SubPath: guestcmd.ProvisionedGuest, MountPath: guestPath, ReadOnly: true}}
	if p.Root && p.Standalone != nil {
		return mounts // all its files are on the root file system, of which a snapshot is made
	}
	if !p.Root { // with root, the guest adds its user to the image's accounts
		mounts = append(mounts,
			corev1.VolumeMount{Name: ownVolume, SubPath: guestcmd.ProvisionedPasswd, MountPath: "/etc/passwd", ReadOnly: true},
			corev1.VolumeMount{Name: ownVolume, SubPath: guestcmd.ProvisionedGroup, MountPath: "/etc/group", ReadOnly: true},
		)
	}
	homeMount := corev1.VolumeMount{Name: ownVolume, SubPath: guestcmd.ProvisionedHome, MountPath: home}
	if p.home.claim != nil {
		homeMount.Name, homeMount.SubPath = p.homeVolume(), p.home.dir
	}
	mounts = append(mounts, homeMount, corev1.VolumeMount{Name: tmpVolume, MountPath: "/tmp"})
	if p.Standalone != nil {
		return mounts
	}
	for _, path := range p.WorkspacePaths() {
		mounts = append(mounts, corev1.VolumeMount{Name: workspaceVolume, SubPath: p.workspace.dir, MountPath: path})
	}
	return mounts
}

func (b *Backend) hardened(name, image string, command ...string) corev1.Container {
	return corev1.Container{
		Name:                     name,
		Image:                    image,
		ImagePullPolicy:          corev1.PullPolicy(b.options.PullPolicy),
		Command:                  command,
		WorkingDir:               "/",
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		Resources:                b.resources(sandbox.Standalone{}),
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

func (b *Backend) resources(overrides sandbox.Standalone) corev1.ResourceRequirements {
	limits := Resources{Memory: cmp.Or(overrides.Memory, b.options.Limits.Memory), CPUs: cmp.Or(overrides.CPUs, b.options.Limits.CPUs)}
	requests := b.options.Requests // none may be over its limit
	requests = Resources{Memory: min(requests.Memory, cmp.Or(limits.Memory, requests.Memory)), CPUs: min(requests.CPUs, cmp.Or(limits.CPUs, requests.CPUs))}
	return corev1.ResourceRequirements{Limits: limits.list(), Requests: requests.list()}
}

func (r Resources) list() corev1.ResourceList {
	list := corev1.ResourceList{}
	if r.Memory > 0 {
		list[corev1.ResourceMemory] = *quantity(r.Memory)
	}
	if r.CPUs > 0 {
		list[corev1.ResourceCPU] = *resource.NewMilliQuantity(int64(r.CPUs*1000), resource.DecimalSI)
	}
	return list
}

// quantity returns a number of bytes as Kubernetes takes it, or nil for 0.
func quantity(n int64) *resource.Quantity {
	if n == 0 {
		return nil
	}
	return resource.NewQuantity(n, resource.BinarySI)
}
