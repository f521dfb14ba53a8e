package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/corf-dev/corf/internal/backoff"
	"github.com/corf-dev/corf/internal/keylock"
	"github.com/corf-dev/corf/sandbox/internal/deadline"
)

type podEndpoint = endpoint[*corev1.Pod, *corev1.PodList]

// cluster is a client for one namespace. client-go's own would link every API group there is, and its fakes.
type cluster struct {
	config     *rest.Config
	http       *http.Client
	parameters runtime.ParameterCodec
	namespace  string

	pods       podEndpoint
	events     endpoint[*corev1.Event, *corev1.EventList]
	claims     endpoint[*claim, *corev1.PersistentVolumeClaimList]
	configMaps endpoint[*corev1.ConfigMap, runtime.Object]
	// unlimited has neither the rate limit nor the timeout of the others.
	unlimited podEndpoint
	watch     *podWatch
	// submitting holds a token for each request to create a pod that is under way.
	submitting chan struct{}

	locks  keylock.Map[string] // held during a request that only one of many callers needs to make
	known  knownOwners         // guarded by the lock ownerName
	pinged time.Time           // guarded by the lock pingLock
}

func openCluster(options Options) (c *cluster, err error) {
	rules, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{CurrentContext: options.Context}
	rules.ExplicitPath, overrides.Context.Namespace = options.Kubeconfig, options.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	c = &cluster{submitting: make(chan struct{}, maxSubmitting)}
	c.config, err = loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: name a kubeconfig, or run the gateway in a pod with a service account")
	} else if err != nil {
		return nil, fmt.Errorf("the kubeconfig cannot be used: %w", err)
	}
	c.namespace, _, err = loader.Namespace()
	if err != nil {
		return nil, err
	}

	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion,
		&corev1.Pod{}, &corev1.PodList{}, &corev1.PodExecOptions{}, &corev1.EventList{}, &claim{}, &corev1.PersistentVolumeClaimList{}, &corev1.ConfigMap{})
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	c.parameters = runtime.NewParameterCodec(scheme)
	c.config.APIPath, c.config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	c.config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	c.config.UserAgent, c.config.WarningHandler = "corf", warnings{}
	c.config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	c.config.Timeout = deadline.Answer
	if err := c.makeClients(options.QPS); err != nil {
		return nil, fmt.Errorf("the kubeconfig cannot be used: %w", err)
	}
	return c, nil
}

// noLimit is the QPS of a client that has no rate limit.
const noLimit = -1

func (c *cluster) makeClients(qps int) (err error) {
	c.watch, err = newPodWatch(*c.config, c.namespace)
	if err != nil {
		return err
	}
	c.http, err = rest.HTTPClientFor(c.config)
	if err != nil {
		return err
	}
	c.unlimited, err = unlimitedPods(*c.config, c.http.Transport, c.namespace)
	if err != nil {
		return err
	}

	c.config.QPS, c.config.Burst = float32(cmp.Or(qps, noLimit)), 2*qps
	client, err := rest.RESTClientForConfigAndClient(c.config, c.http)
	if err != nil {
		return err
	}
	c.pods = podEndpoint{client, c.namespace, "pods"}
	c.events = endpoint[*corev1.Event, *corev1.EventList]{client, c.namespace, "events"}
	c.claims = endpoint[*claim, *corev1.PersistentVolumeClaimList]{client, c.namespace, "persistentvolumeclaims"}
	c.configMaps = endpoint[*corev1.ConfigMap, runtime.Object]{client, c.namespace, "configmaps"}
	return nil
}

// unlimitedPods returns an endpoint that has neither config's rate limit nor its timeout.
func unlimitedPods(config rest.Config, transport http.RoundTripper, namespace string) (podEndpoint, error) {
	config.QPS = noLimit
	client, err := rest.RESTClientForConfigAndClient(&config, &http.Client{Transport: transport})
	return podEndpoint{client, namespace, "pods"}, err
}

// warnings logs the cluster's warnings, such as those of an admission policy.
type warnings struct{}

func (warnings) HandleWarningHeader(_ int, _, text string) {
	slog.Warn("the cluster warns", "warning", text)
}

// close lets the requests that are under way finish, since an edit of the config closes a back end that may be in use.
func (c *cluster) close() {
	c.watch.stop()
	utilnet.CloseIdleConnectionsFor(c.http.Transport)
}

const pingLock = "ping"

// Ping checks that the cluster answers. A recent event of the watch counts as an answer, since a cluster that is busy with many pods is slow to reply.
func (c *cluster) Ping(ctx context.Context) error {
	recently := time.Now().Add(-time.Second)
	if c.watch.hasEventSince(recently) {
		return nil
	}
	if err := c.pingUnlessAnswered(ctx, recently); err != nil && !c.watch.hasEventSince(recently) {
		return err
	}
	return nil
}

// pingUnlessAnswered sends a small request, unless another caller's was answered after since.
func (c *cluster) pingUnlessAnswered(ctx context.Context, since time.Time) error {
	unlock, err := c.locks.Lock(ctx, pingLock)
	if err != nil {
		return err
	}
	defer unlock()
	if c.pinged.After(since) {
		return nil
	}
	if _, err := c.unlimited.list(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return c.explain(err)
	}
	c.pinged = time.Now()
	return nil
}

// maxOutage is how long to wait for a control plane that restarts.
const maxOutage = 10 * time.Second

// retry repeats request for as long as it fails in a way that isTemporary accepts, up to maxOutage.
func retry(ctx context.Context, isTemporary func(error) bool, request func() error) error {
	delays, giveUp := backoff.Policy{Min: 10 * time.Millisecond, Max: 500 * time.Millisecond}, time.Now().Add(maxOutage)
	for n := 0; ; n++ {
		err := request()
		if err == nil || !isTemporary(err) || time.Now().After(giveUp) || backoff.Sleep(ctx, delays.Delay(n)) != nil {
			return err
		}
	}
}

// getPod asks the cluster only if the watch does not have the pod. The caller must not modify it.
func (c *cluster) getPod(ctx context.Context, name string) (pod *corev1.Pod, err error) {
	if watched, deleted := c.watch.get(name); watched != nil && !deleted {
		return watched, nil
	}
	err = retry(ctx, isOutage, func() error {
		pod, err = c.pods.get(ctx, name)
		return err
	})
	return pod, err
}

func isOutage(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return !answered || status.ErrStatus.Code >= http.StatusInternalServerError
}

func (c *cluster) unresponsive() error {
	return fmt.Errorf("the cluster at %s has stopped answering: check its control plane and nodes with `kubectl get nodes`", c.config.Host)
}

// explain says what to do about a cluster that cannot be reached, or does not know the gateway.
func (c *cluster) explain(err error) error {
	// HTTP/2's ping, or the handshake of a new connection, may go unanswered before the request's deadline.
	if errors.Is(err, context.DeadlineExceeded) || utilnet.IsHTTP2ConnectionLost(err) || utilnet.IsTimeout(err) {
		return c.unresponsive()
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("no cluster answers at %s (%w): check the kubeconfig and its context", c.config.Host, failed.Err)
	} else if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("the cluster at %s refuses the gateway's credentials: renew those in the kubeconfig", c.config.Host)
	}
	return err
}
