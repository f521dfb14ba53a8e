package api

import "encoding/json"

// MaxMarkdown is the size limit, in bytes, of the text that "markdown.parse" accepts.
const MaxMarkdown = 64 << 10

// Mark is a node of a parsed Markdown document: an HTML element or, if Tag is empty, text. "markdown.parse" returns the
// nodes in document order. The parent of each is the closest earlier node with a smaller Depth.
type Mark struct {
	Depth      int               `json:"depth"`
	Tag        string            `json:"tag,omitempty"`
	Attributes map[string]string `json:"attributes,omitempty"`
	Text       string            `json:"text,omitempty"`
}

// AuditParams holds the parameters of "audit.list".
type AuditParams struct {
	// Before selects the lines whose sequence number is lower. If it is zero, the list starts at the latest line.
	Before int64  `json:"before,omitempty"`
	Limit  int    `json:"limit,omitempty"`
	Kind   string `json:"kind,omitempty"`
	// Query selects the lines that contain this text, ignoring case.
	Query string `json:"query,omitempty"`
}

// AuditPage is the result of "audit.list", with the latest line first.
type AuditPage[Line any] struct {
	Lines   []Line   `json:"lines"`
	HasMore bool     `json:"hasMore"`
	Kinds   []string `json:"kinds"`
}

// AuditVerified is the result of "audit.verify". Problem names the first line that was altered.
type AuditVerified struct {
	LastSeq int64  `json:"lastSeq"`
	Problem string `json:"problem,omitempty"`
}

// SandboxUsage is an element of the list that "sandbox.usage" returns. A sandbox that does not answer is left out.
type SandboxUsage struct {
	Name        string `json:"name"`
	MemoryBytes int64  `json:"memoryBytes"`
	// MemoryLimit is zero if there is no limit.
	MemoryLimit int64 `json:"memoryLimit,omitempty"`
	// CPUMs is the total CPU time of the sandbox's processes, as of TS.
	CPUMs     int64 `json:"cpuMs"`
	Processes int   `json:"processes"`
	TS        int64 `json:"ts"`
}

// Job is an element of the list that "job.list" returns.
type Job struct {
	ID          string `json:"id"`
	Target      string `json:"target"`
	Script      string `json:"script"`
	Terminal    bool   `json:"terminal"`
	StartedAtMs int64  `json:"startedAtMs"`
	Running     bool   `json:"running"`
	// ExitCode is nil while the job runs, and if the job was lost with its sandbox.
	ExitCode *int `json:"exitCode,omitempty"`
}

// JobParams holds the parameters of "job.screen" and "job.kill".
type JobParams struct {
	SessionKey string `json:"sessionKey,omitempty"`
	ID         string `json:"id"`
}

// JobInputParams holds the parameters of "job.input", which types the text and then the keys.
type JobInputParams struct {
	JobParams
	Text string   `json:"text,omitempty"`
	Keys []string `json:"keys,omitempty" jsonschema:"Such as Enter, Up, Escape, C-c."`
	// Paste marks Text as pasted, for a program that tells the difference.
	Paste bool `json:"paste,omitempty"`
}

// BrowserView is the result of "browser.view". It has no URL if no page is open.
type BrowserView struct {
	URL string `json:"url,omitempty"`
	// Picture is a JPEG screenshot. It is empty if the page is busy or shows a dialog.
	Picture []byte `json:"picture,omitempty"`
}

// WatchParams holds the parameters of "watch", which is answered with a method's result, and again whenever that has changed.
type WatchParams struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params,omitempty"`
}

// UnwatchParams holds the parameters of "unwatch". ID is that of the "watch" request.
type UnwatchParams struct {
	ID string `json:"id"`
}

// Screen is the result of "job.screen".
type Screen struct {
	// Type is always empty.
	Type string `json:"type,omitempty"`
	Text string `json:"text"`
	// Cursor is the row and the column, from 0, for a terminal that runs.
	Cursor *[2]int `json:"cursor,omitempty"`
}

// LiveRun holds the parts of an active or queued run that are not in its transcript yet. "chat.live" lists them.
type LiveRun struct {
	RunID string `json:"runId"`
	// Message and Files are what was sent, if a person sent it.
	Message string   `json:"message,omitempty"`
	Files   []string `json:"files,omitempty"`
	// Seq is that of the last event that Reply and Output include.
	Seq   int    `json:"seq"`
	Reply string `json:"reply,omitempty"`
	// Output is the end of what the call ToolCallID has written so far.
	ToolCallID string `json:"toolCallId,omitempty"`
	Output     string `json:"output,omitempty"`
}

// Grant is an allow-session answer that still holds. "grants.list" lists them.
type Grant struct {
	ID         string `json:"id"`
	SessionKey string `json:"sessionKey"`
	Target     string `json:"target"`
	// Host and Tool are both empty for a grant that covers all scripts.
	Host string `json:"host,omitempty"`
	Tool string `json:"tool,omitempty"`
}

// GrantParams holds the parameters of "grants.remove".
type GrantParams struct {
	ID string `json:"id"`
}

// DeviceRenameParams holds the parameters of "device.rename".
type DeviceRenameParams struct {
	DeviceID string `json:"deviceId"`
	Name     string `json:"name"`
}

// ModelParams holds the parameters of "models.check", which sends a model one short request.
type ModelParams struct {
	Ref string `json:"ref"`
}

// ModelSetupParams holds the parameters of "models.setup", which stores a provider once its model has answered.
type ModelSetupParams struct {
	// Provider is a preset's name, or any other for a server that speaks OpenAI's format at BaseURL.
	Provider string `json:"provider"`
	APIKey   string `json:"apiKey,omitempty"`
	BaseURL  string `json:"baseUrl,omitempty"`
	// Model is empty for a preset's default.
	Model string `json:"model,omitempty"`
}
