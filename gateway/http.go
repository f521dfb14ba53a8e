package gateway

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/gorilla/websocket"

	"github.com/corf-dev/corf/gateway/internal/console"
)

// Handler serves the network: the API and /metrics for those who have the token, and the probes for all.
func (s *Server) Handler() http.Handler {
	mux := s.probes()
	mux.HandleFunc("POST /hooks/agent", s.serveHook)
	metrics := s.metricsHandler()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		if !sameSecret(bearer(r), s.options.Token) {
			demandBearer(w, "the gateway's token")
			return
		}
		metrics.ServeHTTP(w, r)
	})
	mux.Handle("GET /{$}", s.sameSite(http.HandlerFunc(s.serveRoot)))
	mux.Handle("GET /console/", s.sameSite(http.HandlerFunc(console.Serve)))
	return mux
}

// OwnerHandler serves the API without asking for the token. It is for a
// listener that only the owner can reach, such as a socket in the state directory.
func (s *Server) OwnerHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serveSocket(w, r, peer{local: true, trusted: true}) })
}

// OpsHandler serves only /healthz, /readyz and /metrics, without asking for the token.
func (s *Server) OpsHandler() http.Handler {
	mux := s.probes()
	mux.Handle("GET /metrics", s.metricsHandler())
	return mux
}

func (s *Server) probes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		s.mu.Lock()
		closed := s.closed
		s.mu.Unlock()
		if closed {
			http.Error(w, "stopping", http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("ok\n"))
	})
	return mux
}

// serveRoot gives a browser the console, and a client the API.
func (s *Server) serveRoot(w http.ResponseWriter, r *http.Request) {
	if websocket.IsWebSocketUpgrade(r) {
		s.serveSocket(w, r, peerOf(r))
	} else {
		console.Serve(w, r)
	}
}

// The origin is for sameSite to check.
var upgrader = websocket.Upgrader{WriteBufferPool: &sync.Pool{}, CheckOrigin: func(*http.Request) bool { return true }}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request, from peer) {
	if !websocket.IsWebSocketUpgrade(r) {
		_, _ = w.Write([]byte("This is a Corf gateway. Talk to it with `corf chat`, or connect a WebSocket client here.\n"))
		return
	}
	ws, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	c := &conn{server: s, ws: ws, peer: from}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	if !s.add(c) {
		c.close(websocket.CloseServiceRestart, "the gateway is stopping")
		return
	}
	defer s.remove(c)
	c.serve()
}

func bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

func demandBearer(w http.ResponseWriter, which string) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	http.Error(w, "send "+which+" as a bearer token", http.StatusUnauthorized)
}
