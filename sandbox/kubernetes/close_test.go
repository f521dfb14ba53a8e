package kubernetes_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
)

// serveHTTP2 starts a server that speaks HTTP/2, as a real cluster does, and counts its open connections.
func serveHTTP2(t *testing.T, api http.HandlerFunc) (server *httptest.Server, open *atomic.Int32) {
	t.Helper()
	server, open = httptest.NewUnstartedServer(api), new(atomic.Int32)
	server.EnableHTTP2 = true
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			open.Add(1)
		case http.StateClosed:
			open.Add(-1)
		}
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, open
}

func TestCloseLeavesNoConnectionOpen(t *testing.T) {
	for _, hangs := range []string{"list", "watch"} {
		hanging := make(chan struct{})
		server, open := serveHTTP2(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if hangs == "watch" && !r.URL.Query().Has("watch") {
				fmt.Fprint(w, `{"apiVersion": "v1", "kind": "PodList"}`)
				return
			}
			_ = http.NewResponseController(w).Flush()
			hanging <- struct{}{}
			<-r.Context().Done()
		})
		for range 20 { // a canceled request ends a moment late only now and then
			backend := backendAt(t, server)
			testenv.Must(t, backend.Fate("a")) // starts the watch
			<-hanging
			testenv.Must(t, backend.Close())
			testenv.Eventually(t, "the connection of a "+hangs+" has ended", func() bool { return open.Load() == 0 })
		}
	}
}

// An edit of the config closes the old back end, which may be in use.
func TestCloseLetsARequestFinish(t *testing.T) {
	asked, closed := make(chan struct{}), make(chan struct{})
	server, _ := serveHTTP2(t, func(w http.ResponseWriter, _ *http.Request) {
		close(asked)
		<-closed
		w.WriteHeader(http.StatusNotFound)
	})
	backend := backendAt(t, server)
	go func() {
		<-asked
		backend.Close()
		close(closed)
	}()
	testenv.Must(t, backend.Remove(t.Context(), "a"))
}
