package gateway

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/rpc"
)

const (
	tickInterval = 30 * time.Second
	// pollInterval is how soon the gateway notices an edit of the config, a job that is due, or a client that has come or gone.
	pollInterval = 500 * time.Millisecond
)

// runBackground does the work that no request causes, until ctx ends.
func (s *Server) runBackground(ctx context.Context) {
	ticks, polls := time.Tick(tickInterval), time.Tick(pollInterval)
	announced, warned := s.health.Presence(), map[string]bool{}
	for {
		select {
		case now := <-ticks:
			s.clients.Publish(func(*rpc.Conn) bool { return true }, "tick", api.Tick{TS: now.UnixMilli()})
			s.clients.Broadcast(api.ScopeRead, "health", s.health.Health())
		case now := <-polls:
			s.refreshConfig()
			s.cron.Tick(now.Round(0)) // by the wall clock, which goes on while a laptop sleeps
			s.warnOfBudgets(warned)
			if present := s.health.Presence(); !slices.Equal(present, announced) {
				announced = present
				s.clients.Broadcast(api.ScopeRead, "presence", api.PresenceEvent{Presence: present})
			}
		case <-ctx.Done():
			return
		}
	}
}

// warnOfBudgets tells the log and the owner's chat of each budget that is nearly or wholly spent, and adds it to warned.
func (s *Server) warnOfBudgets(warned map[string]bool) {
	for _, budget := range s.options.Runtime.Budgets() {
		id, warning := budget.Warning()
		if warning == "" || warned[id] {
			continue
		}
		warned[id] = true
		slog.Warn(warning)
		if err := s.channels.Notify(budget.Agent, id, "The budget "+warning+"."); err != nil {
			slog.Error("a budget's warning cannot be stored for its channel", "error", err)
		}
	}
}

// refreshConfig applies an edit of the config. The "health" event tells clients whether it was accepted.
func (s *Server) refreshConfig() {
	if s.options.Config.Refresh(s.options.Reconfigure) {
		s.channels.Sync()
		s.options.Runtime.SyncMCP()
		s.fleet.Warm()
		s.clients.Broadcast(api.ScopeRead, "health", s.health.Health())
	}
}
