package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/internal/login"
	"github.com/corf-dev/corf/runtime/config"
)

func (a *app) loginCommand() *cobra.Command {
	var noBrowser bool
	command := &cobra.Command{
		Use:   "login [PROVIDER]",
		Short: "Log in to a model provider or an MCP server, in place of a key",
		Long: `Log in to OpenRouter, to a provider that has oauth settings in corf.yaml, or to
a remote MCP server, by its name or as mcp/NAME.
The tokens stay in $CORF_HOME/logins.json, and a running gateway takes them up.`,
		Example: `  corf login
  corf login --no-browser work`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			provider := providerArg(args)
			settings, err := a.localConfig()
			if err != nil {
				return err
			}
			account, err := a.account(settings, provider)
			if err != nil {
				return err
			}
			err = account.LogIn(command.Context(), login.UI{
				OpenURL:   func(address string) { showLoginLink(address, !noBrowser) },
				Input:     os.Stdin,
				ShowError: func(err error) { terminal.Notice("%v", err) },
			})
			if err == nil {
				fmt.Printf("Logged in to %s.\n", provider)
			}
			return err
		},
	}
	command.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the link")
	return command
}

// account returns the provider or else the MCP server with that name.
func (a *app) account(settings *config.Config, name string) (*login.Account, error) {
	account, err := settings.Account(a.dir, name)
	if server := strings.TrimPrefix(name, config.MCPTarget("")); err != nil && settings.MCP.Servers[server].URL != "" {
		return settings.MCPAccount(server), nil
	}
	return account, err
}

func showLoginLink(address string, open bool) {
	fmt.Printf(`Open this link to log in:

%s

If your browser is on another machine, it ends at a page that does not load.
Paste that page's address here.
`, address)
	if open {
		openInBrowser(address)
	}
}

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "logout [PROVIDER]",
		Short:   "Forget a login",
		Example: "  corf logout openrouter",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := a.requireLocal(); err != nil {
				return err
			}
			provider := providerArg(args)
			if err := login.Forget(a.dir, provider); err != nil && login.Forget(a.dir, config.MCPTarget(provider)) != nil {
				return err
			}
			fmt.Printf("Logged out of %s. To revoke the token too, use the provider's own settings.\n", provider)
			return nil
		},
	}
}

func providerArg(args []string) string { return cmp.Or(cmp.Or(args...), "openrouter") }
