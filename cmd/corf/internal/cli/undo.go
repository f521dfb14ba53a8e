package cli

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/paths"
)

// stepArg returns the number of the step that a command names, or 0.
func stepArg(args []string) (int, error) {
	if len(args) == 0 {
		return 0, nil
	}
	number, err := strconv.Atoi(args[0])
	if err != nil || number < 1 {
		return 0, fmt.Errorf("%q is not the number of a step: see `corf checkpoints`", args[0])
	}
	return number, nil
}

// stepFlags is like workspaceFlags. In a project's directory it insists on one of the flags, since either session may be meant there.
func (a *app) stepFlags(command *cobra.Command) {
	a.workspaceFlags(command)
	openProject := command.PreRunE
	command.PreRunE = func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("workspace") || command.Flags().Changed("session") {
			return openProject(command, args)
		}
		return a.checkOutsideProjects(command.Context())
	}
}

func (a *app) checkOutsideProjects(ctx context.Context) error {
	var list api.SessionsList
	if err := a.call(ctx, "sessions.list", api.SessionsListParams{Limit: math.MaxInt32}, &list); err != nil {
		return err
	}
	here, _ := os.Getwd() // a directory that has been removed is in no project
	here, _ = filepath.EvalSymlinks(here)
	for _, row := range list.Sessions {
		if row.Project != "" && paths.Within(row.Project, here) {
			up, _ := filepath.Rel(here, row.Project)
			return fmt.Errorf("this directory is in the project %s: add `-w %s` for its session, or `--session main`", row.Project, up)
		}
	}
	return nil
}

func (a *app) checkpointsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "checkpoints",
		Short:   "List the steps that can be undone",
		Example: "  corf checkpoints -w .",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var steps []api.Checkpoint
			if err := a.call(command.Context(), "checkpoints.list", api.CheckpointParams{SessionKey: a.session}, &steps); err != nil {
				return err
			}
			return printList(a, steps, "STEP WHEN KIND FILES STATE WHAT", func(step api.Checkpoint) []string {
				state := "done"
				if step.Undone {
					state = "undone"
				} else if step.Running {
					state = "running"
				}
				return []string{strconv.Itoa(step.Step), time.UnixMilli(step.StartedAtMs).Format(time.DateTime), step.Kind, strconv.Itoa(step.Files), state, step.Title}
			})
		},
	}
	a.stepFlags(command)
	a.jsonFlag(command)
	return command
}

func (a *app) diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "diff [STEP]",
		Short:   "Show a step's changes as a unified diff; by default the last step's",
		Example: "  corf diff -w .\n  corf diff 12 > change.patch",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			step, err := stepArg(args)
			if err != nil {
				return err
			}
			var diff api.Diff
			if err := a.call(command.Context(), "checkpoints.diff", api.CheckpointParams{SessionKey: a.session, Step: step}, &diff); err != nil {
				return err
			} else if a.json {
				return printJSON(diff)
			}
			if diff.Patch == "" {
				terminal.Notice("step %d has changed no file", diff.Step)
			} else if step == 0 {
				terminal.Notice("the changes of step %d", diff.Step)
			}
			terminal.PrintDiff(os.Stdout, diff.Patch)
			return nil
		},
	}
	a.stepFlags(command)
	a.jsonFlag(command)
	return command
}

func (a *app) undoCommand() *cobra.Command {
	var params api.UndoParams
	command := &cobra.Command{
		Use:   "undo [STEP]",
		Short: "Take back the last step, or all from STEP on: files and conversation",
		Long: `Take back the last step, or all from STEP on: files and conversation.

Only what those steps changed is reverted. A file that was changed again since
is left, and named. What is replaced is saved first, and corf redo returns it.`,
		Example: "  corf undo -w .\n  corf undo 12 --files",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			params.SessionKey = a.session
			if params.Step, err = stepArg(args); err == nil {
				_, err = a.restore(command.Context(), "checkpoints.undo", params)
			}
			return err
		},
	}
	a.stepFlags(command)
	a.jsonFlag(command)
	command.Flags().BoolVar(&params.Files, "files", false, "take back only the files, and keep the conversation")
	command.Flags().BoolVar(&params.Force, "force", false, "make all files as they were before the step, even those changed since")
	return command
}

func (a *app) redoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "redo",
		Short:   "Take back the last undo",
		Example: "  corf redo -w .",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := a.restore(command.Context(), "checkpoints.redo", api.CheckpointParams{SessionKey: a.session})
			return err
		},
	}
	a.stepFlags(command)
	a.jsonFlag(command)
	return command
}

// restore calls a method that changes files, and prints its result.
func (a *app) restore(ctx context.Context, method string, params any) (restored api.Restored, err error) {
	if err := a.call(ctx, method, params, &restored); err != nil {
		return restored, err
	} else if a.json {
		return restored, printJSON(restored)
	}
	fmt.Println(restored.Text)
	return restored, nil
}
