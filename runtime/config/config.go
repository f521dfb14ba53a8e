// Package config reads corf.yaml. The types here are its reference: a key is a
// field's yaml tag, and a oneof tag lists its values with the default first.
package config

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/corf-dev/corf/internal/state"
)

// Config is corf.yaml with all defaults filled in.
type Config struct {
	// Timezone is empty for the machine's. [Config.Zone] resolves it.
	Timezone  string              `yaml:"timezone"`
	Gateway   Gateway             `yaml:"gateway"`
	Providers map[string]Provider `yaml:"providers"`
	Agents    map[string]Agent    `yaml:"agents"`
	Bindings  []Binding           `yaml:"bindings"`
	Targets   map[string]Target   `yaml:"targets"`
	Memory    Memory              `yaml:"memory"`
	Undo      Undo                `yaml:"undo"`
	Browser   Browser             `yaml:"browser"`
	MCP       MCP                 `yaml:"mcp"`
	Search    Search              `yaml:"search"`
	Egress    Egress              `yaml:"egress"`
	Channels  Channels            `yaml:"channels"`
	Hooks     Hooks               `yaml:"hooks"`
	Outsiders Outsiders           `yaml:"outsiders"`

	SandboxAPI SandboxAPI          `yaml:"sandboxApi"`
	Templates  map[string]Template `yaml:"templates"`

	// Warnings describe settings that cannot work, but do not keep the gateway from starting.
	Warnings []string `yaml:"-"`

	dir  state.Dir
	zone *time.Location
	// writtenSecrets are the secrets as corf.yaml has them, by target and name.
	writtenSecrets map[[2]string]Secret
	storedSecrets  []storedSecret
	// written holds the targets' cpus as pointers, to tell an explicit 0 (no limit) from a missing key (the default).
	written struct {
		Targets map[string]struct {
			CPUs *float64 `yaml:"cpus"`
		} `yaml:"targets"`
	}
}

// Target is a place where commands run, with its shell policy.
type Target struct {
	Kind string `yaml:"kind" oneof:"docker bwrap kubernetes ssh host"`

	Security string `yaml:"security" oneof:"allowlist contained deny full"`
	Ask      string `yaml:"ask" oneof:"on-miss always off"`
	Syntax   string `yaml:"syntax" oneof:"standard strict"`
	Sudo     string `yaml:"sudo" oneof:"deny ask"`
	// Rules names the built-in sets of rules that apply.
	Rules []string `yaml:"rules" oneof:"inspect"`
	// Readable lists the paths outside the workspace that pre-approved tools may read on a machine.
	Readable []string `yaml:"readable"`

	// Env holds environment variables of every command.
	Env map[string]string `yaml:"env"`
	// Secrets are environment variables whose values are masked, or kept out of the sandbox.
	Secrets map[string]Secret `yaml:"secrets"`
	// SSHAgent lists the hosts to which commands may log in with the user's SSH agent.
	SSHAgent []string `yaml:"sshAgent"`
	// Notes says whether an agent's notes are copied to this target's remote workspace. If it is not set, they are copied
	// to the agent's default target, and to others only if those have them already.
	Notes *bool `yaml:"notes"`
	// Undo says whether checkpoints are made. If it is not set, they are in every sandbox, and on no ssh or host target.
	Undo *bool `yaml:"undo"`

	Pool         *int     `yaml:"pool"`
	MaxSandboxes int      `yaml:"maxSandboxes"`
	Idle         Duration `yaml:"idle"`

	Image      string `yaml:"image"`
	Dockerfile string `yaml:"dockerfile"`
	// Packages are Debian packages to add to the image.
	Packages []string `yaml:"packages"`
	Runtime  string   `yaml:"runtime"`
	Memory   Bytes    `yaml:"memory"`
	CPUs     float64  `yaml:"cpus"`
	Pids     int64    `yaml:"pids"`
	// Disk bounds the workspace and home together.
	Disk Bytes `yaml:"disk"`

	// Root gives commands a writable root and real sudo.
	Root   bool    `yaml:"root"`
	Mounts []Mount `yaml:"mounts"`

	Host      string `yaml:"host"`
	Workspace string `yaml:"workspace"`

	Kubernetes Kubernetes `yaml:"kubernetes"`
}

// Contained reports whether the target's sandboxes have an image, and limits on memory and CPU.
func (t Target) Contained() bool { return t.Kind == "docker" || t.Kind == "kubernetes" }

// Isolated reports whether the target is a sandbox rather than someone's machine.
func (t Target) Isolated() bool { return t.Contained() || t.Kind == "bwrap" }

// BwrapNote is the caveat that is printed with every bubblewrap target.
const BwrapNote = "bubblewrap sets no memory limit unless the target names one; a Docker engine does"

// Egress says which hosts sandboxes may reach.
type Egress struct {
	Mode  string   `yaml:"mode" oneof:"ask off public"`
	Allow []string `yaml:"allow"`
	// Proxy is the URL of a proxy through which the gateway dials public hosts.
	Proxy string `yaml:"proxy"`
}

// Secrets returns every key, token and secret that the config holds.
func (c *Config) Secrets() []string {
	secrets := []string{c.Gateway.Password, c.Hooks.Token, c.Search.Key}
	if proxy, err := url.Parse(c.Egress.Proxy); err == nil {
		password, _ := proxy.User.Password()
		secrets = append(secrets, password)
	}
	for _, provider := range c.Providers {
		secrets = append(secrets, provider.Secrets()...)
	}
	for _, target := range c.Targets {
		secrets = append(secrets, target.SecretValues()...)
	}
	for _, server := range c.MCP.Servers {
		secrets = slices.Concat(secrets, server.OAuth.secrets(), credentialsIn(server.Headers), credentialsIn(server.Env))
	}
	for _, channel := range c.Channels.Configured() {
		secrets = append(secrets, channel.Secrets()...)
	}
	return secrets
}

// AgentIDs returns the ids of all agents, sorted.
func (c *Config) AgentIDs() []string { return slices.Sorted(maps.Keys(c.Agents)) }

// Agent returns the agent with this id, or an error that lists the known ones.
func (c *Config) Agent(id string) (Agent, error) { return lookUp("agent", c.Agents, id) }

// Target returns the target with this name, or an error that lists the known ones.
func (c *Config) Target(name string) (Target, error) { return lookUp("target", c.Targets, name) }

func lookUp[T any](kind string, all map[string]T, name string) (T, error) {
	found, ok := all[name]
	if !ok {
		return found, fmt.Errorf("there is no %s %q: corf.yaml has %s", kind, name, names(all))
	}
	return found, nil
}

func names[T any](all map[string]T) string {
	if len(all) == 0 {
		return "none"
	}
	return strings.Join(slices.Sorted(maps.Keys(all)), ", ")
}
