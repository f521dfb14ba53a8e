package health

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/runner"
)

// The kinds of [api.Fault].
const (
	FaultTarget     = "target"  // a target's engine, cluster or host does not work
	FaultSandbox    = "sandbox" // a sandbox does not answer, or has the wrong workspace
	FaultQueue      = "queue"   // turns wait for others to end
	FaultExposed    = "exposed" // something is shared that the owner has not chosen to share
	FaultMCP        = "mcp"     // an MCP server is down
	FaultChannel    = "channel" // a channel is not connected
	FaultBudget     = "budget"  // 80 % of a budget is spent
	FaultDamaged    = store.FaultDamaged
	FaultUnwritable = store.FaultUnwritable
)

// FaultKinds lists the kinds of fault.
var FaultKinds = []string{FaultTarget, FaultSandbox, FaultQueue, FaultExposed, FaultMCP, FaultChannel, FaultBudget, FaultDamaged, FaultUnwritable}

// maxQueueWait is how long a turn may wait for others before that counts as a fault.
const maxQueueWait = 5 * time.Second

// Faults returns all that is wrong at the moment. It asks every back end and sandbox, which can take a few seconds.
func (m *Monitor) Faults(ctx context.Context) []api.Fault {
	faults := append(StateFaults(m.Dir), Exposures(m.Dir, m.Config.Get())...)
	if delayed := m.Runtime.Delayed(maxQueueWait); delayed > 0 {
		faults = append(faults, api.Fault{Kind: FaultQueue, Warning: true, Message: fmt.Sprintf(
			"turns that have waited over %v for others to end: %d; raise gateway.maxConcurrent, or send fewer webhooks at once", maxQueueWait, delayed)})
	}
	for _, server := range m.Runtime.MCPServers(ctx, false) {
		if server.Problem != "" && !server.Starting {
			faults = append(faults, api.Fault{Kind: FaultMCP, Warning: true, Message: "the MCP server " + server.Name + " is down: " + server.Problem})
		}
	}
	for _, c := range m.Channels.Status() {
		if c.State == "failed" || c.State == "reconnecting" {
			faults = append(faults, api.Fault{Kind: FaultChannel, Warning: true, Message: "the channel " + c.Name + " is down: " + c.LastError})
		}
	}
	for _, budget := range m.Runtime.Budgets() {
		if _, warning := budget.Warning(); warning != "" {
			faults = append(faults, api.Fault{Kind: FaultBudget, Warning: true, Message: warning})
		}
	}
	for _, fault := range m.Runner.Check(ctx) {
		_, forBrowsers := config.CommandTarget(fault.Target)
		switch {
		case fault.Sandbox != "":
			faults = append(faults, api.Fault{Kind: FaultSandbox, Message: fault.Err.Error()})
		case !forBrowsers: // their back end shares its engine with the target of the commands
			faults = append(faults, api.Fault{Kind: FaultTarget, Message: fmt.Sprintf("target %s: %v", fault.Target, fault.Err)})
		}
	}
	return faults
}

// StateFaults returns what is wrong with a state directory. It needs no gateway.
func StateFaults(dir state.Dir) []api.Fault {
	faults := []api.Fault{}
	for _, fault := range dir.Faults() {
		faults = append(faults, api.Fault{Kind: fault.Kind, Message: fault.Message, Warning: fault.Kind == FaultDamaged})
	}
	return faults
}

// Exposures returns what outsiders and further targets get only because the keys that decide it are not set.
func Exposures(dir state.Dir, settings *config.Config) (faults []api.Fault) {
	add := func(format string, args ...any) {
		faults = append(faults, api.Fault{Kind: FaultExposed, Message: fmt.Sprintf(format, args...), Warning: true})
	}
	const choice = "to false to stop that, or to true to keep it"
	for _, name := range slices.Sorted(maps.Keys(settings.Targets)) {
		if settings.Outsiders.WebhookSecrets == nil && settings.Hooks.Token != "" && len(settings.Targets[name].Secrets) > 0 {
			add("a webhook's commands get the secrets of target %s: set outsiders.webhookSecrets "+choice, name)
		}
	}
	skills, _ := os.ReadDir(dir.Path("skills"))
	if settings.Outsiders.VisitorSkills == nil && len(settings.Channels.Configured()) > 0 && len(skills) > 0 {
		add("visitors on channels can read the skills in %s: set outsiders.visitorSkills "+choice, dir.Path("skills"))
	}
	for _, id := range settings.AgentIDs() {
		for _, name := range runner.NoteHolders(dir, settings, settings.Agents[id]) {
			add("target %s may hold the notes of agent %s, and gets their changes if so: set targets.%[1]s.notes "+choice, name, id)
		}
	}
	return faults
}
