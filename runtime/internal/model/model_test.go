package model

import (
	"net/http"
	"testing"

	"github.com/corf-dev/corf/runtime/config"
)

func TestAWrappedDefaultTransportIsUsed(t *testing.T) {
	f := newFixture(t, replying(http.StatusOK, delta(`"content":"hi"`)+done))
	original := http.DefaultTransport
	t.Cleanup(func() { http.DefaultTransport = original })
	http.DefaultTransport = f

	response, err := NewClient(func() *config.Config { return f.settings }).http.Get("http://one.invalid/v1")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if len(f.sent) != 1 {
		t.Errorf("the wrapper saw %d requests, want 1", len(f.sent))
	}
}
