package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/approval"
)

func (a *app) approvalsCommand() *cobra.Command {
	return withList("approvals", "Show and answer what waits for consent, and keep the stored rules", a.approvalsListCommand, a.approvalsResolveCommand(), a.rulesCommand(), a.grantsCommand())
}

func (a *app) approvalsListCommand() *cobra.Command {
	command := &cobra.Command{
		Short:   "Show what waits for consent",
		Example: "  corf approvals list --json",
		RunE: func(command *cobra.Command, _ []string) error {
			var waiting []api.Approval
			if err := a.call(command.Context(), "exec.approval.list", nil, &waiting); err != nil {
				return err
			} else if a.json {
				return printJSON(flatten(waiting))
			} else if len(waiting) == 0 {
				fmt.Println("Nothing waits for an answer.")
			}
			for _, approval := range waiting {
				left := time.Until(time.UnixMilli(approval.ExpiresAtMs)).Round(time.Second)
				fmt.Printf("%sAnswer within %v: corf approvals resolve %s allow-once\n\n", terminal.Describe(approval.Request), left, text.Visible(approval.ID))
			}
			return nil
		},
	}
	a.jsonFlag(command)
	return command
}

type approvalRow struct {
	ID string `json:"id"`
	api.Question
	CreatedAtMs int64 `json:"createdAtMs"`
	ExpiresAtMs int64 `json:"expiresAtMs"`
}

func flatten(approvals []api.Approval) []approvalRow {
	rows := []approvalRow{}
	for _, approval := range approvals {
		rows = append(rows, approvalRow{approval.ID, approval.Request, approval.CreatedAtMs, approval.ExpiresAtMs})
	}
	return rows
}

func (a *app) approvalsResolveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "resolve ID ANSWER",
		Short:   "Answer with allow-contained, allow-once, allow-session, allow-always or deny",
		Example: "  corf approvals resolve k3x9q2mf allow-once",
		Args:    cobra.ExactArgs(2),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) != 1 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return []string{"allow-contained", "allow-once", "allow-session", "allow-always", "deny"}, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(command *cobra.Command, args []string) error {
			params := api.Decision{ID: args[0], Decision: string(approval.ParseDecision(args[1]))}
			var answered api.Answered
			if err := a.call(command.Context(), "exec.approval.resolve", params, &answered); err != nil {
				return err
			}
			fmt.Printf("Answered %s with %s.\n", params.ID, params.Decision)
			if answered.Note != "" {
				fmt.Println("Note:", text.Visible(answered.Note))
			}
			return nil
		},
	}
}
