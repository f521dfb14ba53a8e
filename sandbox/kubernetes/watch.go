package kubernetes

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/corf-dev/corf/internal/backoff"
	"github.com/corf-dev/corf/sandbox/internal/deadline"
)

const (
	watchedPods = nameLabel + "=" + sandboxName
	// watchTime is how long one request for changes lasts.
	watchTime = 5 * time.Minute
	// keepDeleted is how long the last state of a deleted pod is kept, which says why it ended.
	keepDeleted = time.Minute
)

// podWatch holds a copy of the namespace's sandbox pods, which one watch keeps up to date.
// client-go's informer does the same, but would make the program much larger.
type podWatch struct {
	api podEndpoint
	// The watch has a connection of its own, which stop cuts. A shared one would stay
	// open, since HTTP/2 counts it as busy for a moment after a request is canceled.
	transport http.RoundTripper
	dialer    *connrotation.Dialer

	ctx     context.Context
	cancel  context.CancelFunc
	begin   sync.Once
	running sync.WaitGroup

	mu        sync.Mutex
	working   bool // false before the watch has begun, and while it fails
	pods      map[string]*corev1.Pod
	deleted   map[string]deletedPod
	waiters   map[string]chan struct{} // by the name of the pod whose start is awaited
	lastEvent time.Time
}

type deletedPod struct {
	pod *corev1.Pod
	at  time.Time
}

func newPodWatch(config rest.Config, namespace string) (*podWatch, error) {
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: deadline.Answer}).DialContext)
	config.Dial = dialer.DialContext
	transport, err := rest.TransportFor(&config)
	if err != nil {
		return nil, err
	}
	api, err := unlimitedPods(config, transport, namespace)
	if err != nil {
		return nil, err
	}
	w := &podWatch{
		api: api, transport: transport, dialer: dialer,
		pods: map[string]*corev1.Pod{}, deleted: map[string]deletedPod{}, waiters: map[string]chan struct{}{},
	}
	w.ctx, w.cancel = context.WithCancel(quiet(context.Background()))
	return w, nil
}

// start begins the watch, unless that has been done.
func (w *podWatch) start() { w.begin.Do(func() { w.running.Go(w.run) }) }

func (w *podWatch) stop() {
	w.begin.Do(func() {})
	w.cancel()
	w.running.Wait()
	utilnet.CloseIdleConnectionsFor(w.transport) // this also ends a dial that is under way
	w.dialer.CloseAll()
}

// run lists the pods and follows their changes, and begins anew after any failure.
// It logs only a lack of rights. Other failures also hit the direct requests that replace the watch, which report them.
func (w *podWatch) run() {
	delays := backoff.Policy{Min: 200 * time.Millisecond, Max: 30 * time.Second}
	for failures, warned := 0, false; ; failures++ {
		began := time.Now()
		version, err := w.relist()
		for err == nil {
			version, err = w.follow(version)
		}
		w.setWorking(false)
		if apierrors.IsForbidden(err) && !warned {
			warned = true
			slog.Warn("pods start slowly, and a drain takes its whole time: give the gateway the chart's Role", "error", err)
		}
		if time.Since(began) > time.Minute {
			failures = 0
		}
		if backoff.Sleep(w.ctx, delays.Delay(failures)) != nil {
			return
		}
	}
}

// relist replaces the copy, and returns the resource version that it has then.
func (w *podWatch) relist() (version string, err error) {
	ctx, cancel := context.WithTimeout(w.ctx, deadline.Answer)
	defer cancel()
	list, err := w.api.list(ctx, metav1.ListOptions{LabelSelector: watchedPods})
	if err != nil {
		return "", err
	}
	w.mu.Lock()
	missing := maps.Clone(w.pods)
	w.mu.Unlock()
	for _, pod := range list.Items {
		delete(missing, pod.Name)
		w.apply(watch.Modified, &pod)
	}
	for _, pod := range missing {
		w.apply(watch.Deleted, pod)
	}
	return list.ResourceVersion, nil
}

// follow applies the changes after a resource version until the server ends the request, and returns the last version.
func (w *podWatch) follow(version string) (string, error) {
	ctx, cancel := context.WithTimeout(w.ctx, watchTime+deadline.Answer)
	defer cancel()
	began := time.Now()
	events, err := withOptions(w.api.request("GET"), &metav1.ListOptions{
		Watch: true, LabelSelector: watchedPods, ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: seconds(watchTime),
	}).Watch(ctx)
	if err != nil {
		return "", err
	}
	defer events.Stop()
	w.setWorking(true)
	for event := range events.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok {
			return "", apierrors.FromObject(event.Object)
		}
		version = pod.ResourceVersion
		if event.Type != watch.Bookmark {
			w.apply(event.Type, pod)
		}
	}
	if time.Since(began) < time.Second { // so that a server which hangs up at once is not asked in a tight loop
		return "", errors.New("the watch has ended at once")
	}
	return version, nil
}

func (w *podWatch) apply(change watch.EventType, full *corev1.Pod) {
	pod := &corev1.Pod{ObjectMeta: full.ObjectMeta, Spec: corev1.PodSpec{NodeName: full.Spec.NodeName}, Status: full.Status}
	pod.ManagedFields = nil // like the rest of the spec, these are large and of no use here
	if pod.Spec.NodeName == "" {
		pod.Spec.Volumes = full.Spec.Volumes // one of them may be why
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastEvent = time.Now()
	if change == watch.Deleted {
		maps.DeleteFunc(w.deleted, func(_ string, d deletedPod) bool { return time.Since(d.at) > keepDeleted })
		w.deleted[pod.Name] = deletedPod{pod, w.lastEvent}
		delete(w.pods, pod.Name)
	} else {
		w.pods[pod.Name] = pod
		delete(w.deleted, pod.Name)
	}
	select {
	case w.waiters[pod.Name] <- struct{}{}:
	default:
	}
}

func (w *podWatch) setWorking(working bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.working = working
}

// subscribe returns a channel that receives a value after each change of a pod.
func (w *podWatch) subscribe(name string) (changed <-chan struct{}, unsubscribe func()) {
	w.start()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiters[name] = make(chan struct{}, 1)
	return w.waiters[name], func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.waiters, name)
	}
}

// get returns a pod, or the last state of one that was just deleted. It returns nil if the watch
// fails, or knows neither. The caller must not modify the pod.
func (w *podWatch) get(name string) (pod *corev1.Pod, deleted bool) {
	w.start()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.working {
		return nil, false
	} else if last, ok := w.deleted[name]; ok {
		return last.pod, true
	}
	return w.pods[name], false
}

// withLabel returns the pods that have a label, and whether that is up to date.
func (w *podWatch) withLabel(key, value string) (pods []*corev1.Pod, current bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, pod := range w.pods {
		if pod.Labels[key] == value {
			pods = append(pods, pod)
		}
	}
	return pods, w.working
}

// hasEventSince reports whether the cluster has told of a change after t.
func (w *podWatch) hasEventSince(t time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lastEvent.After(t)
}
