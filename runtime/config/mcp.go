package config

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/corf-dev/corf/internal/lazy"
	"github.com/corf-dev/corf/internal/login"
	"github.com/corf-dev/corf/runtime/session"
	"github.com/corf-dev/corf/sandbox"
)

// MCP lists the servers whose tools agents get.
type MCP struct {
	Servers map[string]MCPServer `yaml:"servers"`
}

// MCPServer is a program that runs in a sandbox of its own, if Command is set, or else a server at URL.
type MCPServer struct {
	Enabled *bool `yaml:"enabled"`
	// Type follows from the other keys, except for "sse", which is the protocol's older transport.
	Type string `yaml:"type" oneof:"stdio http streamable-http sse"`

	Command string            `yaml:"command"`
	Args    []string          `yaml:"args"`
	Env     map[string]string `yaml:"env"`
	Cwd     string            `yaml:"cwd"`
	// Target names the target whose kind, image and limits the sandbox has. It gets neither its secrets nor its mounts.
	Target  string            `yaml:"target"`
	Image   string            `yaml:"image"`
	Secrets map[string]Secret `yaml:"secrets"`
	Mounts  []Mount           `yaml:"mounts"`

	URL     string            `yaml:"url"`
	Headers map[string]string `yaml:"headers"`
	// OAuth is needed only where a client cannot register itself. Its URLs are always the server's own.
	OAuth *OAuth `yaml:"oauth"`

	// Allow holds globs over the names of the tools that need no consent.
	Allow []string `yaml:"allow"`
	// Guests gives the tools to visitors and webhooks too.
	Guests bool `yaml:"guests"`
	// Timeout bounds a call.
	Timeout Duration `yaml:"timeout"`

	// Login is set if `corf login` has stored tokens.
	Login *login.Account `yaml:"-"`
}

// IsOn reports whether the server is in use.
func (s MCPServer) IsOn() bool { return isOn(s.Enabled) }

// Allows reports whether a glob of Allow matches one of a tool's names.
func (s MCPServer) Allows(names ...string) bool {
	return slices.ContainsFunc(s.Allow, func(glob string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			matches, _ := path.Match(glob, name)
			return matches
		})
	})
}

const mcpPrefix = "mcp/"

// MCPTarget returns the name under which an MCP server appears as a target, in rules, and in logins.
func MCPTarget(server string) string { return mcpPrefix + server }

// MCPServerOf is the inverse of [MCPTarget].
func (c *Config) MCPServerOf(target string) (server string, ok bool) {
	server, ok = strings.CutPrefix(target, mcpPrefix)
	_, exists := c.MCP.Servers[server]
	return server, ok && exists
}

// MCPWorkspace returns the workspace of an MCP server's sandbox.
func (c *Config) MCPWorkspace(server string) sandbox.Workspace {
	return sandbox.NewPrivateWorkspace(c.mcpWorkspaces(), server)
}

func (c *Config) mcpWorkspaces() string { return filepath.Join(c.dir.Sandboxes(), "mcp") }

// MCPAccount returns the settings for logging in to a remote MCP server.
func (c *Config) MCPAccount(name string) *login.Account {
	server := c.MCP.Servers[name]
	account := &login.Account{Dir: c.dir, Provider: MCPTarget(name), BaseURL: server.URL, Discover: true}
	if o := server.OAuth; o != nil {
		account.Client.ClientID, account.Client.ClientSecret = o.ClientID, o.ClientSecret
		account.Client.Scopes, account.Client.RedirectURL = o.Scopes, o.RedirectURL
	}
	return account
}

// addMCPTargets creates a target for each server that is a program, so that rules, secrets and limits work as for any target.
func (c *Config) addMCPTargets(s *source) {
	for name, server := range c.MCP.Servers {
		key := "mcp.servers." + name
		server.Timeout = cmp.Or(server.Timeout, Duration(5*time.Minute))
		account := c.MCPAccount(name)
		if loggedIn, _ := account.LoggedIn(); loggedIn { // the providers warn of a file that cannot be read
			server.Login = account
		}
		c.MCP.Servers[name] = server
		if _, taken := c.Targets[MCPTarget(name)]; taken {
			s.fail(key, "a target has the name %s, which this server needs: rename one", MCPTarget(name))
		}
		if server.Command == "" || !server.IsOn() {
			continue
		}
		base := cmp.Or(server.Target, c.firstSandbox(c.Agents[session.Main]))
		target, exists := c.Targets[base]
		if !exists || !target.Isolated() || strings.HasPrefix(base, mcpPrefix) {
			s.fail(key+".target", "a server runs only in a sandbox: name a docker, bwrap or kubernetes target")
			continue
		}
		for i := range server.Mounts {
			if err := server.Mounts[i].fillDefaults(c.dir); err != nil {
				s.fail(key+".mounts", "%v", err)
			}
		}
		if server.Image != "" {
			target.Image, target.Dockerfile = server.Image, ""
		}
		env := map[string]string{}
		maps.Copy(env, target.Env)
		maps.Copy(env, server.Env)
		target.Env, target.Secrets, target.Mounts = env, server.Secrets, server.Mounts
		target.SSHAgent, target.Root, target.Pool, target.Notes = nil, false, new(0), new(false)
		target.Kubernetes = target.Kubernetes.ForServers()
		c.Targets[MCPTarget(name)] = target
	}
}

func (c *Config) firstSandbox(agent Agent) string {
	for _, name := range append([]string{agent.Target}, agent.Targets...) {
		if c.Targets[name].Isolated() {
			return name
		}
	}
	return DefaultTarget
}

// targetKey returns the key of corf.yaml under which a target's settings are written.
func (c *Config) targetKey(name string) string {
	if server, ok := c.MCPServerOf(name); ok {
		return "mcp.servers." + server
	}
	return "targets." + name
}

// A server's name starts its tools' names, and so has only what every provider accepts there.
var serverName = lazy.Regexp(`^[A-Za-z0-9]+([-_][A-Za-z0-9]+)*$`)

func (c *Config) validateMCP(s *source) {
	const maxName = 32
	validateNames(s, "mcp.servers", c.MCP.Servers)
	for name, server := range c.MCP.Servers {
		key := "mcp.servers." + name
		isProgram := server.Command != ""
		switch {
		case !serverName().MatchString(name) || len(name) > maxName:
			s.fail(key, "a server's name has up to %d letters and digits, with single - or _ between them", maxName)
		case isProgram == (server.URL != ""):
			s.fail(key, "give it either a command or a url")
		case server.Type != "" && isProgram != (server.Type == "stdio"):
			s.fail(key+".type", "stdio takes a command, and the others a url")
		case isProgram && (len(server.Headers) > 0 || server.OAuth != nil):
			s.fail(key, "headers and oauth are for a server with a url")
		case isProgram:
		case len(server.Args)+len(server.Env)+len(server.Secrets)+len(server.Mounts) > 0 || server.Cwd+server.Target+server.Image != "":
			s.fail(key, "args, env, cwd, target, image, secrets and mounts are for a server with a command")
		case !isHTTPURL(server.URL):
			s.fail(key+".url", "expected a URL such as https://mcp.example.com/mcp")
		case server.OAuth != nil && server.OAuth.AuthURL+server.OAuth.TokenURL != "":
			s.fail(key+".oauth", "the server names its own authUrl and tokenUrl: leave them out")
		}
		validateHeaders(s, key, server.Headers)
		for _, glob := range server.Allow {
			if _, err := path.Match(glob, ""); err != nil {
				s.fail(key+".allow", "%q is not a glob: write it like read_*", glob)
			}
		}
	}
}
