package kubernetes

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/corf-dev/corf/sandbox/internal/owner"
)

// grantRoot takes away the hardening that stands in the way of sudo. The pod still meets the "baseline" level of
// Pod Security, and its root is never the node's: it has a user namespace, or a runtime with a kernel of its own.
func (b *Backend) grantRoot(pod *corev1.Pod) {
	guest := &pod.Spec.Containers[0]
	capabilities := guest.SecurityContext.Capabilities
	for _, name := range owner.RootCapabilities {
		capabilities.Add = append(capabilities.Add, corev1.Capability(name))
	}
	guest.SecurityContext = &corev1.SecurityContext{RunAsNonRoot: new(false), RunAsUser: new(int64(0)), RunAsGroup: new(int64(0)), Capabilities: capabilities}
	if b.options.Disk > 0 { // the root file system is writable now
		guest.Resources.Limits[corev1.ResourceEphemeralStorage] = *quantity(b.options.Disk)
		guest.Resources.Requests[corev1.ResourceEphemeralStorage] = *quantity(1 << 20)
	}
	if class := pod.Spec.RuntimeClassName; class == nil || !slices.Contains(b.options.RootRuntimes, *class) {
		pod.Spec.HostUsers = new(false)
	}
}

// checkUserNamespace fails if a pod asked for a user namespace and got none. A cluster without that feature silently drops the field.
func checkUserNamespace(asked, created *corev1.Pod) error {
	if asked.Spec.HostUsers != nil && (created.Spec.HostUsers == nil || *created.Spec.HostUsers) {
		return errors.New("root in a pod needs a user namespace, which this cluster does not give: " +
			"use Kubernetes 1.33 or later, or a runtime such as gVisor that kubernetes.rootRuntimes names")
	}
	return nil
}

// explainRoot adds the remedy to an error with which Pod Security has refused a pod its root.
func explainRoot(pod *corev1.Pod, err error) error {
	if pod.Spec.Containers[0].SecurityContext.RunAsUser != nil && strings.Contains(err.Error(), "violates PodSecurity") {
		return fmt.Errorf("root in a pod needs the level baseline of Pod Security: set the chart's sandboxes.podSecurity, or label the namespace: %w", err)
	}
	return err
}
