package channel

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/keylock"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/approval"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/runner"
)

// NewAdapter makes the adapter for one account, which keeps its files in dir. It does not talk to the service yet.
type NewAdapter func(settings config.Channel, dir state.Dir) (Adapter, error)

// Options configure a Hub.
type Options struct {
	Dir     state.Dir
	Config  func() *config.Config
	Runtime *runtime.Runtime
	// ReadWorkspace is [runner.Runner.ReadWorkspace]. It reads the files that a reply attaches.
	ReadWorkspace func(ctx context.Context, place runner.Place, name string, limit int64) ([]byte, error)
	// Waiting returns the questions that have no answer yet.
	Waiting func() []approval.Request
	// Adapters has the constructor for each service, by name.
	Adapters map[string]NewAdapter
}

// Hub keeps the configured channels connected. It is safe for concurrent use.
type Hub struct {
	agents   *runtime.Runtime
	options  Options
	visitors *visitors
	outbox   *outbox

	ctx     context.Context
	stop    context.CancelFunc
	work    sync.WaitGroup
	running keylock.Map[string] // held, by a channel's name, while its loops run

	mu     sync.Mutex
	links  map[string]*link
	typing map[string]context.CancelFunc // by run id
}

// Open reads the hub's state. Nothing connects before the first Sync.
func Open(options Options) (h *Hub, err error) {
	h = &Hub{agents: options.Runtime, options: options, links: map[string]*link{}, typing: map[string]context.CancelFunc{}}
	h.ctx, h.stop = context.WithCancel(context.Background())
	if h.visitors, err = openVisitors(options.Dir); err == nil {
		h.outbox, err = openOutbox(options.Dir.Path("outbox"))
	}
	return h, err
}

// Close disconnects all channels. Queued replies are sent after the next start.
func (h *Hub) Close() {
	h.mu.Lock()
	h.stop()
	h.mu.Unlock()
	h.work.Wait()
}

// Sync applies the config: it connects new channels, reconnects changed ones, and disconnects removed ones.
func (h *Hub) Sync() {
	h.mu.Lock()
	defer h.mu.Unlock()
	wanted := h.options.Config().Channels.Configured()
	for name, l := range h.links {
		if !reflect.DeepEqual(l.settings, wanted[name]) {
			l.stop()
			delete(h.links, name)
		}
	}
	for name, settings := range wanted {
		if h.links[name] == nil && h.ctx.Err() == nil {
			h.links[name] = h.connect(name, settings)
		}
	}
}

// connect starts a channel's loops for receiving and sending, once those of any earlier link with its name have ended.
func (h *Hub) connect(name string, settings config.Channel) *link {
	ctx, stop := context.WithCancel(h.ctx)
	l := &link{hub: h, name: name, settings: settings, stop: stop, status: api.Channel{Name: name, State: "connecting"}}
	service, account := config.SplitChannelName(name)
	dir := h.options.Dir
	if account != config.DefaultAccount {
		dir = state.Dir(dir.Path("accounts", service, account))
	}
	adapter, err := h.options.Adapters[service](settings, dir)
	if err != nil {
		l.fail("failed", err)
		return l
	}
	l.adapter = adapter
	h.work.Go(func() {
		unlock, err := h.running.Lock(ctx, name)
		if err != nil {
			return
		}
		defer unlock()
		var sending sync.WaitGroup
		sending.Go(func() { l.drain(ctx) })
		l.receive(ctx)
		sending.Wait()
	})
	return l
}

func (h *Hub) settings(name string) config.Channel {
	return h.options.Config().Channels.Configured()[name]
}

// Status describes the configured channels, by name.
func (h *Hub) Status() []api.Channel {
	h.mu.Lock()
	links := maps.Clone(h.links)
	h.mu.Unlock()
	all := []api.Channel{}
	for _, name := range slices.Sorted(maps.Keys(links)) {
		links[name].update(func(status *api.Channel) {
			status.Queued = h.outbox.count(name)
			all = append(all, *status)
		})
	}
	return all
}
