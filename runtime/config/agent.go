package config

import (
	"cmp"
	"time"

	"github.com/corf-dev/corf/internal/paths"
	"github.com/corf-dev/corf/runtime/session"
	"github.com/corf-dev/corf/sandbox"
)

// The allowed values of an agent's thinking and queue settings, which a session can override.
var (
	ThinkingLevels = []string{"off", "low", "medium", "high"}
	QueueModes     = []string{"steer", "followup", "collect", "interrupt"}
)

// Agent is a model with a workspace and a place to run commands.
type Agent struct {
	Model     string   `yaml:"model"`
	Fallbacks []string `yaml:"fallbacks"`
	// Thinking is empty for the model's own default.
	Thinking  string `yaml:"thinking" oneof:"off low medium high"`
	Workspace string `yaml:"workspace"`
	Target    string `yaml:"target"`
	// Targets lists the other targets that the model may choose.
	Targets   []string   `yaml:"targets"`
	MaxTurns  int        `yaml:"maxTurns"`
	Queue     string     `yaml:"queue" oneof:"steer followup collect interrupt"`
	Tools     ToolPolicy `yaml:"tools"`
	Pruning   Pruning    `yaml:"pruning"`
	Subagents Subagents  `yaml:"subagents"`
	Heartbeat Heartbeat  `yaml:"heartbeat"`
	Budget    Budget     `yaml:"budget"`
	// MentionPatterns are regular expressions. In a group, a message that matches one counts as a mention of the agent.
	MentionPatterns []string `yaml:"mentionPatterns"`

	projectTurns int
}

// InProject returns the agent as it works in a user's project, where a turn may make more requests to the model.
func (a Agent) InProject() Agent {
	a.MaxTurns = a.projectTurns
	return a
}

// Pruning trims old tool results from requests, but only once the provider's prompt cache has expired.
type Pruning struct {
	Mode string   `yaml:"mode" oneof:"cache-ttl off"`
	TTL  Duration `yaml:"ttl"`
}

// Subagents configures and limits the subagents that an agent's sessions start.
type Subagents struct {
	Model       string `yaml:"model"`
	MaxDepth    int    `yaml:"maxDepth"`
	MaxChildren int    `yaml:"maxChildren"`
}

func (a *Agent) fillDefaults() {
	a.MaxTurns, a.projectTurns = cmp.Or(a.MaxTurns, 20), cmp.Or(a.MaxTurns, 200)
	a.Queue = cmp.Or(a.Queue, QueueModes[0])
	a.Pruning = Pruning{Mode: cmp.Or(a.Pruning.Mode, "cache-ttl"), TTL: cmp.Or(a.Pruning.TTL, Duration(5*time.Minute))}
	a.Subagents.MaxDepth = cmp.Or(a.Subagents.MaxDepth, 2)
	a.Subagents.MaxChildren = cmp.Or(a.Subagents.MaxChildren, 5)
}

// AgentFor returns a session's agent. In a visitor's session the agent has a private workspace, and only its default
// target.
func (c *Config) AgentFor(key session.Key) (Agent, error) {
	agent, err := c.Agent(key.Agent())
	agent.Workspace = c.WorkspaceOf(key).Dir
	if key.Visitor() {
		agent.Targets = nil
	}
	return agent, err
}

// WorkspaceOf returns the workspace of a session that has opened no project, and is no fork.
func (c *Config) WorkspaceOf(key session.Key) sandbox.Workspace {
	if key.Visitor() {
		return sandbox.NewPrivateWorkspace(c.dir.PrivateWorkspaces(), string(key))
	}
	workspace := sandbox.Workspace{Kind: sandbox.AgentWorkspace, Owner: key.Agent(), Dir: c.Agents[key.Agent()].Workspace}
	if !paths.Within(string(c.dir), workspace.Dir) {
		workspace.Kind = sandbox.ProjectWorkspace
	}
	return workspace
}
