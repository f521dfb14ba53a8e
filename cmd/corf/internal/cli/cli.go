// Package cli holds the commands of corf: their flags, their help and their output.
package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/cmd/corf/internal/connect"
	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/version"
	"github.com/corf-dev/corf/runtime/config"
)

// app holds the state directory and the flags that commands share.
type app struct {
	dir     state.Dir
	url     string
	name    string // the running command's name, for the audit log
	session string
	json    bool
	ownRuns sync.Map // holds the ids of the runs that this process has started
}

func (a *app) gateway() connect.Gateway {
	return connect.Gateway{Dir: a.dir, URL: a.url, ClientName: a.name}
}

// call makes one request to the gateway, which it starts if need be.
func (a *app) call(ctx context.Context, method string, params, result any) error {
	return a.gateway().Call(ctx, method, params, result)
}

// callAndSay calls a method, and prints done if that succeeds.
func (a *app) callAndSay(ctx context.Context, method string, params any, done string) error {
	err := a.call(ctx, method, params, nil)
	if err == nil {
		fmt.Println(done)
	}
	return err
}

// requireLocal refuses --url for a command that works on the state directory itself.
func (a *app) requireLocal() error {
	if a.url != "" {
		return fmt.Errorf("`%s` works on the files in $CORF_HOME: run it on the gateway's machine, without --url", a.name)
	}
	return nil
}

// localConfig loads the config for such a command.
func (a *app) localConfig() (*config.Config, error) {
	if err := a.requireLocal(); err != nil {
		return nil, err
	}
	return config.Load(a.dir)
}

// Main runs the command that the process's arguments name, and returns its exit code.
func Main() int { return report(newRoot().ExecuteC()) }

func newRoot() *cobra.Command {
	a := new(app)
	root := &cobra.Command{
		Use:   "corf",
		Short: "An agent gateway in which every action runs in a sandbox",
		Long: `Corf is an agent gateway in which every action of the agent runs in a
per-session sandbox, after a shell parser has checked it.

State is in $CORF_HOME (default ~/.corf). Commands start the gateway in the
background when none runs, unless CORF_AUTOSTART=0.`,
		Example: `  corf chat
  corf exec 'uname -a'
  corf doctor`,
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) (err error) {
			if command.Name() != "gateway" {
				debug.SetGCPercent(400) // most commands then end before their first collection
			}
			a.name = command.CommandPath()
			a.dir, err = state.Default()
			return err
		},
	}
	root.PersistentFlags().StringVar(&a.url, "url", "", "reach the gateway at this `URL`, with $CORF_GATEWAY_TOKEN")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, command.CommandPath())
	})
	root.AddCommand(
		a.gatewayCommand(), a.stopCommand(), a.statusCommand(), a.doctorCommand(), a.loginCommand(), a.logoutCommand(),
		a.chatCommand(), a.openCommand(), a.execCommand(), a.shellCommand(), a.copyCommand(), a.forwardCommand(),
		a.browserCommand(), a.sandboxCommand(), a.workspacesCommand(), a.guardCommand(), a.approvalsCommand(), a.secretsCommand(), a.auditCommand(),
		a.checkpointsCommand(), a.diffCommand(), a.undoCommand(), a.redoCommand(), a.forkCommand(), a.mergeCommand(),
		a.sessionsCommand(), a.usageCommand(), a.memoryCommand(), a.skillsCommand(), a.cronCommand(),
		a.channelsCommand(), a.pairingCommand(), a.nodesCommand(), a.nodeCommand(),
		a.keysCommand(), a.callCommand(), a.mcpCommand(), a.importCommand(),
	)
	return root
}

// An exitCode is an error that sets the exit code of the process, and prints nothing.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// passesExitCode annotates a command that exits with its script's code. Its own failures exit with exitFailed, not 1.
const passesExitCode = "passes-exit-code"

// report prints the error of a command, and returns the exit code.
func report(command *cobra.Command, err error) int {
	if code, ok := errors.AsType[exitCode](err); ok || err == nil {
		return int(code)
	}
	terminal.Notice("%v", err)
	if command.Annotations[passesExitCode] != "" {
		return exitFailed
	}
	return 1
}
