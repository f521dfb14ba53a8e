package gateway

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/gorilla/websocket"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/auth"
	"github.com/corf-dev/corf/gateway/internal/console"
	"github.com/corf-dev/corf/gateway/internal/health"
)

// Handler serves the network. The probes are open to all, and everything else needs credentials.
func (s *Server) Handler() http.Handler {
	mux := s.probes()
	mux.Handle("POST /hooks/agent", s.auth.RequireHookToken(http.HandlerFunc(s.serveHook)))
	mux.Handle("/v1/", s.completions.Handler(s.auth.HasToken))
	mux.Handle("GET /metrics", s.auth.RequireToken(s.metricsHandler()))
	mux.Handle("GET /{$}", s.auth.SameSite(http.HandlerFunc(s.serveRoot)))
	mux.Handle("GET /console/", s.auth.SameSite(http.HandlerFunc(console.Serve)))
	return s.e2b.Handler(mux)
}

// OwnerHandler serves the API without asking for the token. It is for a
// listener that only the owner can reach, such as a socket in the state directory.
func (s *Server) OwnerHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !websocket.IsWebSocketUpgrade(r) {
			fmt.Fprintln(w, "This is a Corf gateway. Talk to it with `corf chat`, or connect a WebSocket client here.")
			return
		}
		s.rpc.Serve(w, r, auth.OwnerPeer)
	})
}

// OpsHandler serves only /healthz, /readyz and /metrics, without asking for the token.
func (s *Server) OpsHandler() http.Handler {
	mux := s.probes()
	mux.Handle("GET /metrics", s.metricsHandler())
	return mux
}

func (s *Server) probes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.serveReadiness)
	return mux
}

// serveReadiness says whether the gateway can accept a message. Anyone may ask, so it names no path.
func (s *Server) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	isUnwritable := func(fault api.Fault) bool { return fault.Kind == health.FaultUnwritable }
	switch {
	case s.clients.Closed():
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	case slices.ContainsFunc(health.StateFaults(s.options.Dir), isUnwritable):
		http.Error(w, "the state cannot be written, since its disk is full or has failed: see `corf doctor`", http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ok")
	}
}

// serveRoot gives a browser the console, and a WebSocket client the API.
func (s *Server) serveRoot(w http.ResponseWriter, r *http.Request) {
	if websocket.IsWebSocketUpgrade(r) {
		s.rpc.Serve(w, r, auth.PeerOf(r))
	} else {
		console.Serve(w, r)
	}
}
