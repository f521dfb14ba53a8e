package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/cmd/corf/internal/openclawimport"
	"github.com/corf-dev/corf/gateway/host"
	"github.com/corf-dev/corf/internal/loopback"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/text"
)

func (a *app) importCommand() *cobra.Command {
	var dryRun bool
	command := &cobra.Command{
		Use:   "import DIR",
		Short: "Move in from OpenClaw",
		Long: `Copy the config, workspaces, skills, allowlist, scheduled jobs and sessions from
OpenClaw's state directory, and list what stays behind. It changes nothing there,
replaces nothing of Corf's, and can be run again.`,
		Example: "  corf import ~/.openclaw --dry-run\n  corf import ~/.clawdbot",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.requireLocal(); err != nil {
				return err
			}
			machine := openclawimport.Machine{Kind: sync.OnceValue(func() string { return availableKind(command.Context()) }), Listen: freeAddress}
			plan, err := openclawimport.Prepare(args[0], a.dir, machine)
			if err == nil && !dryRun && len(plan.Carried) > 0 {
				plan, err = importLocked(args[0], a.dir, machine)
			}
			if err == nil {
				printPlan(plan, a.dir, dryRun)
			}
			return err
		},
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be done, and write nothing")
	return command
}

// importLocked locks the state directory and imports. It plans again, since a gateway may have written before the lock.
func importLocked(from string, dir state.Dir, machine openclawimport.Machine) (*openclawimport.Plan, error) {
	unlock, err := dir.Lock()
	if errors.Is(err, state.ErrLocked) {
		return nil, errors.New("nothing was imported, since the gateway is running: run `corf stop`, and import again")
	} else if err != nil {
		return nil, err
	}
	defer unlock()
	plan, err := openclawimport.Prepare(from, dir, machine)
	if err != nil {
		return nil, err
	}
	return plan, plan.Apply()
}

// availableKind returns the kind of sandbox that a first run would choose. If none works it returns "docker", and the
// gateway later says how to install Docker.
func availableKind(ctx context.Context) string {
	var kind string
	if scratch, err := os.MkdirTemp("", "corf-import"); err == nil {
		defer os.RemoveAll(scratch)
		kind, _ = host.DetectSandbox(ctx, host.Options{Dir: scratch})
	}
	return cmp.Or(kind, "docker")
}

func freeAddress(wanted string) string {
	listener, err := loopback.ListenOrAny(wanted)
	if err != nil {
		return wanted
	}
	defer listener.Close()
	return listener.Addr().String()
}

func printPlan(plan *openclawimport.Plan, dir state.Dir, dryRun bool) {
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Println(title)
		}
		for _, line := range lines {
			fmt.Println("  " + text.Visible(line))
		}
	}
	switch {
	case len(plan.Carried) == 0:
		fmt.Println("There is nothing new to import.")
	case dryRun:
		section(fmt.Sprintf("Would be imported to %s (nothing was written):", dir), plan.Carried)
	default:
		section(fmt.Sprintf("Imported to %s:", dir), plan.Carried)
	}
	section("\nDifferent in Corf:", plan.Changed)
	section("\nNot carried over:", plan.Left)
}
