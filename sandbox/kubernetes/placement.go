package kubernetes

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	claimLabel = "corf.dev/claim"
	podLabel   = "corf.dev/pod"
)

// label returns the label that marks the pods which use the volume's claim. It holds a hash, since a name may be too long.
// A pod can use two claims that are not shared, for its workspace and its home, so each of those has a key of its own.
func (v volume) label() (key, value string) {
	hash := fmt.Sprintf("%.16x", sha256.Sum256([]byte(v.claim.Name)))
	if v.isOwn() {
		return claimLabel + "-" + hash, "used"
	}
	return claimLabel, hash
}

// place says on which nodes a pod may run, and how long it stays on one that has stopped answering.
func (b *Backend) place(pod *corev1.Pod, p podParams) {
	pod.Spec.NodeSelector, pod.Spec.Tolerations = b.options.NodeSelector, b.tolerations()
	// The scheduler spreads by requests, and a sandbox requests next to nothing.
	pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		TopologyKey: corev1.LabelHostname, MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{nameLabel: sandboxName}},
	}}
	for _, v := range []volume{p.workspace, p.home} {
		if v.claim != nil {
			key, value := v.label()
			pod.Labels[key] = value
		}
	}
	// The scheduler does not know that such a volume is on one node at a time.
	if v := p.workspace; v.needsOneNode() {
		pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: b.neighbours(v)}},
		}}
	}
}

func (v volume) needsOneNode() bool { return v.claim != nil && !allows(v.claim, corev1.ReadWriteMany) }

func allows(c *claim, mode corev1.PersistentVolumeAccessMode) bool {
	return slices.Contains(c.Spec.AccessModes, mode)
}

// neighbours selects the pods that use a volume. It leaves out those that are being deleted
// and do not run, since one on a dead node stays listed for as long as the node does.
func (b *Backend) neighbours(v volume) *metav1.LabelSelector {
	key, value := v.label()
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
	var ended []string
	users, _ := b.watch.withLabel(key, value)
	for _, pod := range users {
		if hasLeft(pod) {
			ended = append(ended, pod.Name)
		}
	}
	if len(ended) > 0 {
		selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: podLabel, Operator: metav1.LabelSelectorOpNotIn, Values: ended}}
	}
	return selector
}

func hasLeft(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil && !isReady(pod) }

// errNeighboursLeft means that a pod is waiting to join other pods on their node, but those have ended.
// The scheduler would look at it again only after five minutes, so it is created again.
var errNeighboursLeft = errors.New("the other pods of the workspace have ended")

// hasNeighbours reports whether other pods tie a new one to their node.
func (b *Backend) hasNeighbours(p podParams) bool {
	if !p.workspace.needsOneNode() {
		return false
	}
	users, _ := b.watch.withLabel(p.workspace.label())
	return slices.ContainsFunc(users, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" && !hasLeft(pod) })
}

func (b *Backend) tolerations() (all []corev1.Toleration) {
	for _, t := range b.options.Tolerations {
		all = append(all, corev1.Toleration{
			Key: t.Key, Operator: corev1.TolerationOperator(t.Operator), Value: t.Value, Effect: corev1.TaintEffect(t.Effect), TolerationSeconds: t.Seconds,
		})
	}
	for _, key := range []string{corev1.TaintNodeUnreachable, corev1.TaintNodeNotReady} {
		if b.options.NodeTimeout > 0 && !slices.ContainsFunc(all, func(t corev1.Toleration) bool { return t.Key == key }) {
			all = append(all, corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: seconds(b.options.NodeTimeout),
			})
		}
	}
	return all
}

// seconds returns at least 1, since a grace period of 0 would delete a pod by force.
func seconds(d time.Duration) *int64 { return new(max(int64(d.Seconds()), 1)) }
