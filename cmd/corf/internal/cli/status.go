package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/runtime/config"
)

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "status",
		Short:   "Show the gateway, its agents and sandboxes",
		Long:    "Show the gateway, its agents and sandboxes. If no gateway runs, say so and exit with 1.",
		Example: "  corf status --json | jq -r .url",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var status api.GatewayStatus
			if err := a.gateway().CallRunning(command.Context(), "gateway.status", &status); err != nil {
				return err
			}
			if a.json {
				return printJSON(status)
			}
			printStatus(status)
			return nil
		},
	}
	a.jsonFlag(command)
	return command
}

func printStatus(status api.GatewayStatus) {
	uptime := (time.Duration(status.UptimeMs) * time.Millisecond).Round(time.Second)
	fmt.Printf("Gateway    %s (version %s, pid %d, running for %v)\n", status.URL, status.Version, status.PID, uptime)
	fmt.Printf("State      %s\n", status.StateDir)
	fmt.Printf("Sandboxes  %d\n", status.Sandboxes)
	for _, agent := range status.Agents {
		fmt.Printf("Agent      %s: model %s, target %s (%s), sessions %d\n", agent.ID, cmp.Or(agent.Model, "none"), agent.Target, agent.Kind, agent.Sessions)
		if agent.Kind == "bwrap" {
			fmt.Printf("Note       %s\n", config.BwrapNote)
		}
		if agent.ModelProblem != "" {
			fmt.Printf("Warning    %s\n", agent.ModelProblem)
		}
	}
	for _, warning := range status.Warnings {
		fmt.Printf("Warning    %s\n", warning)
	}
	for _, fault := range status.Faults {
		fmt.Printf("Fault      %s\n", fault.Message)
	}
}
