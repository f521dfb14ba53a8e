package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/gateway/api"
)

func (a *app) grantsCommand() *cobra.Command {
	return withList("grants", "List and withdraw the allow-session answers that still hold", a.grantsListCommand, &cobra.Command{
		Use:     "rm ID",
		Short:   "Withdraw an allow-session answer",
		Example: "  corf approvals grants rm 1a2b3c4d",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var removed api.Grant
			if err := a.call(command.Context(), "grants.remove", api.GrantParams{ID: args[0]}, &removed); err != nil {
				return err
			}
			fmt.Printf("Withdrawn. Session %s is asked again.\n", cell(removed.SessionKey))
			return nil
		},
	})
}

func (a *app) grantsListCommand() *cobra.Command {
	command := &cobra.Command{
		Short:   "List the allow-session answers that still hold",
		Example: "  corf approvals grants",
		RunE: listOf(a, "grants.list", "ID SESSION TARGET ALLOWS", func(g api.Grant) []string {
			return []string{g.ID, g.SessionKey, g.Target, cmp.Or(g.Host, g.Tool, "all scripts")}
		}),
	}
	a.jsonFlag(command)
	return command
}
