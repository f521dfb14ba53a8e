package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/cmd/corf/internal/nodeclient"
	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
)

func (a *app) nodeCommand() *cobra.Command {
	var name string
	var only []string
	command := &cobra.Command{
		Use:   "node",
		Short: "Make this machine a device that the agent can use",
		Long: `Offer this machine to a gateway, until interrupted: scripts, notifications and,
with ffmpeg, the screen and cameras. Only what the machine can do is offered.

The first run against --url needs the gateway's token in $CORF_GATEWAY_TOKEN.
After that, the key and token in $CORF_HOME/node.json are enough.`,
		Example: `  corf node
  corf node --url wss://gateway.example.org --name laptop --only screen,system.notify`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			commands, err := selectCommands(nodeclient.Commands(ctx), only)
			if err != nil {
				return err
			}
			identity, err := nodeclient.LoadIdentity(a.dir.Path("node.json"))
			if err != nil {
				return err
			}
			host, _ := os.Hostname()
			a.name = cmp.Or(name, host)
			return (&nodeclient.Node{Identity: identity, Gateway: a.url, Commands: commands, Dial: a.gateway().Dial, Say: terminal.Notice}).Serve(ctx)
		},
	}
	command.Flags().StringVar(&name, "name", "", "the `NAME` that the gateway shows (default: the host's)")
	command.Flags().StringSliceVar(&only, "only", nil, "offer only these `COMMANDS`, or families such as camera")
	return command
}

func selectCommands(all map[string]nodeclient.Command, only []string) (map[string]nodeclient.Command, error) {
	if len(all) == 0 {
		return nil, errors.New("this machine has nothing to offer: install Bash or ffmpeg")
	} else if len(only) == 0 {
		return all, nil
	}
	selected := map[string]nodeclient.Command{}
	for _, wanted := range only {
		family := maps.Clone(all)
		maps.DeleteFunc(family, func(name string, _ nodeclient.Command) bool {
			return !strings.HasPrefix(name+".", strings.TrimSpace(wanted)+".")
		})
		if len(family) == 0 {
			return nil, fmt.Errorf("this machine cannot offer %q: it has %s", wanted, strings.Join(slices.Sorted(maps.Keys(all)), ", "))
		}
		maps.Copy(selected, family)
	}
	if selected["system.run"] != nil {
		selected["system.which"] = all["system.which"] // the guard looks programs up with it
	}
	return selected, nil
}
