//go:build cluster

package sandbox_test

import (
	"testing"

	"github.com/corf-dev/corf/internal/testenv/cluster"
	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/kubernetes"
)

// With a cluster, the conformance suite runs against that alone.
func init() {
	isolatedKinds = []kind{{"kubernetes", func(t testing.TB, _ string) sandbox.Backend { return cluster.Backend(t, kubernetes.Options{}) }}}
	allKinds = isolatedKinds
}
