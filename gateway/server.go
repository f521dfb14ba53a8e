// Package gateway serves Corf's WebSocket API, the sandbox API, the console, webhooks, and the endpoints that operators watch.
//
// To run a whole Corf inside a program, use gateway/host. To talk to one, use gateway/api.
package gateway

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/auth"
	"github.com/corf-dev/corf/gateway/internal/channel"
	"github.com/corf-dev/corf/gateway/internal/channel/discord"
	"github.com/corf-dev/corf/gateway/internal/channel/imessage"
	"github.com/corf-dev/corf/gateway/internal/channel/signal"
	"github.com/corf-dev/corf/gateway/internal/channel/slack"
	"github.com/corf-dev/corf/gateway/internal/channel/telegram"
	"github.com/corf-dev/corf/gateway/internal/channel/whatsapp"
	"github.com/corf-dev/corf/gateway/internal/completions"
	"github.com/corf-dev/corf/gateway/internal/cron"
	"github.com/corf-dev/corf/gateway/internal/e2b"
	"github.com/corf-dev/corf/gateway/internal/feed"
	"github.com/corf-dev/corf/gateway/internal/fleet"
	"github.com/corf-dev/corf/gateway/internal/health"
	"github.com/corf-dev/corf/gateway/internal/methods"
	"github.com/corf-dev/corf/gateway/internal/node"
	"github.com/corf-dev/corf/gateway/internal/pairing"
	"github.com/corf-dev/corf/gateway/internal/rpc"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/approval"
	"github.com/corf-dev/corf/runtime/audit"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/runner"
	"github.com/corf-dev/corf/runtime/session"
)

// Options configure a Server. All must be set.
type Options struct {
	// URL is the address at which the server listens.
	URL       string
	Token     string
	Dir       state.Dir
	Runtime   *runtime.Runtime
	Runner    *runner.Runner
	Approvals *approval.Broker
	Audit     *audit.Log
	// Config is the config that the runner and the runtime read. An edit takes effect once Reconfigure has accepted it.
	Config      *config.Live
	Reconfigure func(before, after *config.Config) error
	// Check examines the installation, for `corf doctor`.
	Check func(context.Context) []api.Finding
	// Stop is called when a client asks the gateway to end.
	Stop func()
}

// Server answers clients.
type Server struct {
	options     Options
	clients     *rpc.Clients
	auth        *auth.Authenticator
	rpc         *rpc.Server
	feeds       *feed.Feeds
	health      *health.Monitor
	channels    *channel.Hub
	cron        *cron.Scheduler
	completions *completions.Server
	fleet       *fleet.Fleet
	e2b         *e2b.Server

	stopBackground func()
	background     sync.WaitGroup
}

var adapters = map[string]channel.NewAdapter{
	"telegram": telegram.New, "slack": slack.New, "discord": discord.New, "whatsapp": whatsapp.New, "signal": signal.New, "imessage": imessage.New,
}

// New returns a server, and starts the runtime, whose events it passes on.
func New(options Options) (*Server, error) {
	s := &Server{options: options, clients: new(rpc.Clients)}
	devices, err := pairing.Open(options.Dir.Path("devices.json"), options.Token)
	if err != nil {
		return nil, err
	}
	nodes, err := node.Open(options.Dir, options.Runner, devices)
	if err != nil {
		return nil, err
	}
	s.channels, err = channel.Open(channel.Options{
		Dir: options.Dir, Config: options.Config.Get, Runtime: options.Runtime, ReadWorkspace: options.Runner.ReadWorkspace, Adapters: adapters,
		Waiting: options.Approvals.Waiting,
	})
	if err != nil {
		return nil, err
	}
	s.cron, err = cron.Open(cron.Options{
		Dir: options.Dir, Config: options.Config.Get, Runtime: options.Runtime, Dialer: options.Runner.Dialer, Chats: s.channels,
		Emit: func(event string, payload any) { s.clients.Broadcast(api.ScopeRead, event, payload) },
	})
	if err != nil {
		return nil, err
	}
	if err := s.openSandboxAPI(); err != nil {
		return nil, err
	}
	options.Runtime.AddTools(s.cron.Tool(), nodes.Tool(), s.channels.Tool())
	s.buildAPI(devices, nodes)
	s.start()
	return s, nil
}

// openSandboxAPI adopts the sandboxes of the API's keys.
func (s *Server) openSandboxAPI() (err error) {
	o := s.options
	if s.fleet, err = fleet.Open(fleet.Options{Dir: o.Dir, Config: o.Config.Get, Runner: o.Runner}); err != nil {
		return err
	}
	if s.e2b, err = e2b.New(e2b.Options{URL: o.URL, Config: o.Config.Get, Fleet: s.fleet, Runner: o.Runner}); err != nil {
		s.fleet.Close()
	}
	return err
}

// buildAPI connects the protocol to its methods.
func (s *Server) buildAPI(devices *pairing.Registry, nodes *node.Hub) {
	o := s.options
	s.feeds = feed.New(s.clients)
	s.completions = completions.New(o.Config.Get, o.Runtime)
	s.health = &health.Monitor{
		Dir: o.Dir, Config: o.Config, Runner: o.Runner, Runtime: o.Runtime, Channels: s.channels, Clients: s.clients, Started: time.Now(),
	}
	s.auth = auth.New(auth.Options{
		Token: o.Token, Config: o.Config.Get, Devices: devices, Audit: o.Audit,
		PairingRequested: func(d pairing.Device) { methods.AnnouncePairing(s.clients, d) },
	})
	s.rpc = &rpc.Server{
		Clients: s.clients,
		Authenticate: func(peer auth.Peer, params api.ConnectParams, nonce string) (auth.Client, string, error) {
			s.refreshConfig() // so that a command sees the edit that came just before it
			return s.auth.Authenticate(peer, params, nonce)
		},
		IsRevoked: s.auth.IsRevoked,
		Hello:     s.hello,
		Joined:    func(c *rpc.Conn) func() { return methods.JoinNode(s.clients, nodes, c) },
	}
	s.rpc.Methods = methods.Table(methods.Services{
		URL: o.URL, Dir: o.Dir, Config: o.Config, Audit: o.Audit, Approvals: o.Approvals, Runner: o.Runner, Runtime: o.Runtime, Check: o.Check, Stop: o.Stop,
		Auth: s.auth, Clients: s.clients, Feeds: s.feeds, Health: s.health, Devices: devices, Nodes: nodes, Cron: s.cron, Channels: s.channels,
		RPC: s.rpc, Refresh: s.refreshConfig, Fleet: s.fleet, SandboxAPI: s.e2b,
	})
}

// start starts the runtime, the channels and the background work.
func (s *Server) start() {
	s.options.Audit.Observe(s.clients.Changed)
	s.options.Approvals.Observe(func(a approval.Approval) {
		methods.AnnounceApproval(s.clients, a)
		if a.Answer == nil {
			s.channels.Ask(methods.DescribeApproval(a.Request))
			s.completions.Asked(a.Request)
		}
	})
	s.options.Runtime.Start(s.observe)
	s.channels.Sync()
	// The last gateway may have died before it sent these to the owner's chat. The channels send none twice.
	for _, request := range s.options.Approvals.Waiting() {
		s.channels.Ask(methods.DescribeApproval(request))
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.stopBackground = cancel
	s.background.Go(func() { s.runBackground(ctx) })
}

// observe passes an event of a run to the channels and the clients.
func (s *Server) observe(event runtime.Event) error {
	err := s.channels.Observe(event)
	if !store.IsFull(err) { // otherwise the event will come again
		s.feeds.Observe(event)
		s.completions.Observe(event)
	}
	return err
}

func (s *Server) hello() (hello api.Hello) {
	hello.Features.Events = slices.Sorted(maps.Keys(methods.Events))
	hello.Features.Capabilities = []string{"published-model-catalog"}
	hello.Policy.TickIntervalMs = tickInterval.Milliseconds()
	snapshot := &hello.Snapshot
	snapshot.Presence, snapshot.Health = s.health.Presence(), s.health.Health()
	snapshot.StateVersion.Presence, snapshot.StateVersion.Health = 1, 1
	snapshot.UptimeMs = time.Since(s.health.Started).Milliseconds()
	snapshot.SessionDefaults.DefaultAgentID, snapshot.SessionDefaults.MainKey = session.Main, session.Main
	snapshot.SessionDefaults.MainSessionKey = string(session.MainOf(session.Main))
	return hello
}

// Close tells every client that the gateway stops, and waits until they are gone.
func (s *Server) Close() {
	s.stopBackground()
	s.clients.Close()
	s.background.Wait()
	s.fleet.Close()
	s.e2b.Close()
	s.cron.Close()
	s.channels.Close()
}
