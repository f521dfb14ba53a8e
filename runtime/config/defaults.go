package config

import (
	"cmp"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/runtime/session"
)

const (
	// DefaultListen is the port that OpenClaw's clients expect.
	DefaultListen = "127.0.0.1:18789"
	// DefaultTarget is where an agent's commands run unless it names another.
	DefaultTarget = "sandbox"
)

func (c *Config) fillDefaults() (err error) {
	c.Gateway.Listen = cmp.Or(c.Gateway.Listen, DefaultListen)
	c.Gateway.MaxConcurrent = cmp.Or(c.Gateway.MaxConcurrent, max(8, 4*runtime.NumCPU()))
	c.Egress.Mode = cmp.Or(c.Egress.Mode, "ask")
	c.Hooks.Keep = cmp.Or(c.Hooks.Keep, Duration(7*24*time.Hour))
	c.Undo = c.Undo.withDefaults()
	c.Browser = c.Browser.withDefaults()
	c.fillSearch()
	for _, channel := range c.Channels.services() {
		channel.trimTokens()
	}
	storedModel, err := c.addSetup()
	if err != nil {
		return err
	}
	defaultModel := cmp.Or(storedModel, c.addProviders())

	c.Agents = withKey(c.Agents, session.Main)
	for id, agent := range c.Agents {
		agent.Model = cmp.Or(agent.Model, defaultModel)
		agent.fillDefaults()
		agent.Target = cmp.Or(agent.Target, DefaultTarget)
		if agent.Target == DefaultTarget {
			c.Targets = withKey(c.Targets, DefaultTarget)
		}
		if agent.Workspace, err = absolute(c.dir, cmp.Or(agent.Workspace, strings.TrimSuffix("workspace-"+id, "-"+session.Main))); err != nil {
			return err
		}
		c.Agents[id] = agent
	}
	for name, target := range c.Targets {
		if target.Dockerfile, err = absolute(c.dir, target.Dockerfile); err != nil {
			return err
		}
		for i := range target.Mounts {
			if err := target.Mounts[i].fillDefaults(c.dir); err != nil {
				return err
			}
		}
		if target.Kind == "kubernetes" {
			if err := target.Kubernetes.fillDefaults(c.dir); err != nil {
				return err
			}
		}
		c.Targets[name] = target.withDefaults(c.written.Targets[name].CPUs)
	}
	return c.fillTemplates()
}

// absolute expands ~ in path, and resolves a relative path against the state directory.
func absolute(dir state.Dir, path string) (string, error) {
	path, err := state.ExpandHome(path)
	if path == "" || err != nil {
		return "", err
	} else if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	return dir.Path(path), nil
}

func (t Target) withDefaults(cpus *float64) Target {
	t.Kind = cmp.Or(t.Kind, "docker")
	t.Security = cmp.Or(t.Security, "allowlist")
	t.Ask = cmp.Or(t.Ask, "on-miss")
	t.Syntax = cmp.Or(t.Syntax, "standard")
	t.Sudo = cmp.Or(t.Sudo, "deny")
	t.MaxSandboxes = cmp.Or(t.MaxSandboxes, 64)
	t.Idle = cmp.Or(t.Idle, Duration(24*time.Hour))
	if t.Contained() {
		t.Pool = cmp.Or(t.Pool, new(1))
		t.Memory = cmp.Or(t.Memory, 1<<30)
		t.CPUs = *cmp.Or(cpus, new(2.0))
	}
	if t.Kind == "docker" {
		t.Pids = cmp.Or(t.Pids, 512)
	}
	t.Pool = cmp.Or(t.Pool, new(0))
	return t
}

// withKey adds key to m with a zero value, unless it is there. It allocates m if that is nil.
func withKey[T any](m map[string]T, key string) map[string]T {
	if m == nil {
		m = map[string]T{}
	}
	if _, ok := m[key]; !ok {
		m[key] = *new(T)
	}
	return m
}

// isOn returns the value of a key that is true by default.
func isOn(key *bool) bool { return key == nil || *key }
