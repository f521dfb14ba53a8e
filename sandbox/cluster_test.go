//go:build cluster

package sandbox_test

import (
	"context"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/cluster"
	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/kubernetes"
)

// With a cluster, the conformance suite runs against that alone.
func init() {
	isolatedKinds = []kind{{"kubernetes", func(t testing.TB, _ string) sandbox.Backend { return cluster.Backend(t, kubernetes.Options{}) }}}
	allKinds = isolatedKinds
}

func TestPodIsAskedOnceForAProgramOfItsImage(t *testing.T) {
	over, cancel := context.WithCancel(t.Context())
	cancel()
	cases{"but each time for a link": func(t *testing.T, box *sandbox.Sandbox) {
		for name, remembered := range map[string]bool{"cat": true, "sh": false} {
			_, err := box.LookPath(t.Context(), name)
			testenv.Must(t, err)
			_, err = box.LookPath(over, name)
			testenv.Equal(t, err == nil, remembered)
		}
	}}.run(t, allKinds)
}
