package kubernetes_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/sandbox/kubernetes"
)

// against returns a back end whose cluster is api.
func against(t *testing.T, api http.HandlerFunc) *kubernetes.Backend {
	t.Helper()
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	return backendAt(t, server)
}

func backendAt(t *testing.T, server *httptest.Server) *kubernetes.Backend {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	const kubeconfig = "current-context: p\ncontexts: [{name: p, context: {cluster: p}}]\nclusters: [{name: p, cluster: {server: %q, insecure-skip-tls-verify: true}}]"
	testenv.Must(t, os.WriteFile(path, fmt.Appendf(nil, kubeconfig, server.URL), 0o600))
	backend, err := kubernetes.New(kubernetes.Options{Kubeconfig: path, Namespace: "n", Claim: "c"})
	testenv.Must(t, err)
	t.Cleanup(func() { backend.Close() })
	return backend
}

func TestCallsEndWhenTheAPIStopsAnswering(t *testing.T) {
	backend := against(t, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	for _, call := range []func(context.Context) error{
		backend.Check,
		backend.Ping,
		func(ctx context.Context) error { return backend.Remove(ctx, "a") },
		func(ctx context.Context) error { _, err := backend.List(ctx, "a"); return err },
		func(ctx context.Context) error { _, err := backend.Dial(ctx, "a"); return err },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		testenv.Fails(t, call(ctx), "has stopped answering", "kubectl get nodes")
		cancel()
	}
}

func TestClusterThatSendsNewsIsNotTakenForHung(t *testing.T) {
	const pod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}`
	pinged := make(chan struct{})
	backend := against(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch query := r.URL.Query(); {
		case query.Get("limit") == "1":
			close(pinged)
			<-r.Context().Done()
		case query.Has("watch"):
			select {
			case <-pinged:
				fmt.Fprintf(w, `{"type": "DELETED", "object": %s}`, pod)
				_ = http.NewResponseController(w).Flush()
			case <-r.Context().Done():
			}
			<-r.Context().Done()
		default:
			fmt.Fprint(w, `{"apiVersion": "v1", "kind": "PodList"}`)
		}
	})
	_, err := backend.List(t.Context(), "a")
	testenv.Must(t, err)
	ctx, giveUp := context.WithCancel(t.Context())
	answer := make(chan error)
	go func() { answer <- backend.Ping(ctx) }()
	testenv.Eventually(t, "the news has come", func() bool { return backend.Fate("a") != nil })
	giveUp()
	testenv.Must(t, <-answer)
}
