package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/gateway/api"
)

func (a *app) forkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "fork NAME",
		Short: "Make the session NAME, with a copy of the conversation and of the files",
		Example: `  corf fork -w . tests
  corf chat --session tests 'Add tests for the parser'
  corf merge tests`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var fork api.SessionWorkspace
			if err := a.call(command.Context(), "sessions.fork", api.ForkParams{SessionKey: a.session, Name: args[0]}, &fork); err != nil {
				return err
			} else if a.json {
				return printJSON(fork)
			}
			name := strings.TrimPrefix(fork.SessionKey, "agent:main:")
			fmt.Printf("Forked. Work in it with `corf chat --session %s`, and bring its changes back with `corf merge %[1]s`.\n", name)
			return nil
		},
	}
	a.stepFlags(command)
	a.jsonFlag(command)
	return command
}

func (a *app) mergeCommand() *cobra.Command {
	var params api.MergeParams
	var ours, theirs bool
	command := &cobra.Command{
		Use:   "merge [NAME]",
		Short: "Bring back the changes of the fork NAME, or of a project's copy in a sandbox",
		Long: `Bring back the changes of the fork NAME, and its commits as the branch corf/NAME.
With no NAME, bring back those of a project that its sandbox could not mount.

A file in which both sides changed the same lines is left, and named, and the
exit code is then 1. A merge is a step, which corf undo takes back.`,
		Example: "  corf merge tests\n  corf merge -w .",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			params.SessionKey = append(args, a.session)[0]
			if ours {
				params.Prefer = "ours"
			} else if theirs {
				params.Prefer = "theirs"
			}
			merged, err := a.restore(command.Context(), "sessions.merge", params)
			if err == nil && merged.Conflicts {
				return exitCode(1)
			}
			return err
		},
	}
	a.workspaceFlags(command)
	a.jsonFlag(command)
	targetFlag(command, &params.Target)
	command.Flags().BoolVar(&ours, "ours", false, "settle conflicts by keeping the original's version")
	command.Flags().BoolVar(&theirs, "theirs", false, "settle conflicts by taking the copy's version")
	command.MarkFlagsMutuallyExclusive("ours", "theirs")
	return command
}
