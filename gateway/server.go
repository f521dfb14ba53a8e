// Package gateway serves Corf's WebSocket API, and the endpoints that operators watch.
package gateway

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"

	"github.com/corf-dev/corf/gateway/internal/channel"
	"github.com/corf-dev/corf/gateway/internal/console"
	"github.com/corf-dev/corf/gateway/internal/cron"
	"github.com/corf-dev/corf/gateway/internal/device"
	"github.com/corf-dev/corf/gateway/internal/node"
	"github.com/corf-dev/corf/internal/api"
	"github.com/corf-dev/corf/internal/config"
	"github.com/corf-dev/corf/internal/runner"
	"github.com/corf-dev/corf/runtime"
)

// Options configure a Server. All must be set.
type Options struct {
	// URL is the address at which the server listens.
	URL     string
	Token   string
	Runtime *runtime.Runtime
	Runner  *runner.Runner
	// Config is the runner's. An edit takes effect once Reconfigure has accepted it.
	Config      *config.Live
	Reconfigure func(before, after *config.Config) error
	// Stop is called when a client asks the gateway to end.
	Stop func()
}

// Server answers clients.
type Server struct {
	options   Options
	methods   map[string]method
	started   time.Time
	serving   sync.WaitGroup
	stopPulse func()
	devices   *device.Registry
	channels  *channel.Hub
	cron      *cron.Scheduler
	nodes     *node.Hub
	failures  failures
	links     links

	mu     sync.Mutex
	conns  map[*conn]struct{}
	feeds  map[string]*feed // by run id
	closed bool
}

// New returns a server and starts the runtime, whose events it passes on.
func New(options Options) (s *Server, err error) {
	s = &Server{options: options, started: time.Now(), conns: map[*conn]struct{}{}, feeds: map[string]*feed{}}
	s.methods, s.failures.limiters, s.links.expires = s.routes(), map[string]*rate.Limiter{}, map[[sha256.Size]byte]time.Time{}
	if s.devices, err = device.Open(options.Runner.Dir.Path("devices.json"), options.Token); err != nil {
		return nil, err
	}
	if s.nodes, err = node.Open(options.Runner, s.devices); err != nil {
		return nil, err
	}
	tell := func(event string, payload any) { s.broadcast(api.ScopeRead, event, payload) }
	if s.cron, err = cron.Open(options.Runtime, options.Runner, tell); err != nil {
		return nil, err
	}
	options.Runtime.AddTools(s.cron.Tool(), s.nodes.Tool())
	if s.channels, err = channel.Open(options.Runtime, options.Runner, adapters); err != nil {
		return nil, err
	}
	options.Runtime.AddTools(s.channels.Tool())
	options.Runner.Approvals.Observe(s.announce)
	options.Runtime.Start(s.observe)
	s.channels.Sync()
	// The last gateway may have died before it put these to the owner. None is put twice.
	for _, request := range options.Runner.Approvals.Waiting() {
		s.channels.Ask(describeRequest(request))
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.stopPulse = cancel
	s.serving.Go(func() { s.pulse(ctx) })
	return s, nil
}

func (s *Server) config() *config.Config { return s.options.Runner.Config() }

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

func (s *Server) add(c *conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.conns[c] = struct{}{}
		s.serving.Add(1)
	}
	return !s.closed
}

func (s *Server) remove(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
	s.serving.Done()
}

// Close tells every client that the gateway stops, and waits until they are gone.
func (s *Server) Close() {
	s.stopPulse()
	s.mu.Lock()
	s.closed = true
	for c := range s.conns {
		if c.admitted.Load() {
			c.event("shutdown", encode(map[string]string{"reason": "the gateway is stopping"}))
		}
		go c.close(websocket.CloseServiceRestart, "the gateway is stopping")
	}
	s.mu.Unlock()
	s.serving.Wait()
	s.cron.Close()
	s.channels.Close()
}

// clients returns the admitted connections that match.
func (s *Server) clients(match func(*conn) bool) (found []*conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		if c.admitted.Load() && match(c) {
			found = append(found, c)
		}
	}
	return found
}

// broadcast sends an event to every client that has scope.
func (s *Server) broadcast(scope, name string, payload any) {
	s.publish(func(c *conn) bool { return c.wants(scope) }, name, payload)
}

// publish sends an event to the clients that match, and never waits for one.
func (s *Server) publish(match func(*conn) bool, name string, payload any) {
	encoded := sync.OnceValue(func() json.RawMessage { return encode(payload) })
	for _, c := range s.clients(match) {
		c.event(name, encoded())
	}
}
