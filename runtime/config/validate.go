package config

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/corf-dev/corf/internal/lazy"
	"github.com/corf-dev/corf/internal/paths"
)

var agentID = lazy.Regexp(`^[A-Za-z0-9][\w-]{0,63}$`)

// validate checks the meaning of the values, once their types have been checked.
func (c *Config) validate(s *source) {
	for key, address := range map[string]string{"gateway.listen": c.Gateway.Listen, "gateway.opsListen": c.Gateway.OpsListen} {
		_, port, _ := net.SplitHostPort(address)
		if _, err := strconv.ParseUint(port, 10, 16); address != "" && err != nil {
			s.fail(key, "%q is not an address: write it like %s", address, DefaultListen)
		}
	}
	for name, provider := range c.Providers {
		provider.validate(s, "providers."+name)
	}
	validateNames(s, "agents", c.Agents)
	validateNames(s, "targets", c.Targets)
	c.Gateway.validate(s, c.dir)
	c.validateBindings(s)
	c.validateHooks(s)
	for id, agent := range c.Agents {
		c.validateAgent(s, id, agent)
	}
	for name, target := range c.Targets {
		key := c.targetKey(name)
		c.validateTarget(s, key, target)
		c.validateSecrets(s, key, target)
		target.validatePackages(s, key+".packages")
		c.validateAdditions(s, key, target)
		target.validatePolicy(s, key)
		c.validateKubernetes(s, key, target)
	}
	c.validateBrowser(s)
	c.validateTemplates(s)
	c.validateMemory(s)
	c.validateSearch(s)
	c.validateMCP(s)
	c.validateBudgets(s)
	c.validateChannels(s)
}

// validateNames rejects names that differ only in case. Settings under "Main" would otherwise seem to apply to main.
func validateNames[T any](s *source, key string, all map[string]T) {
	for name := range all {
		for other := range all {
			if name < other && strings.EqualFold(name, other) {
				s.fail(key+"."+name, "it differs from %q only in case: write that, or choose another name", other)
			}
		}
	}
}

func (c *Config) validateAgent(s *source, id string, agent Agent) {
	key := "agents." + id
	if !agentID().MatchString(id) {
		s.fail(key, "an agent's id has only letters, digits, - and _")
	}
	if _, err := c.Target(agent.Target); err != nil {
		s.fail(key+".target", "%v", err)
	}
	for _, name := range agent.Targets {
		if _, err := c.Target(name); err != nil {
			s.fail(key+".targets", "%v", err)
		}
	}
	if paths.Contains(agent.Workspace, string(c.dir)) {
		s.fail(key+".workspace", "it holds the state directory, so commands could read the token: name a directory next to it or inside it")
	} else if paths.Contains(agent.Workspace, c.dir.Config()) {
		c.Warnings = append(c.Warnings, s.at(key+".workspace", "it holds this file, so commands can change their own rules: move the file out"))
	}
	agent.Tools.validate(s, key+".tools", c.MCP)
	agent.Heartbeat.validate(s, key+".heartbeat")
	validateMentions(s, key+".mentionPatterns", agent.MentionPatterns)
	if agent.Model != "" {
		c.validateModel(s, key+".model", agent.Model)
	}
	if agent.Subagents.Model != "" {
		c.validateModel(s, key+".subagents.model", agent.Subagents.Model)
	}
	for _, ref := range agent.Fallbacks {
		c.validateModel(s, key+".fallbacks", ref)
	}
}

func (c *Config) validateModel(s *source, key, ref string) {
	if _, _, err := c.Model(ref); errors.As(err, new(missingKeyError)) {
		// Commands still work, and the key may be there at the next start.
		c.Warnings = append(c.Warnings, s.at(key, err.Error()))
	} else if err != nil {
		s.fail(key, "%v", err)
	}
}

func (c *Config) validateTarget(s *source, key string, target Target) {
	switch {
	case target.Kind == "ssh" && target.Host == "":
		s.fail(key+".host", "an ssh target needs a host, such as me@build-box")
	case target.Image != "" && target.Dockerfile != "":
		s.fail(key+".dockerfile", "give an image or a dockerfile, not both")
	case target.Isolated() && target.Memory != 0 && target.Memory < 32<<20:
		s.fail(key+".memory", "a sandbox needs at least 32MiB: is the unit missing?")
	case (target.Kind == "docker" || target.Kind == "bwrap") && target.Pids != 0 && target.Pids < 48:
		s.fail(key+".pids", "a sandbox needs at least 48, since Corf's guest keeps some threads in reserve")
	case target.Disk != 0 && !target.Isolated():
		s.fail(key+".disk", "only a sandbox can have this limit, and a %s target is none", target.Kind)
	case target.Disk != 0 && target.Disk < 1<<20:
		s.fail(key+".disk", "a sandbox needs at least 1MiB: is the unit missing?")
	case target.Kind == "bwrap" && target.Image+target.Dockerfile != "":
		c.Warnings = append(c.Warnings, s.at(key, "a bwrap target has no image"))
	case !target.Isolated() && (target.Image+target.Dockerfile != "" || target.Memory != 0 || target.CPUs != 0 || target.Pids != 0):
		c.Warnings = append(c.Warnings, s.at(key, fmt.Sprintf("a %s target has no image and no limits on memory, cpus or pids", target.Kind)))
	}
	if target.Runtime != "" && !target.Contained() {
		c.Warnings = append(c.Warnings, s.at(key+".runtime", fmt.Sprintf("a %s target does not run under %s: use docker or kubernetes for that", target.Kind, target.Runtime)))
	}
}

// validatePolicy rejects the settings of the shell policy that this kind of target would ignore.
func (t Target) validatePolicy(s *source, key string) {
	switch {
	case t.Security == "contained" && !t.Isolated():
		s.fail(key+".security", "contained needs a sandbox, and a %s target is none", t.Kind)
	case t.Sudo == "ask" && t.Isolated():
		s.fail(key+".sudo", "it is for ssh and host targets")
	case len(t.Readable) > 0 && t.Isolated():
		s.fail(key+".readable", "it is for ssh and host targets: in a sandbox, tools may read any path")
	}
	for _, path := range t.Readable {
		if !strings.HasPrefix(path, "/") && !strings.HasPrefix(path+"/", "~/") || strings.ContainsAny(path, "*?") {
			s.fail(key+".readable", "%q is not a plain path that starts with / or ~/", path)
		}
	}
}
