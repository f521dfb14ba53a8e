package kubernetes

import (
	"fmt"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/sandbox"
)

func TestRootGetsAUserNamespaceAndOnlyTheCapabilitiesOfApt(t *testing.T) {
	pod := new(Backend).pod(podParams{Spec: sandbox.Spec{Root: true, Standalone: &sandbox.Standalone{}}}).Spec
	testenv.Equal(t, *pod.HostUsers, false)
	testenv.Equal(t, fmt.Sprint(*pod.Containers[0].SecurityContext.Capabilities), "{[CHOWN DAC_OVERRIDE FOWNER SETGID SETUID KILL] [ALL]}")
	testenv.Equal(t, fmt.Sprint(*pod.InitContainers[0].SecurityContext.Capabilities), "{[] [ALL]}")
}
