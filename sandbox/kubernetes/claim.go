package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/corf-dev/corf/sandbox/internal/naming"
)

const (
	// workspaceLabel marks the claims of one workspace, and generationLabel counts them. The last one holds its files.
	workspaceLabel, generationLabel = "corf.dev/workspace", "corf.dev/generation"
	// pathAnnotation names the workspace for people.
	pathAnnotation = "corf.dev/path"

	defaultClaimSize = 8 << 30
)

type claim = corev1.PersistentVolumeClaim

// A volume is where a workspace's files are: a directory on a claim, which is either shared or the workspace's own.
type volume struct {
	claim *claim
	dir   string
}

func (v volume) isOwn() bool { return v.claim != nil && v.claim.Labels[workspaceLabel] != "" }

// ensureVolume returns a workspace's volume, and creates a claim if it has none.
func (b *Backend) ensureVolume(ctx context.Context, workspace string) (volume, error) {
	found, own, err := b.findClaim(ctx, workspace)
	if err == nil && b.hasOutdatedClass(ctx, found) {
		found, err = nil, b.deleteUnchanged(ctx, found)
	}
	if err == nil && found == nil {
		found, err = b.createClaim(ctx, b.newClaim(workspace, lastGeneration(own)+1), metav1.CreateOptions{})
	}
	return volume{found, naming.ClaimDir(workspace)}, err
}

// hasOutdatedClass reports whether a workspace's own claim has never got a volume, and has another StorageClass than a
// new claim would. That is so after a mistyped name has been corrected. A claim that was just made is left alone, since it may be another target's.
func (b *Backend) hasOutdatedClass(ctx context.Context, c *claim) bool {
	if !(volume{claim: c}).isOwn() || c.Spec.VolumeName != "" || time.Since(c.CreationTimestamp.Time) < usualStart || !b.options.ClaimEach {
		return false
	}
	fresh, err := b.checkStorage(ctx)
	return err == nil && !reflect.DeepEqual(c.Spec.StorageClassName, fresh.Spec.StorageClassName)
}

// deleteUnchanged deletes a claim, and fails if that has changed since it was read: it may have got a volume.
func (b *Backend) deleteUnchanged(ctx context.Context, c *claim) error {
	err := b.claims.delete(ctx, c.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &c.ResourceVersion}})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return b.explain(err)
}

// findClaim returns the claim that holds a workspace's files, or nil if it is yet to get one, and all claims of its own.
// A workspace stays where it is when [Options.ClaimEach] changes.
func (b *Backend) findClaim(ctx context.Context, workspace string) (found *claim, own []claim, err error) {
	list, err := b.claims.list(ctx, metav1.ListOptions{LabelSelector: workspaceLabel + "=" + naming.Hash(workspace)})
	if err == nil {
		own = list.Items
	} else if b.options.ClaimEach || !apierrors.IsForbidden(err) { // a Role that is only for a shared claim may not list them
		return nil, nil, b.explain(err)
	}
	slices.SortFunc(own, func(a, b claim) int { return generationOf(&a) - generationOf(&b) })
	switch {
	case len(own) > 0 && own[len(own)-1].DeletionTimestamp == nil:
		found = &own[len(own)-1]
	case b.options.ClaimEach:
		found, err = b.formerClaim(ctx, workspace)
	default:
		found, err = b.sharedClaim(ctx)
	}
	return found, own, err
}

func generationOf(c *claim) int {
	generation, _ := strconv.Atoi(c.Labels[generationLabel])
	return generation
}

func lastGeneration(claims []claim) int {
	if len(claims) == 0 {
		return 0
	}
	return generationOf(&claims[len(claims)-1])
}

func (b *Backend) newClaim(workspace string, generation int) *claim {
	c := &claim{
		ObjectMeta: metav1.ObjectMeta{
			Name:        naming.Claim(workspace, generation),
			Labels:      map[string]string{nameLabel: "corf-workspace", workspaceLabel: naming.Hash(workspace), generationLabel: strconv.Itoa(generation)},
			Annotations: map[string]string{pathAnnotation: workspace},
		},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: *quantity(cmp.Or(b.options.ClaimSize, defaultClaimSize))},
			},
		},
	}
	if b.options.StorageClass != "" {
		c.Spec.StorageClassName = &b.options.StorageClass
	}
	return c
}

// createClaim also succeeds if another sandbox of the workspace has just made the same claim.
func (b *Backend) createClaim(ctx context.Context, c *claim, options metav1.CreateOptions) (created *claim, err error) {
	err = retry(ctx, apierrors.IsConflict, func() error {
		created, err = b.claims.create(ctx, c, options)
		return err
	})
	if apierrors.IsAlreadyExists(err) {
		created, err = b.claims.get(ctx, c.Name)
	}
	return created, b.explain(err)
}

// annotate sets an annotation of a claim or, if value is nil, removes it.
func (b *Backend) annotate(ctx context.Context, name, key string, value *string) (*claim, error) {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": map[string]*string{key: value}}})
	if err != nil {
		return nil, err
	}
	patched, err := b.claims.patch(ctx, name, patch)
	return patched, b.explain(err)
}

// HasWorkspace implements [sandbox.WorkspaceFinder].
func (b *Backend) HasWorkspace(ctx context.Context, _, workspace string) (bool, error) {
	found, _, err := b.findClaim(ctx, workspace)
	return found != nil && found.Spec.VolumeName != "", err
}

// RemoveWorkspace implements [sandbox.WorkspaceStore]. The cluster frees a claim once its last pod has ended.
func (b *Backend) RemoveWorkspace(ctx context.Context, _, workspace string) error {
	found, own, err := b.findClaim(ctx, workspace)
	if err != nil {
		return err
	}
	for _, c := range own { // oldest first, so that a failure never makes an older one the last
		if err := b.claims.delete(ctx, c.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return b.explain(err)
		}
	}
	if found != nil && !(volume{claim: found}).isOwn() {
		return errors.ErrUnsupported
	}
	return nil
}

// checkStorage returns a claim such as a sandbox would get, without creating one.
func (b *Backend) checkStorage(ctx context.Context) (*claim, error) {
	if !b.options.ClaimEach {
		return b.sharedClaim(ctx)
	}
	c, err := b.createClaim(ctx, b.newClaim("check", 1), dryRun)
	if err == nil && c.Spec.StorageClassName == nil {
		err = fmt.Errorf("the cluster at %s has no default StorageClass for the workspaces' claims: name one in kubernetes.storageClass", b.config.Host)
	}
	return c, err
}
