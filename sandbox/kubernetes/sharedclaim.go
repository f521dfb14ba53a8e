package kubernetes

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/internal/deadline"
	"github.com/corf-dev/corf/sandbox/internal/naming"
)

const (
	// inventoryAnnotation lists the workspaces that were on a shared claim when new ones began to get their own.
	// Each is listed by the hash at the end of its directory's name.
	inventoryAnnotation = "corf.dev/workspaces"
	// maxListing bounds the list of a shared claim's directories.
	maxListing = 4 << 20
)

// sharedClaim returns the claim on which all workspaces are directories, if several pods can have it.
func (b *Backend) sharedClaim(ctx context.Context) (*claim, error) {
	shared, err := b.claims.get(ctx, b.options.Claim)
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("namespace %s has no claim %q for the workspaces: create it, name another, or set kubernetes.claims to each", b.namespace, b.options.Claim)
	case err != nil:
		return nil, b.explain(err)
	case !allows(shared, corev1.ReadWriteMany) && !allows(shared, corev1.ReadWriteOnce):
		return nil, fmt.Errorf("all sandboxes write to the claim %s, so make it ReadWriteOnce or ReadWriteMany", shared.Name)
	case metav1.HasAnnotation(shared.ObjectMeta, inventoryAnnotation): // a new directory would make that list wrong
		return b.annotate(ctx, shared.Name, inventoryAnnotation, nil)
	}
	return shared, nil
}

// formerClaim returns the shared claim if a workspace is on it from before [Options.ClaimEach] was set, and otherwise nil.
func (b *Backend) formerClaim(ctx context.Context, workspace string) (*claim, error) {
	if b.options.Claim == "" {
		return nil, nil
	}
	shared, err := b.claims.get(ctx, b.options.Claim)
	if apierrors.IsNotFound(err) || err == nil && (shared.Spec.VolumeName == "" || shared.DeletionTimestamp != nil) {
		return nil, nil
	} else if err != nil {
		return nil, b.explain(err)
	}
	if !metav1.HasAnnotation(shared.ObjectMeta, inventoryAnnotation) {
		shared, err = b.takeInventory(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot see which workspaces are on the claim %s: %w", b.options.Claim, err)
		}
	}
	if !slices.Contains(strings.Fields(shared.Annotations[inventoryAnnotation]), hashIn(naming.ClaimDir(workspace))) {
		return nil, nil
	}
	return shared, nil
}

func hashIn(dir string) string { return dir[strings.LastIndexByte(dir, '-')+1:] }

// takeInventory notes on the shared claim which workspaces it holds, unless that has been done, and returns the claim.
func (b *Backend) takeInventory(ctx context.Context) (*claim, error) {
	unlock, err := b.locks.Lock(ctx, inventoryAnnotation)
	if err != nil {
		return nil, err
	}
	defer unlock()
	shared, err := b.claims.get(ctx, b.options.Claim)
	if err != nil || metav1.HasAnnotation(shared.ObjectMeta, inventoryAnnotation) {
		return shared, b.explain(err)
	}
	dirs, err := b.listDirs(ctx, shared)
	if err != nil {
		return nil, err
	}
	var hashes []string
	for _, dir := range dirs {
		hashes = append(hashes, hashIn(dir))
	}
	return b.annotate(ctx, shared.Name, inventoryAnnotation, new(strings.Join(hashes, " ")))
}

// listDirs returns the names at the top of a claim, which only a pod can read.
func (b *Backend) listDirs(ctx context.Context, c *claim) ([]string, error) {
	p := podParams{Spec: sandbox.Spec{Name: "corf-inventory-" + strings.ToLower(rand.Text()[:10])}, workspace: volume{claim: c}}
	pod := b.pod(p)
	lister := b.hardened(container, b.options.GuestImage, "sleep", "600")
	lister.VolumeMounts = []corev1.VolumeMount{{Name: workspaceVolume, MountPath: claimMount}}
	pod.Spec.InitContainers, pod.Spec.Containers = nil, []corev1.Container{lister}

	changed, unsubscribe := b.watch.subscribe(pod.Name)
	defer unsubscribe()
	pod, err := b.submit(ctx, pod, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	defer func() {
		if err := b.Remove(context.WithoutCancel(ctx), pod.Name); err != nil {
			slog.Warn("cannot remove a pod", "pod", pod.Name, "error", err)
		}
	}()
	if err := b.awaitStart(ctx, p, pod, changed); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, deadline.Answer, b.unresponsive())
	defer cancel()
	// An exec whose stream breaks can look like a success, so the list ends with a name that no file has.
	const end = "/"
	listing, err := b.output(ctx, pod.Name, maxListing, "sh", "-c", "ls "+claimMount+" && echo "+end)
	listing, isWhole := strings.CutSuffix(listing, end+"\n")
	if err == nil && !isWhole {
		err = fmt.Errorf("the list of its directories is not whole: %.200q", listing)
	}
	return strings.Fields(listing), err
}
