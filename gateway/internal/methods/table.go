// Package methods implements the methods of the API. Each area has a file, and a struct with only what it needs.
package methods

import (
	"context"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/auth"
	"github.com/corf-dev/corf/gateway/internal/channel"
	"github.com/corf-dev/corf/gateway/internal/cron"
	"github.com/corf-dev/corf/gateway/internal/e2b"
	"github.com/corf-dev/corf/gateway/internal/feed"
	"github.com/corf-dev/corf/gateway/internal/fleet"
	"github.com/corf-dev/corf/gateway/internal/health"
	"github.com/corf-dev/corf/gateway/internal/node"
	"github.com/corf-dev/corf/gateway/internal/pairing"
	"github.com/corf-dev/corf/gateway/internal/rpc"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/approval"
	"github.com/corf-dev/corf/runtime/audit"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/runner"
)

// Services are the parts of the gateway that methods use.
type Services struct {
	URL        string
	Dir        state.Dir
	Config     *config.Live
	Audit      *audit.Log
	Approvals  *approval.Broker
	Runner     *runner.Runner
	Runtime    *runtime.Runtime
	Auth       *auth.Authenticator
	Clients    *rpc.Clients
	Feeds      *feed.Feeds
	Health     *health.Monitor
	Devices    *pairing.Registry
	Nodes      *node.Hub
	Cron       *cron.Scheduler
	Channels   *channel.Hub
	Fleet      *fleet.Fleet
	SandboxAPI *e2b.Server
	RPC        *rpc.Server
	// Refresh applies an edit of the config.
	Refresh func()
	// Check examines the installation.
	Check func(context.Context) []api.Finding
	// Stop ends the gateway.
	Stop func()
}

// Table returns all methods, by name.
func Table(s Services) map[string]rpc.Method {
	var (
		agents      = agents{s.Dir, s.Config.Get, s.Runtime, s.Runner}
		approvals   = approvals{s.Approvals}
		auditLog    = auditLog{s.Dir}
		channels    = channels{s.Channels, s.Audit}
		checkpoints = checkpoints{s.Runtime, s.Runner}
		commands    = &commands{dir: s.Dir, runner: s.Runner}
		devices     = devices{s.Devices, s.Auth, s.Clients, s.Runtime, s.Cron, s.SandboxAPI}
		files       = files{s.Runner}
		grants      = grants{s.Approvals, s.Runner}
		setup       = modelSetup{s.Dir, s.Config, s.Runtime, s.Refresh}
		jobs        = jobs{s.Runtime}
		keys        = keys{s.Dir, s.Config.Get, s.Fleet, s.SandboxAPI, s.Audit, s.Approvals}
		nodes       = nodes{s.Nodes, s.Clients, s.Audit}
		pages       = pages{s.URL, s.Auth, s.Runtime}
		rules       = rules{s.Config.Get, s.Approvals, s.Nodes}
		runs        = runs{s.Config.Get, s.Runtime, s.Feeds}
		sandboxes   = sandboxes{s.Dir, s.Config.Get, s.Runner, s.Runtime}
		schedules   = schedules{s.Cron}
		sessions    = sessions{s.Config.Get, s.Runtime, s.Feeds, s.Runner}
		status      = status{s.URL, s.Dir, s.Config, s.Health, s.Runner, s.Runtime, s.Check, s.Stop}
	)
	return map[string]rpc.Method{
		"health":          rpc.InOrder(api.ScopeRead, status.health).Watchable(),
		"models.list":     rpc.InOrder(api.ScopeRead, agents.listModels),
		"agent":           rpc.InOrder(api.ScopeWrite, runs.agent),
		"status":          rpc.InOrder(api.ScopeRead, status.summary),
		"system-presence": rpc.InOrder(api.ScopeRead, status.presence),
		"agents.list":     rpc.InOrder(api.ScopeRead, agents.list),
		"agent.wait":      rpc.Concurrent(api.ScopeWrite, runs.wait),
		"chat.send":       rpc.InOrder(api.ScopeWrite, runs.send),
		"chat.history":    rpc.InOrder(api.ScopeRead, sessions.history),
		"skills.status":   rpc.Concurrent(api.ScopeRead, agents.listSkills),
		"chat.abort":      rpc.Concurrent(api.ScopeWrite, runs.abort),

		"sessions.list":      rpc.InOrder(api.ScopeRead, sessions.list).Watchable(),
		"sessions.describe":  rpc.InOrder(api.ScopeRead, sessions.describe).Watchable(),
		"sessions.subscribe": rpc.InOrder(api.ScopeRead, sessions.subscribe),
		"sessions.create":    rpc.InOrder(api.ScopeAdmin, sessions.patch),
		"sessions.patch":     rpc.InOrder(api.ScopeAdmin, sessions.patch),
		"sessions.reset":     rpc.Concurrent(api.ScopeAdmin, sessions.reset),
		"sessions.compact":   rpc.Concurrent(api.ScopeAdmin, sessions.compact),
		"sessions.delete":    rpc.Concurrent(api.ScopeAdmin, sessions.delete),

		"exec.approval.list":         rpc.InOrder(api.ScopeApprovals, approvals.list).Watchable(),
		"exec.approval.resolve":      rpc.InOrder(api.ScopeApprovals, approvals.resolveExec),
		"exec.approval.request":      rpc.Concurrent(api.ScopeApprovals, approvals.request),
		"exec.approval.waitDecision": rpc.Concurrent(api.ScopeApprovals, approvals.wait),
		"approval.get":               rpc.InOrder(api.ScopeApprovals, approvals.get),
		"approval.resolve":           rpc.InOrder(api.ScopeApprovals, approvals.resolve),
		"plugin.approval.list":       rpc.InOrder(api.ScopeApprovals, noApprovals),
		"openclaw.approval.list":     rpc.InOrder(api.ScopeApprovals, noApprovals),

		"send":            rpc.Concurrent(api.ScopeWrite, channels.send),
		"channels.status": rpc.InOrder(api.ScopeAdmin, channels.status).Sampled(2 * time.Second),
		"guests.list":     rpc.InOrder(api.ScopePairing, channels.listVisitors).Sampled(2 * time.Second),
		"guests.approve":  rpc.InOrder(api.ScopePairing, channels.approveVisitor),
		"guests.remove":   rpc.Concurrent(api.ScopePairing, channels.removeVisitor),

		"cron.list":      rpc.InOrder(api.ScopeRead, schedules.list).Watchable(),
		"cron.status":    rpc.InOrder(api.ScopeRead, schedules.status),
		"cron.get":       rpc.InOrder(api.ScopeRead, schedules.get),
		"cron.runs":      rpc.InOrder(api.ScopeRead, schedules.runs).Watchable(),
		"cron.add":       rpc.InOrder(api.ScopeAdmin, schedules.add),
		"cron.update":    rpc.InOrder(api.ScopeAdmin, schedules.update),
		"cron.remove":    rpc.InOrder(api.ScopeAdmin, schedules.remove),
		"cron.run":       rpc.InOrder(api.ScopeAdmin, schedules.run),
		"wake":           rpc.InOrder(api.ScopeWrite, schedules.wake),
		"last-heartbeat": rpc.InOrder(api.ScopeRead, schedules.lastHeartbeat).Watchable(),

		"device.pair.list":    rpc.InOrder(api.ScopePairing, devices.list).Watchable(),
		"device.pair.approve": rpc.InOrder(api.ScopePairing, devices.approve),
		"device.pair.reject":  rpc.InOrder(api.ScopePairing, devices.reject),
		"device.pair.remove":  rpc.Concurrent(api.ScopePairing, devices.remove),

		"node.pair.list":              rpc.InOrder(api.ScopePairing, nodes.listPairings).Watchable(),
		"node.pair.approve":           rpc.InOrder(api.ScopePairing, nodes.approve),
		"node.pair.reject":            rpc.InOrder(api.ScopePairing, nodes.reject),
		"node.list":                   rpc.InOrder(api.ScopeRead, nodes.list).Watchable(),
		"node.describe":               rpc.InOrder(api.ScopeRead, nodes.describe),
		"node.invoke":                 rpc.Concurrent(api.ScopeWrite, nodes.invoke),
		"node.invoke.result":          rpc.InOrder(api.RoleNode, nodes.result),
		"node.event":                  rpc.InOrder(api.RoleNode, acknowledge),
		"node.skills.update":          rpc.InOrder(api.RoleNode, acknowledge),
		"node.pluginTools.update":     rpc.InOrder(api.RoleNode, acknowledge),
		"node.runnerInventory.update": rpc.InOrder(api.RoleNode, acknowledge),

		// The methods above are OpenClaw's. The rest are Corf's own.
		"watch":            rpc.InOrder(api.ScopeRead, s.RPC.Watch),
		"unwatch":          rpc.InOrder(api.ScopeRead, s.RPC.Unwatch),
		"chat.live":        rpc.InOrder(api.ScopeRead, sessions.live),
		"device.rename":    rpc.InOrder(api.ScopePairing, devices.rename),
		"grants.list":      rpc.InOrder(api.ScopeApprovals, grants.list).Watchable(),
		"grants.remove":    rpc.InOrder(api.ScopeApprovals, grants.remove),
		"secrets.list":     rpc.Concurrent(api.ScopeAdmin, sandboxes.listSecrets).Watchable(),
		"mcp.list":         rpc.Concurrent(api.ScopeAdmin, agents.listMCPServers).Sampled(3 * time.Second),
		"audit.rows":       rpc.Concurrent(api.ScopeAdmin, auditLog.rows).Watchable(),
		"models.check":     rpc.Concurrent(api.ScopeWrite, setup.check),
		"models.setup":     rpc.Concurrent(api.ScopeAdmin, setup.setUp),
		"console.link":     rpc.InOrder(api.ScopeAdmin, pages.link),
		"exec.run":         rpc.Streaming(api.ScopeWrite, commands.run),
		"exec.resize":      rpc.Concurrent(api.ScopeWrite, commands.resize),
		"guard.judge":      rpc.Concurrent(api.ScopeWrite, commands.judge),
		"file.list":        rpc.Concurrent(api.ScopeWrite, files.list).Sampled(3 * time.Second),
		"file.mkdir":       rpc.Concurrent(api.ScopeWrite, files.mkdir),
		"file.read":        rpc.Streaming(api.ScopeWrite, files.read),
		"file.write":       rpc.Streaming(api.ScopeWrite, files.write),
		"file.stat":        rpc.Concurrent(api.ScopeWrite, files.stat),
		"file.pack":        rpc.Streaming(api.ScopeWrite, files.pack),
		"file.unpack":      rpc.Streaming(api.ScopeWrite, files.unpack),
		"port.dial":        rpc.Streaming(api.ScopeWrite, commands.dialPort),
		"port.link":        rpc.InOrder(api.ScopeWrite, keys.linkPort),
		"keys.create":      rpc.Concurrent(api.ScopeAdmin, keys.create),
		"keys.list":        rpc.Concurrent(api.ScopeAdmin, keys.list).Watchable(),
		"keys.remove":      rpc.Concurrent(api.ScopeAdmin, keys.remove),
		"tools.list":       rpc.InOrder(api.ScopeRead, agents.listTools),
		"tools.invoke":     rpc.Concurrent(api.ScopeWrite, agents.invokeTool),
		"memory.search":    rpc.Concurrent(api.ScopeRead, agents.searchMemory),
		"memory.status":    rpc.Concurrent(api.ScopeRead, agents.memoryStatus),
		"memory.reindex":   rpc.Concurrent(api.ScopeAdmin, agents.reindexMemory),
		"rules.list":       rpc.InOrder(api.ScopeApprovals, rules.list).Watchable(),
		"rules.add":        rpc.InOrder(api.ScopeApprovals, rules.add),
		"rules.remove":     rpc.InOrder(api.ScopeApprovals, rules.remove),
		"sandbox.list":     rpc.InOrder(api.ScopeRead, sandboxes.list).Sampled(time.Second),
		"sandbox.remove":   rpc.Concurrent(api.ScopeAdmin, sandboxes.remove),
		"sandbox.usage":    rpc.Concurrent(api.ScopeRead, sandboxes.usage).Sampled(2 * time.Second),
		"workspace.list":   rpc.Concurrent(api.ScopeRead, sandboxes.listWorkspaces),
		"workspace.remove": rpc.Concurrent(api.ScopeAdmin, sandboxes.removeWorkspace),
		"workspace.open":   rpc.Concurrent(api.ScopeAdmin, checkpoints.openProject),
		"checkpoints.list": rpc.Concurrent(api.ScopeWrite, checkpoints.list).Watchable(),
		"checkpoints.diff": rpc.Concurrent(api.ScopeWrite, checkpoints.diff),
		"checkpoints.undo": rpc.Concurrent(api.ScopeAdmin, checkpoints.undo),
		"checkpoints.redo": rpc.Concurrent(api.ScopeAdmin, checkpoints.redo),
		"sessions.fork":    rpc.Concurrent(api.ScopeAdmin, checkpoints.fork),
		"sessions.merge":   rpc.Concurrent(api.ScopeAdmin, checkpoints.merge),
		"job.list":         rpc.InOrder(api.ScopeRead, jobs.list).Sampled(time.Second),
		"job.screen":       rpc.Concurrent(api.ScopeRead, jobs.screen).Sampled(300 * time.Millisecond),
		"job.input":        rpc.Concurrent(api.ScopeWrite, jobs.input),
		"job.kill":         rpc.Concurrent(api.ScopeWrite, jobs.kill),
		"browser.view":     rpc.Concurrent(api.ScopeRead, pages.browserView).Sampled(1500 * time.Millisecond),
		"audit.list":       rpc.Concurrent(api.ScopeAdmin, auditLog.list).Watchable(),
		"audit.verify":     rpc.Concurrent(api.ScopeAdmin, auditLog.verify),
		"markdown.parse":   rpc.Concurrent(api.ScopeRead, parseMarkdown),
		"usage.report":     rpc.Concurrent(api.ScopeRead, agents.reportUsage).Watchable(),
		"models.health":    rpc.InOrder(api.ScopeRead, agents.modelHealth).Sampled(time.Second),
		"gateway.status":   rpc.Concurrent(api.ScopeRead, status.gateway).Watchable(),
		"gateway.check":    rpc.Concurrent(api.ScopeAdmin, status.check),
		"gateway.stop":     rpc.InOrder(api.ScopeAdmin, status.stopGateway),
	}
}
