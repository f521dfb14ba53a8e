//go:build cluster

package browser_test

import (
	"testing"

	"github.com/corf-dev/corf/internal/testenv/cluster"
	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/kubernetes"
)

// With a cluster, the browsers of these tests are pods.
func init() {
	openBackend = func(t testing.TB, _ string) sandbox.Backend {
		return cluster.Backend(t, kubernetes.Options{Image: cluster.BrowserImage, Limits: kubernetes.Resources{Memory: 2 << 30, CPUs: 2}})
	}
}
