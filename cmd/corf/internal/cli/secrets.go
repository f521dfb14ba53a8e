package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/session"
)

func (a *app) secretsCommand() *cobra.Command {
	return withList("secrets", "Store secrets that commands can use and never see", a.secretsListCommand, a.secretsSetCommand(), a.secretsRemoveCommand())
}

// loadForSecrets returns the config, and target or else the main agent's.
func (a *app) loadForSecrets(target string) (*config.Config, string, error) {
	settings, err := a.localConfig()
	if err != nil {
		return nil, "", err
	}
	return settings, cmp.Or(target, settings.Agents[session.Main].Target), nil
}

func (a *app) secretsSetCommand() *cobra.Command {
	var target string
	var secret config.Secret
	command := &cobra.Command{
		Use:   "set NAME",
		Short: "Store a secret, which is read from standard input",
		Long: `Store a secret, which is read from standard input. Commands get a placeholder
in $NAME, and the gateway puts the value into their requests to its hosts.
Without --host it keeps the hosts that it has, and if it has none, commands
get the value itself. A running gateway takes it up at once.`,
		Example: `  corf secrets set GIT_TOKEN --host github.com --host api.github.com
  corf secrets set MODEL_KEY --host api.example.com --write allow < key.txt`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			settings, target, err := a.loadForSecrets(target)
			if err != nil {
				return err
			}
			secret.Value, err = readSecret()
			if err != nil {
				return err
			}
			stored, err := settings.StoreSecret(target, args[0], secret)
			switch {
			case err != nil:
				return fmt.Errorf("nothing was stored: %w", err)
			case stored.Held():
				fmt.Printf("Stored %s for target %s. It goes only to %s.\n", args[0], target, strings.Join(stored.Addresses(), ", "))
			default:
				fmt.Printf("Stored %s for target %s. Commands get its value, since it has no --host.\n", args[0], target)
			}
			return nil
		},
	}
	targetFlag(command, &target)
	command.Flags().StringSliceVar(&secret.Hosts, "host", nil, "a `HOST` that may get it, on port 443 unless it names another")
	command.Flags().StringVar(&secret.Write, "write", "", "ask (the default) or allow: the `RULE` for a request that is not a read")
	return command
}

// readSecret does not echo what is typed.
func readSecret() (string, error) {
	const maxSecret = 64 << 10
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, maxSecret+1)) }
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
		fmt.Fprint(os.Stderr, "Value: ")
		defer fmt.Fprintln(os.Stderr)
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	value, err := read()
	if len(value) > maxSecret {
		return "", fmt.Errorf("a secret has at most %d KiB", maxSecret>>10)
	}
	return strings.TrimSpace(text.Decode(value)), err
}

func (a *app) secretsListCommand() *cobra.Command {
	command := &cobra.Command{
		Short:   "List the targets' secrets, without their values",
		Example: "  corf secrets list --json",
		RunE: listOf(a, "secrets.list", "NAME TARGET HOSTS WRITE FROM", func(s api.Secret) []string {
			return []string{s.Name, s.Target, cmp.Or(strings.Join(s.Hosts, ","), "(commands see it)"), s.Write, s.From}
		}),
	}
	a.jsonFlag(command)
	return command
}

func (a *app) secretsRemoveCommand() *cobra.Command {
	var target string
	command := &cobra.Command{
		Use:     "rm NAME",
		Short:   "Remove a stored secret",
		Example: "  corf secrets rm GIT_TOKEN",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			settings, target, err := a.loadForSecrets(target)
			if err == nil {
				err = settings.RemoveSecret(target, args[0])
			}
			if err == nil {
				fmt.Printf("Removed %s from target %s.\n", args[0], target)
			}
			return err
		},
	}
	targetFlag(command, &target)
	return command
}
