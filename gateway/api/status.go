package api

// Health is the result of "health".
type Health struct {
	OK               bool              `json:"ok"`
	TS               int64             `json:"ts"`
	DurationMs       int64             `json:"durationMs"`
	Channels         map[string]any    `json:"channels"`
	ChannelOrder     []string          `json:"channelOrder"`
	ChannelLabels    map[string]string `json:"channelLabels"`
	HeartbeatSeconds int               `json:"heartbeatSeconds"`
	DefaultAgentID   string            `json:"defaultAgentId"`
	Agents           []AgentHealth     `json:"agents"`
	Sessions         SessionsHealth    `json:"sessions"`
	// ConfigProblem says why the last edit of corf.yaml is not in effect. It is a Corf extension.
	ConfigProblem string `json:"configProblem,omitempty"`
}

// AgentHealth is one agent's part of Health.
type AgentHealth struct {
	AgentID   string `json:"agentId"`
	IsDefault bool   `json:"isDefault"`
	Heartbeat struct {
		Enabled bool   `json:"enabled"`
		Every   string `json:"every"`
		EveryMs int64  `json:"everyMs"`
	} `json:"heartbeat"`
	Sessions SessionsHealth `json:"sessions"`
}

// SessionsHealth counts an agent's sessions.
type SessionsHealth struct {
	Path   string `json:"path"`
	Count  int    `json:"count"`
	Recent []any  `json:"recent"`
}

// GatewayStatus is the result of "gateway.status", which is a Corf extension.
type GatewayStatus struct {
	Version   string        `json:"version"`
	PID       int           `json:"pid"`
	URL       string        `json:"url"`
	StateDir  string        `json:"stateDir"`
	UptimeMs  int64         `json:"uptimeMs"`
	Agents    []AgentStatus `json:"agents"`
	Sandboxes int           `json:"sandboxes"`
	Warnings  []string      `json:"warnings"`
	Faults    []Fault       `json:"faults"`
	// Timezone is the zone that corf.yaml names, if any.
	Timezone string `json:"timezone,omitempty"`
}

// Fault is something that is wrong with the gateway at the moment.
type Fault struct {
	// Kind is "target", "sandbox", "queue", "exposed", "mcp", "channel", "budget", "damaged" or "unwritable".
	Kind string `json:"kind"`
	// Message names the cause and the remedy.
	Message string `json:"message"`
	// Warning is set if all work goes on in spite of the fault.
	Warning bool `json:"warning,omitempty"`
}

// Finding is the result of one check that `corf doctor` makes.
type Finding struct {
	Check   string `json:"check"`
	Status  string `json:"status"`
	Message string `json:"message"`
}

// The values of a Finding's Status.
const (
	FindingOK   = "ok"
	FindingWarn = "warn"
	FindingFail = "fail"
)

// Workspace is an element of the list that "workspace.list" returns.
type Workspace struct {
	ID string `json:"id"`
	// Kind is "agent", "project", "fork", "home" or "private".
	Kind string `json:"kind"`
	// Owner is an agent's id, a session's key or, for a project's home, a target. It is empty for a private workspace whose session is unknown.
	Owner string `json:"owner"`
	// Dir is the workspace on the gateway's machine, and Bytes the size of its files, there or wherever its target keeps them.
	Dir   string `json:"dir"`
	Bytes int64  `json:"bytes"`
	// Problem says why Bytes is not known.
	Problem string `json:"problem,omitempty"`
}

// WorkspaceParams holds the parameters of "workspace.remove".
type WorkspaceParams struct {
	ID string `json:"id"`
}

// AgentStatus is one agent's part of GatewayStatus.
type AgentStatus struct {
	ID    string `json:"id"`
	Model string `json:"model"`
	// ModelProblem says why the agent cannot answer, and how to mend that.
	ModelProblem string `json:"modelProblem,omitempty"`
	// OverBudget is set while a spent budget lets none of the agent's requests start.
	OverBudget bool   `json:"overBudget,omitempty"`
	Target     string `json:"target"`
	Kind       string `json:"kind"`
	Workspace  string `json:"workspace"`
	Sessions   int    `json:"sessions"`
}

// Sandbox is an element of the list that "sandbox.list" returns.
type Sandbox struct {
	Name   string `json:"name"`
	Target string `json:"target"`
	Kind   string `json:"kind"`
	// Session is empty for a spare in the pool.
	Session      string `json:"session"`
	CreatedAtMs  int64  `json:"createdAtMs"`
	LastUsedAtMs int64  `json:"lastUsedAtMs"`
}

// SandboxRemoveParams holds the parameters of "sandbox.remove". It selects all sandboxes, one by name, or else those of
// a session.
type SandboxRemoveParams struct {
	All        bool   `json:"all,omitempty"`
	Name       string `json:"name,omitempty"`
	SessionKey string `json:"sessionKey,omitempty"`
}

// SandboxRemoved is the result of "sandbox.remove".
type SandboxRemoved struct {
	Removed []string `json:"removed"`
}

// Presence is the gateway, or a client that is connected to it.
type Presence struct {
	Host     string `json:"host"`
	IP       string `json:"ip,omitempty"`
	Version  string `json:"version"`
	Platform string `json:"platform"`
	Mode     string `json:"mode"`
	Reason   string `json:"reason"`
	Text     string `json:"text"`
	TS       int64  `json:"ts"`
}

// PresenceEvent is the payload of the event "presence".
type PresenceEvent struct {
	Presence []Presence `json:"presence"`
}

// Status is the result of "status".
type Status struct {
	RuntimeVersion string `json:"runtimeVersion"`
	Heartbeat      struct {
		DefaultAgentID string `json:"defaultAgentId"`
		Agents         []any  `json:"agents"`
	} `json:"heartbeat"`
	ChannelSummary     []string `json:"channelSummary"`
	QueuedSystemEvents []string `json:"queuedSystemEvents"`
	Sessions           struct {
		Paths    []string        `json:"paths"`
		Count    int             `json:"count"`
		Defaults SessionDefaults `json:"defaults"`
		Recent   []any           `json:"recent"`
		ByAgent  []any           `json:"byAgent"`
	} `json:"sessions"`
}

// Agents is the result of "agents.list".
type Agents struct {
	DefaultID         string     `json:"defaultId"`
	MainKey           string     `json:"mainKey"`
	Scope             string     `json:"scope"`
	Ownership         string     `json:"ownership"`
	SelectionRequired bool       `json:"selectionRequired"`
	Agents            []AgentRef `json:"agents"`
}

// AgentRef names an agent.
type AgentRef struct {
	ID string `json:"id"`
}
