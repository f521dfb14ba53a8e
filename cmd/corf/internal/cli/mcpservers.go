package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/runtime/config"
)

// serverFlags describe an MCP server that is to be added.
type serverFlags struct {
	env, headers, allow, mounts []string
	transport, image            string
	guests                      bool
}

func (a *app) mcpAddCommand() *cobra.Command {
	var given serverFlags
	command := &cobra.Command{
		Use:   "add NAME URL | NAME -- COMMAND [ARGUMENT...]",
		Short: "Give the agents the tools of an MCP server",
		Long: `Add a server to mcp.servers in corf.yaml. A command runs in a sandbox of its own,
and sees only the directories that --mount gives it.`,
		Example: `  corf mcp add notes --allow 'read_*' -- npx -y @modelcontextprotocol/server-memory
  corf mcp add tracker https://mcp.example.com/mcp --header 'Authorization: Bearer ${TRACKER_KEY}'`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			// Other clients take the server's address as --url, which here would name a gateway.
			if len(args) == 1 && a.url != "" {
				args, a.url = append(args, a.url), ""
			}
			keys, err := given.keys(args[1:])
			if err != nil {
				return err
			}
			settings, err := a.editableConfig(command)
			if err != nil {
				return err
			}
			if err := settings.AddMCPServer(args[0], keys); err != nil {
				return err
			}
			fmt.Printf("Added %s to %s. `corf mcp list` shows whether it works.\n", args[0], a.dir.Config())
			given.warnOfLocalFiles(args[2:])
			return nil
		},
	}
	flags := command.Flags()
	flags.StringArrayVarP(&given.env, "env", "e", nil, "give the command a variable, as `NAME=VALUE`")
	flags.StringArrayVarP(&given.headers, "header", "H", nil, "send a header to the URL, as `'NAME: VALUE'`")
	flags.StringArrayVar(&given.allow, "allow", nil, "let the tools that match this `GLOB` run unasked")
	flags.StringArrayVar(&given.mounts, "mount", nil, "show the command a directory, as `SOURCE[:TARGET][:rw]`")
	flags.StringVar(&given.transport, "transport", "", "sse for a server with the older `TRANSPORT`")
	flags.StringVar(&given.image, "image", "", "the `IMAGE` of the command's sandbox (default: the agent's)")
	flags.BoolVar(&given.guests, "guests", false, "give the tools to visitors and webhooks too")
	return command
}

// keys returns the server as corf.yaml has it. words are its URL, or its command and arguments.
func (f serverFlags) keys(words []string) (keys yaml.MapSlice, err error) {
	if len(words) == 0 {
		return nil, errors.New("give the server's URL, or -- and its command")
	}
	add := func(key string, value any, isSet bool) {
		if isSet {
			keys = append(keys, yaml.MapItem{Key: key, Value: value})
		}
	}
	env, envErr := pairs(f.env, "=")
	headers, headersErr := pairs(f.headers, ":")
	isURL := strings.Contains(words[0], "://")
	add("type", f.transport, f.transport != "")
	add("url", words[0], isURL)
	add("command", words[0], !isURL)
	add("args", words[1:], len(words) > 1)
	add("env", env, len(env) > 0)
	add("headers", headers, len(headers) > 0)
	add("image", f.image, f.image != "")
	add("mounts", absoluteMounts(f.mounts), len(f.mounts) > 0)
	add("allow", f.allow, len(f.allow) > 0)
	add("guests", true, f.guests)
	return keys, errors.Join(envErr, headersErr)
}

// absoluteMounts takes relative sources from the current directory. corf.yaml would take them from its own.
func absoluteMounts(mounts []string) (absolute []string) {
	here, _ := os.Getwd() // without one, the gateway says which directory it misses
	for _, mount := range mounts {
		if source, _, _ := strings.Cut(mount, ":"); !filepath.IsAbs(source) && strings.IndexAny(source, "~$") != 0 {
			mount = filepath.Join(here, source) + mount[len(source):]
		}
		absolute = append(absolute, mount)
	}
	return absolute
}

// warnOfLocalFiles points out the arguments that a server without mounts will not find.
func (f serverFlags) warnOfLocalFiles(arguments []string) {
	for _, argument := range arguments {
		if _, err := os.Stat(argument); err == nil && len(f.mounts) == 0 {
			terminal.Notice("the server runs in a sandbox, and will not see this machine's %s: remove it, and add it again with --mount", argument)
		}
	}
}

func pairs(written []string, separator string) (all yaml.MapSlice, err error) {
	for _, pair := range written {
		name, value, found := strings.Cut(pair, separator)
		if !found {
			return nil, fmt.Errorf("a variable or a header lacks its %q: write NAME%sVALUE", separator, separator)
		}
		all = append(all, yaml.MapItem{Key: strings.TrimSpace(name), Value: strings.TrimSpace(value)})
	}
	return all, nil
}

// editableConfig loads the corf.yaml of the gateway on this machine.
func (a *app) editableConfig(command *cobra.Command) (*config.Config, error) {
	if a.url == "" && !config.Exists(a.dir) { // the first run writes it
		if err := a.call(command.Context(), "health", nil, nil); err != nil {
			return nil, err
		}
	}
	return a.localConfig()
}

func (a *app) mcpListCommand() *cobra.Command {
	var withTools bool
	command := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "Connect to the MCP servers, and show how they are",
		Example: "  corf mcp list --tools",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var servers []api.MCPServer
			if err := a.call(command.Context(), "mcp.list", nil, &servers); err != nil {
				return err
			}
			var tools []api.MCPTool
			for _, server := range servers {
				tools = append(tools, server.Tools...)
				if server.Problem != "" && !a.json {
					terminal.Notice("%s: %s", server.Name, server.Problem)
				}
			}
			if withTools && !a.json {
				return printList(a, tools, "TOOL ALLOWED DESCRIPTION", func(t api.MCPTool) []string {
					return []string{t.Name, strconv.FormatBool(t.Allowed), fmt.Sprintf("%.100s", t.Description)}
				})
			}
			return printList(a, servers, "NAME STATE TOOLS SOURCE", func(s api.MCPServer) []string {
				return []string{s.Name, s.State, strconv.Itoa(len(s.Tools)), s.Source}
			})
		},
	}
	a.jsonFlag(command)
	command.Flags().BoolVar(&withTools, "tools", false, "list the tools instead")
	return command
}

func (a *app) mcpRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rm NAME",
		Aliases: []string{"remove"},
		Short:   "Remove an MCP server from corf.yaml",
		Example: "  corf mcp rm notes",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			settings, err := a.editableConfig(command)
			if err != nil {
				return err
			}
			if err := settings.RemoveMCPServer(args[0]); err != nil {
				return err
			}
			fmt.Printf("Removed %s.\n", args[0])
			return nil
		},
	}
}
