package kubernetes

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/corf-dev/corf/sandbox"
)

const (
	// ownerName is that of the ConfigMap which the chart makes to own all pods. kubectl drain refuses a pod without a controller.
	ownerName = "sandboxes"
	// ownerAge is how long its UID is remembered. The cluster deletes a pod whose owner has been replaced.
	ownerAge = time.Minute
)

type knownOwners struct {
	references []metav1.OwnerReference
	at         time.Time
}

// owners returns the owner references of a new pod. A namespace that was set up for an older Corf has none.
func (c *cluster) owners(ctx context.Context) ([]metav1.OwnerReference, error) {
	unlock, err := c.locks.Lock(ctx, ownerName)
	if err != nil {
		return nil, c.explain(err)
	}
	defer unlock()
	if time.Since(c.known.at) < ownerAge {
		return c.known.references, nil
	}
	var references []metav1.OwnerReference
	owner, err := c.configMaps.get(ctx, ownerName)
	switch {
	case err == nil:
		references = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID, Controller: new(true)}}
	case !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err):
		return nil, c.explain(err)
	case c.known.at.IsZero():
		slog.Warn("pods have no owner, so a drain needs --force: apply the chart's sandboxes.yaml and Role again", "error", err)
	}
	c.known = knownOwners{references, time.Now()}
	return references, nil
}

// Fate implements [sandbox.Watching].
func (b *Backend) Fate(name string) error {
	switch pod, deleted := b.watch.get(name); {
	case pod == nil:
		return nil
	case deleted:
		return b.deletedError(name)
	case isEvicted(pod):
		return sandbox.ErrEvicted
	default:
		return goneError(pod)
	}
}

// goneError returns [sandbox.ErrGone] with the reason, if a pod will never run again.
func goneError(pod *corev1.Pod) error {
	if reason := whyEnded(pod); reason != "" {
		return fmt.Errorf("%w: pod %s: %s", sandbox.ErrGone, pod.Name, reason)
	}
	return nil
}

// deletedError is like goneError, for a pod that the cluster no longer has.
func (b *Backend) deletedError(name string) error {
	if last, _ := b.watch.get(name); last != nil && whyEnded(last) != "" {
		return goneError(last)
	}
	return fmt.Errorf("%w: pod %s: it was deleted", sandbox.ErrGone, name)
}
