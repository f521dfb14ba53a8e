package cli

import (
	"cmp"
	"fmt"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/gateway/api"
)

func (a *app) workspacesCommand() *cobra.Command {
	return withList("workspaces", "List the workspaces with their sizes, and remove some", a.workspacesListCommand, a.workspacesRemoveCommand())
}

func (a *app) workspacesListCommand() *cobra.Command {
	command := &cobra.Command{
		Short:   "List the workspaces, projects, forks and projects' homes, with their sizes",
		Example: "  corf workspaces list --json",
		RunE: listOf(a, "workspace.list", "ID KIND OWNER SIZE DIRECTORY", func(w api.Workspace) []string {
			size := units.BytesSize(float64(w.Bytes))
			if w.Problem != "" {
				size = "unknown"
				terminal.Notice("%s cannot be measured: %s", w.ID, w.Problem)
			}
			return []string{w.ID, w.Kind, cmp.Or(w.Owner, "(no session)"), size, w.Dir}
		}),
	}
	a.jsonFlag(command)
	return command
}

func (a *app) workspacesRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rm ID",
		Short:   "Remove a private workspace, a fork or a home, with all its files",
		Long:    "Remove a private workspace, a fork or a project's home, with its files and sandboxes.\nThis cannot be undone.\nIf its session goes on, it starts with an empty one. An agent's workspace\nand a project are never removed.",
		Example: "  corf workspaces rm 3f2a9c01b7de",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var removed api.Workspace
			if err := a.call(command.Context(), "workspace.remove", api.WorkspaceParams{ID: args[0]}, &removed); err != nil {
				return err
			}
			fmt.Println("Removed", removed.Dir)
			return nil
		},
	}
}
