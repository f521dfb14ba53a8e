package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/corf-dev/corf/sandbox"
)

// permanentWaits are the reasons for a container's waiting that only a person can fix.
var permanentWaits = []string{
	"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError",
	"RegistryUnavailable", "SignatureValidationFailed", "CreateContainerConfigError",
}

func containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func isRunning(pod *corev1.Pod) bool {
	return slices.ContainsFunc(containers(pod), func(c corev1.ContainerStatus) bool { return c.Name == container && c.State.Running != nil })
}

func isReady(pod *corev1.Pod) bool {
	_, ready := condition(pod, corev1.PodReady, corev1.ConditionTrue)
	return ready
}

// isOnLostNode reports whether the cluster has lost touch with a pod's node. A pod has no readiness probe, so nothing else makes one that runs unready.
func isOnLostNode(pod *corev1.Pod) bool { return isRunning(pod) && !isReady(pod) }

// isEvicted reports whether a pod is being deleted, but still has time for its commands. [Backend.Remove] leaves it a second.
func isEvicted(pod *corev1.Pod) bool {
	return pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds > 1 && isRunning(pod) && isReady(pod)
}

// whyEnded returns Kubernetes' reason if a pod no longer runs and never will, and otherwise nothing.
func whyEnded(pod *corev1.Pod) string {
	switch {
	case pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "":
		return joinReason(pod.Status.Reason, pod.Status.Message)
	case isEvicted(pod):
		return ""
	case pod.DeletionTimestamp != nil && isOnLostNode(pod):
		return fmt.Sprintf("its node %s has stopped answering", pod.Spec.NodeName)
	}
	stopped := pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded || pod.DeletionTimestamp != nil
	// A disruption is announced before it happens, and may be called off.
	if c, ok := condition(pod, corev1.DisruptionTarget, corev1.ConditionTrue); ok && stopped {
		return joinReason(c.Reason, c.Message)
	} else if pod.DeletionTimestamp != nil {
		return "it was deleted"
	}
	for _, c := range containers(pod) {
		if end := c.State.Terminated; end != nil && (end.ExitCode != 0 || c.Name == container) {
			return fmt.Sprintf("container %s exited with %d: %s", c.Name, end.ExitCode, joinReason(end.Reason, end.Message))
		} else if c.Name == container && c.RestartCount > 0 { // a new guest would not know which commands have run
			return "its node has started it anew"
		}
	}
	if stopped {
		return string(pod.Status.Phase)
	}
	return ""
}

// whyStuck returns Kubernetes' reason if a pod will not start without a person's help, and otherwise nothing.
func whyStuck(pod *corev1.Pod) string {
	for _, c := range containers(pod) {
		// A kubelet that throttles its own pulls tries again.
		if wait := c.State.Waiting; wait != nil && slices.Contains(permanentWaits, wait.Reason) && !strings.Contains(wait.Message, "pull QPS exceeded") {
			return joinReason(wait.Reason, wait.Message)
		}
	}
	return ""
}

// whyPending reads the events too, since only they tell of a volume or a network that cannot be set up.
func (b *Backend) whyPending(ctx context.Context, pod *corev1.Pod) string {
	c, hasNoNode := condition(pod, corev1.PodScheduled, corev1.ConditionFalse)
	if !hasNoNode {
		return b.lastEvent(ctx, "involvedObject.uid="+string(pod.UID))
	}
	reason := joinReason(c.Reason, c.Message)
	for _, v := range pod.Spec.Volumes {
		if c := v.PersistentVolumeClaim; c != nil && strings.Contains(reason, "unbound") {
			reason += fmt.Sprintf("; claim %s: %s", c.ClaimName, b.lastEvent(ctx, "involvedObject.name="+c.ClaimName))
		}
	}
	return reason
}

func (b *Backend) lastEvent(ctx context.Context, selector string) string {
	events, err := b.events.list(ctx, metav1.ListOptions{FieldSelector: selector})
	if err != nil || len(events.Items) == 0 {
		return "Kubernetes has not said why"
	}
	// Times are in whole seconds, and names hold the nanosecond of the first occurrence.
	last := slices.MaxFunc(events.Items, func(a, b corev1.Event) int {
		return cmp.Or(a.LastTimestamp.Compare(b.LastTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	return joinReason(last.Reason, last.Message)
}

// lateStart is how long a pod may have no node before that is a fault.
const lateStart = 15 * time.Second

// Diagnose returns what the cluster knows to be wrong with a sandbox, if anything.
func (b *Backend) Diagnose(ctx context.Context, name string) error {
	pod, deleted := b.watch.get(name)
	switch {
	case pod == nil || deleted:
		return nil
	case isOnLostNode(pod):
		return lostNodeError(pod)
	case pod.Spec.NodeName == "" && time.Since(pod.CreationTimestamp.Time) > lateStart:
		return fmt.Errorf("pod %s waits for a node: %s", name, b.whyPending(ctx, pod))
	}
	return nil
}

func lostNodeError(pod *corev1.Pod) error {
	return fmt.Errorf("node %s of pod %s %w: unless the node is back soon, the sandbox is lost", pod.Spec.NodeName, pod.Name, sandbox.ErrUnresponsive)
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType, status corev1.ConditionStatus) (corev1.PodCondition, bool) {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind && c.Status == status {
			return c, true
		}
	}
	return corev1.PodCondition{}, false
}

func joinReason(reason, message string) string {
	return strings.TrimSuffix(strings.TrimSpace(reason+": "+message), ":")
}
