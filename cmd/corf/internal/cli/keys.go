package cli

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/runtime/config"
)

func (a *app) keysCommand() *cobra.Command {
	return group("keys", "Give programs sandboxes, through E2B's SDKs", a.keysCreateCommand(), a.keysListCommand(), a.keysRemoveCommand())
}

func (a *app) keysCreateCommand() *cobra.Command {
	var params api.KeyCreateParams
	var memory, disk config.Bytes
	var lifetime config.Duration
	command := &cobra.Command{
		Use:   "create NAME",
		Short: "Make a key, and print the lines that point the SDKs at Corf",
		Long:  "Make a key, and print the lines that point E2B's SDKs at Corf. Only its hash is\nstored, so it is never shown again.",
		Example: `  eval "$(corf keys create ci)"
  corf keys create acme --sandboxes 10 --lifetime 1h --egress off --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			params.Name, params.MemoryBytes, params.DiskBytes = args[0], int64(memory), int64(disk)
			params.LifetimeSeconds = int64((time.Duration(lifetime) + time.Second - 1) / time.Second)
			if err := checkLimits(command, params.KeyLimits); err != nil {
				return err
			}
			var key api.NewKey
			if err := a.call(command.Context(), "keys.create", params, &key); err != nil {
				return err
			} else if a.json {
				return printJSON(key)
			}
			for _, name := range slices.Sorted(maps.Keys(key.Env)) {
				fmt.Printf("export %s='%s'\n", name, key.Env[name])
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.IntVar(&params.Sandboxes, "sandboxes", 0, "the most sandboxes at a time, paused ones included (default 100)")
	flags.Func("memory", "the `SIZE` that all its sandboxes' memory limits may add up to (default 100GiB)", func(text string) error { return memory.UnmarshalText([]byte(text)) })
	flags.Func("disk", "the `SIZE` of all its sandboxes' files, snapshots and templates (default 20GiB)", func(text string) error { return disk.UnmarshalText([]byte(text)) })
	flags.Func("lifetime", "the `DURATION` that a sandbox may run without a pause (default 24h)", func(text string) error { return lifetime.UnmarshalText([]byte(text)) })
	flags.IntVar(&params.Rate, "rate", 0, "the most requests a second, apart from those to its sandboxes (default 200)")
	flags.StringSliceVar(&params.Templates, "templates", nil, "the config's templates that it may use (default all)")
	flags.StringSliceVar(&params.Images, "images", nil, "globs of the images that its builds may start from (default archlinux, debian, fedora, node, oven/bun, python and ubuntu)")
	flags.StringVar(&params.Egress, "egress", "public", "what happens to a connection: public, ask or off")
	flags.StringSliceVar(&params.Allow, "allow", nil, "hosts that it may reach whatever --egress says, private ones too")
	flags.StringVar(&params.Security, "security", "full", "full, or allowlist to have commands judged and approved")
	flags.StringVar(&params.Runtime, "runtime", "", "the runtime or RuntimeClass, such as gVisor's, that all its sandboxes must run under")
	flags.BoolVar(&params.NoSudo, "no-sudo", false, "give its sandboxes no root")
	flags.BoolVar(&params.NoBuild, "no-build", false, "refuse its builds of templates")
	a.jsonFlag(command)
	return command
}

// checkLimits catches a limit of 0, which the gateway would take for its default, and a size without a unit.
func checkLimits(command *cobra.Command, l api.KeyLimits) error {
	for name, value := range map[string]int64{
		"sandboxes": int64(l.Sandboxes), "memory": l.MemoryBytes, "disk": l.DiskBytes, "lifetime": l.LifetimeSeconds, "rate": int64(l.Rate),
		"templates": int64(len(l.Templates)), "images": int64(len(l.Images)),
	} {
		if command.Flags().Changed(name) && value == 0 {
			return fmt.Errorf("--%s cannot be zero or empty: give a limit, or leave it out for the default", name)
		} else if (name == "memory" || name == "disk") && value > 0 && value < units.MiB {
			return fmt.Errorf("--%s would be %d bytes: give a unit, as in %[2]dMiB", name, value)
		}
	}
	return nil
}

func (a *app) keysListCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the keys, with their limits and their sandboxes",
		Example: "  corf keys list --json",
		Args:    cobra.NoArgs,
		RunE: listOf(a, "keys.list", "NAME SANDBOXES MEMORY DISK LIFETIME EGRESS SECURITY RUNTIME", func(k api.Key) []string {
			l := k.Limits
			return []string{
				k.Name, fmt.Sprintf("%d/%d", len(k.Sandboxes), l.Sandboxes), units.BytesSize(float64(l.MemoryBytes)), units.BytesSize(float64(l.DiskBytes)),
				(time.Duration(l.LifetimeSeconds) * time.Second).String(), l.Egress, l.Security, l.Runtime,
			}
		}),
	}
	a.jsonFlag(command)
	return command
}

func (a *app) keysRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rm NAME",
		Short:   "Remove a key, with all its sandboxes, snapshots and templates",
		Example: "  corf keys rm acme",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.call(command.Context(), "keys.remove", api.KeyParams{Name: args[0]}, nil); err != nil {
				return err
			}
			fmt.Println("Removed", args[0])
			return nil
		},
	}
}
