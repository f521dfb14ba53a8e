package methods

import (
	"context"
	"os"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/health"
	"github.com/corf-dev/corf/gateway/internal/rpc"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/version"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/runner"
	"github.com/corf-dev/corf/runtime/session"
)

// status lets clients look at the gateway as a whole, and stop it.
type status struct {
	url     string
	dir     state.Dir
	config  *config.Live
	monitor *health.Monitor
	runner  *runner.Runner
	runtime *runtime.Runtime
	examine func(context.Context) []api.Finding
	stop    func()
}

func (s status) health(*rpc.Call, api.None) (api.Health, error) { return s.monitor.Health(), nil }

func (s status) presence(*rpc.Call, api.None) ([]api.Presence, error) {
	return s.monitor.Presence(), nil
}

// summary is OpenClaw's "status".
func (s status) summary(*rpc.Call, api.None) (summary api.Status, err error) {
	summary.RuntimeVersion, summary.ChannelSummary, summary.QueuedSystemEvents = version.String(), []string{}, []string{}
	summary.Heartbeat.DefaultAgentID, summary.Heartbeat.Agents = session.Main, []any{}
	all := &summary.Sessions
	all.Defaults, all.Recent, all.ByAgent = sessionDefaults(s.config.Get(), s.runtime, session.Main), []any{}, []any{}
	for _, agent := range s.monitor.Health().Agents {
		all.Paths, all.Count = append(all.Paths, agent.Sessions.Path), all.Count+agent.Sessions.Count
	}
	return summary, nil
}

// gateway is what `corf status` shows.
func (s status) gateway(c *rpc.Call, _ api.None) (api.GatewayStatus, error) {
	settings := s.config.Get()
	result := api.GatewayStatus{
		Version:   version.String(),
		PID:       os.Getpid(),
		URL:       s.url,
		StateDir:  string(s.dir),
		UptimeMs:  time.Since(s.monitor.Started).Milliseconds(),
		Timezone:  settings.Timezone,
		Sandboxes: len(s.runner.Sandboxes()),
		Warnings:  append([]string{}, settings.Warnings...),
		Faults:    s.monitor.Faults(c.Context()),
	}
	if err := s.config.Problem(); err != nil {
		result.Warnings = append(result.Warnings, err.Error())
	}
	for _, id := range settings.AgentIDs() {
		agent := settings.Agents[id]
		row := api.AgentStatus{ID: id, Model: agent.Model, Target: agent.Target, Kind: settings.Targets[agent.Target].Kind, Workspace: agent.Workspace}
		row.Sessions, _ = s.runtime.CountSessions(id)
		if _, _, err := settings.Model(agent.Model); err != nil {
			row.ModelProblem = err.Error()
		}
		row.OverBudget = s.runtime.OverBudget(id)
		result.Agents = append(result.Agents, row)
	}
	return result, nil
}

// check is what `corf doctor` shows.
func (s status) check(c *rpc.Call, _ api.None) ([]api.Finding, error) {
	return s.examine(c.Context()), nil
}

func (s status) stopGateway(c *rpc.Call, _ api.None) (api.OK, error) {
	c.Respond(api.OK{OK: true}, nil) // while the connection is still open
	s.stop()
	return api.OK{}, rpc.ErrAnswered
}
