package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/internal/deadline"
)

const (
	// usualStart is how long a pod may be pending before whoever waits is told why.
	usualStart = 4 * time.Second
	// standaloneNodeTimeout is how long a standalone sandbox waits for a node. E2B's SDKs give up after a minute, and would learn no reason.
	standaloneNodeTimeout = 30 * time.Second
	// maxSubmitting bounds the requests to create a pod that are sent at once. The cluster
	// admits them to the namespace's quota in turn, so more would only time out in its queue.
	maxSubmitting = 8
)

// Create implements [sandbox.Backend].
func (b *Backend) Create(ctx context.Context, spec sandbox.Spec) error {
	switch {
	case len(spec.Packages()) > 0:
		return errors.New("no image is built in a cluster: add the packages to the target's own")
	case len(spec.Mounts()) > 0:
		return errors.New("a pod cannot mount a directory of the gateway's machine: copy the files in with `corf cp`")
	}
	changed, unsubscribe := b.watch.subscribe(spec.Name)
	defer unsubscribe()
	for replaced := false; ; {
		p, err := b.paramsFor(ctx, spec)
		if err != nil {
			return err
		}
		switch err = b.start(ctx, p, changed); {
		case errors.Is(err, errNeighboursLeft):
			err = b.Remove(ctx, p.Name) // at once, since no node has it
		case errors.Is(err, errStranded) && !replaced:
			replaced = true
			err = b.replaceClaims(ctx, p)
		default:
			return err
		}
		if err != nil {
			return err
		}
	}
}

// paramsFor finds the volumes of a sandbox, and creates the claims that it lacks.
func (b *Backend) paramsFor(ctx context.Context, spec sandbox.Spec) (p podParams, err error) {
	p.Spec = spec
	if spec.Standalone == nil {
		p.workspace, err = b.ensureVolume(ctx, spec.Workspace)
	}
	if err == nil && spec.Home != "" {
		p.home, err = b.ensureVolume(ctx, spec.Home)
	}
	return p, err
}

func (b *Backend) start(ctx context.Context, p podParams, changed <-chan struct{}) error {
	p.hadNeighbours = b.hasNeighbours(p)
	pod, err := b.submit(ctx, b.pod(p), metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return b.awaitStart(ctx, p, pod, changed)
}

func (b *Backend) submit(ctx context.Context, pod *corev1.Pod, options metav1.CreateOptions) (created *corev1.Pod, err error) {
	select {
	case b.submitting <- struct{}{}:
		defer func() { <-b.submitting }()
	case <-ctx.Done():
		return nil, b.explain(context.Cause(ctx))
	}
	ctx, cancel := deadline.WithGrace(ctx)
	defer cancel()
	pod.OwnerReferences, err = b.owners(ctx)
	if err != nil {
		return nil, err
	}
	// Pods that are made at once can collide in the namespace's quota.
	err = retry(ctx, apierrors.IsConflict, func() error {
		created, err = b.pods.create(ctx, pod, options)
		return err
	})
	if err != nil {
		return nil, explainRoot(pod, b.explain(err))
	}
	return created, checkUserNamespace(pod, created)
}

// awaitStart returns once a new pod runs. While the watch works, it asks the cluster only for the events of a pod that is late.
func (b *Backend) awaitStart(ctx context.Context, p podParams, pod *corev1.Pod, changed <-chan struct{}) error {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	wait := pending{since: time.Now(), nextReport: usualStart}
	for {
		if reason := cmp.Or(whyEnded(pod), whyStuck(pod)); reason != "" {
			return fmt.Errorf("pod %s: %s", pod.Name, reason)
		} else if isRunning(pod) && wait.hadNoNode {
			return b.checkClaimIsCurrent(ctx, p)
		} else if isRunning(pod) {
			return nil
		}
		if err := b.checkPending(ctx, p, pod, &wait); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-tick.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		now, err := b.getPod(ctx, pod.Name)
		if err != nil {
			return b.explain(err)
		} else if now.UID == pod.UID { // the watch may still have an earlier pod of that name
			pod = now
		}
	}
}

// pending is the state of the wait for one pod.
type pending struct {
	since      time.Time
	nextReport time.Duration // counted from since
	reported   string
	hadNoNode  bool
}

// checkPending tells whoever waits why a pod is pending, less and less often. It returns an error if the wait should end.
func (b *Backend) checkPending(ctx context.Context, p podParams, pod *corev1.Pod, wait *pending) error {
	waited, limit := time.Since(wait.since), b.options.StartTimeout
	unscheduled, hasNoNode := condition(pod, corev1.PodScheduled, corev1.ConditionFalse)
	wait.hadNoNode = wait.hadNoNode || hasNoNode
	if hasNoNode && p.Standalone != nil && !p.isSpare() {
		limit = min(cmp.Or(limit, standaloneNodeTimeout), standaloneNodeTimeout)
	}
	switch {
	case hasNoNode && p.hadNeighbours && !b.hasNeighbours(p):
		return errNeighboursLeft
	case hasNoNode && b.isStranded(p, unscheduled.Message, waited):
		return fmt.Errorf("%w: %s", errStranded, unscheduled.Message)
	case limit > 0 && waited > limit:
		return fmt.Errorf("pod %s is still pending after %v: %s", pod.Name, limit, b.whyPending(ctx, pod))
	case waited > wait.nextReport && !p.isSpare():
		wait.nextReport *= 2
		if reason := b.whyPending(ctx, pod); reason != wait.reported {
			wait.reported = reason
			p.Progress("Waiting for the pod: " + reason + b.warnOfStranding(p, reason))
		}
	}
	return nil
}
