package kubernetes

import (
	"errors"
	"net/url"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/corf-dev/corf/internal/testenv"
)

func TestHungClusterIsNotBlamedOnTheKubeconfig(t *testing.T) {
	c := &cluster{config: &rest.Config{Host: "https://cluster.invalid"}}
	for cause, want := range map[error]string{
		errors.New("http2: client connection lost"): "kubectl get nodes",
		syscall.ETIMEDOUT:    "kubectl get nodes",
		syscall.ECONNREFUSED: "check the kubeconfig",
	} {
		testenv.Fails(t, c.explain(&url.Error{Op: "Delete", URL: c.config.Host, Err: cause}), want)
	}
	testenv.Must(t, c.explain(nil))
}
