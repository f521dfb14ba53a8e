package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/host"
)

func (a *app) sandboxCommand() *cobra.Command {
	return group("sandbox", "List and remove this installation's sandboxes", a.sandboxListCommand(), a.sandboxRemoveCommand(), a.sandboxBuildCommand())
}

func (a *app) sandboxListCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the sandboxes",
		Example: "  corf sandbox list --json",
		Args:    cobra.NoArgs,
		RunE: listOf(a, "sandbox.list", "NAME TARGET KIND SESSION IDLE", func(s api.Sandbox) []string {
			idle := time.Since(time.UnixMilli(s.LastUsedAtMs)).Round(time.Second)
			return []string{s.Name, s.Target, s.Kind, cmp.Or(s.Session, "(spare)"), idle.String()}
		}),
	}
	a.jsonFlag(command)
	return command
}

func (a *app) sandboxRemoveCommand() *cobra.Command {
	var params api.SandboxRemoveParams
	command := &cobra.Command{
		Use:   "rm [NAME]",
		Short: "Remove a session's sandbox, one by name, or all",
		Long:  "Remove sandboxes, with their processes, /tmp and home. Workspaces stay, and a session gets a new sandbox when it needs one.",
		Example: `  corf sandbox rm --session work
  corf sandbox rm --all`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			params.SessionKey, params.Name = a.session, cmp.Or(args...)
			if params.All && params.Name != "" {
				return errors.New("give a name or --all, not both")
			}
			var result api.SandboxRemoved
			if err := a.call(command.Context(), "sandbox.remove", params, &result); err != nil {
				return err
			}
			for _, name := range result.Removed {
				fmt.Println("Removed", name)
			}
			return nil
		},
	}
	a.sessionFlag(command)
	command.Flags().BoolVar(&params.All, "all", false, "remove every sandbox")
	return command
}

func (a *app) sandboxBuildCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "build",
		Short:   "Build or pull the targets' and the browser's images ahead of their first use",
		Example: "  corf sandbox build",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			images, err := host.BuildImages(command.Context(), a.hostOptions(), terminal.Progress)
			for _, image := range images {
				fmt.Println(image)
			}
			return err
		},
	}
}
