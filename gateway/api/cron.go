package api

import (
	"cmp"
	"encoding/json"

	"github.com/corf-dev/corf/internal/schedule"
)

// CronSpec says what a scheduled job does, and when. It holds the parameters of "cron.add".
type CronSpec struct {
	Name    string `json:"name,omitempty"`
	AgentID string `json:"agentId,omitempty"`
	Enabled *bool  `json:"enabled,omitempty"`
	// DeleteAfterRun is by default true for a job that runs once.
	DeleteAfterRun *bool             `json:"deleteAfterRun,omitempty"`
	Schedule       schedule.Schedule `json:"schedule"`
	Payload        CronPayload       `json:"payload"`
	// SessionTarget is "main", "isolated" or "session:KEY".
	SessionTarget string `json:"sessionTarget,omitempty"`
	// WakeMode is "now" or, in the main session, "next-heartbeat".
	WakeMode string       `json:"wakeMode,omitempty"`
	Delivery CronDelivery `json:"delivery,omitzero"`
}

// CronPayload is what a scheduled job sends. Kind is "systemEvent", which uses Text, or "agentTurn", which uses
// Message.
type CronPayload struct {
	Kind           string  `json:"kind,omitempty"`
	Text           string  `json:"text,omitempty"`
	Message        string  `json:"message,omitempty"`
	Model          string  `json:"model,omitempty"`
	Thinking       string  `json:"thinking,omitempty"`
	TimeoutSeconds float64 `json:"timeoutSeconds,omitempty"`
}

// CronDelivery says where a job's reply goes.
type CronDelivery struct {
	// Mode is "announce" to post the reply in the main session, "webhook" to post it to the URL in To, or "none".
	Mode string `json:"mode,omitempty"`
	// Channel makes "announce" send the reply to the chat in To, which is by default the owner's. "last" is the same as none.
	Channel string `json:"channel,omitempty"`
	To      string `json:"to,omitempty"`
	// AccountID names one of the service's accounts. A stored job has it in Channel, as in "telegram/work".
	AccountID string `json:"accountId,omitempty"`
}

// CronJob is a stored job: its specification and its current state.
type CronJob struct {
	ID string `json:"id"`
	CronSpec
	CreatedAtMs int64     `json:"createdAtMs"`
	UpdatedAtMs int64     `json:"updatedAtMs"`
	State       CronState `json:"state"`
}

// CronState holds the time of a job's next run, and the outcome of its last.
type CronState struct {
	NextRunAtMs int64 `json:"nextRunAtMs,omitempty"`
	// NextRun is NextRunAtMs as text, in the schedule's time zone and with the zone's name.
	NextRun           string `json:"nextRun,omitempty"`
	RunningAtMs       int64  `json:"runningAtMs,omitempty"`
	LastRunAtMs       int64  `json:"lastRunAtMs,omitempty"`
	LastRunStatus     string `json:"lastRunStatus,omitempty"`
	LastError         string `json:"lastError,omitempty"`
	ConsecutiveErrors int    `json:"consecutiveErrors,omitempty"`
}

// CronListParams holds the parameters of "cron.list".
type CronListParams struct {
	IncludeDisabled bool `json:"includeDisabled,omitempty"`
	Limit           int  `json:"limit,omitempty"`
	Offset          int  `json:"offset,omitempty"`
}

// CronList is the result of "cron.list". NextOffset is null at the end.
type CronList struct {
	Jobs             []CronJob `json:"jobs"`
	SnapshotRevision string    `json:"snapshotRevision"`
	Total            int       `json:"total"`
	Offset           int       `json:"offset"`
	Limit            int       `json:"limit"`
	HasMore          bool      `json:"hasMore"`
	NextOffset       *int      `json:"nextOffset"`
}

// CronStatus is the result of "cron.status".
type CronStatus struct {
	Enabled      bool  `json:"enabled"`
	Jobs         int   `json:"jobs"`
	NextWakeAtMs int64 `json:"nextWakeAtMs,omitempty"`
}

// CronParams holds the parameters of "cron.update", "cron.remove", "cron.run" and "cron.runs".
type CronParams struct {
	ID    string `json:"id,omitempty"`
	JobID string `json:"jobId,omitempty"`
	// Patch is a JSON object with those fields of a [CronSpec] that "cron.update" is to change.
	Patch json.RawMessage `json:"patch,omitempty"`
	Limit int             `json:"limit,omitempty"`
}

// Name returns the job's id or name, from ID or else JobID.
func (p CronParams) Name() string { return cmp.Or(p.ID, p.JobID) }

// CronRemoved is the result of "cron.remove".
type CronRemoved struct {
	OK      bool `json:"ok"`
	Removed bool `json:"removed"`
}

// CronEnqueued is the result of "cron.run".
type CronEnqueued struct {
	OK       bool   `json:"ok"`
	Enqueued bool   `json:"enqueued"`
	RunID    string `json:"runId"`
}

// CronRun is one run of a job.
type CronRun struct {
	TS      int64  `json:"ts"`
	JobID   string `json:"jobId"`
	JobName string `json:"jobName,omitempty"`
	RunID   string `json:"runId"`
	// Status is "ok", "error" or "stopped", and Summary the start of the reply or the error.
	Status     string `json:"status"`
	Summary    string `json:"summary"`
	DurationMs int64  `json:"durationMs"`
}

// CronRuns is the result of "cron.runs", with the latest first.
type CronRuns struct {
	Entries []CronRun `json:"entries"`
	Total   int       `json:"total"`
}

// CronEvent is the payload of the event "cron". Action is "added", "updated", "removed", "started" or "finished".
type CronEvent struct {
	JobID   string `json:"jobId"`
	Action  string `json:"action"`
	Status  string `json:"status,omitempty"`
	Summary string `json:"summary,omitempty"`
}

// WakeParams holds the parameters of "wake". Mode is "now" or "next-heartbeat".
type WakeParams struct {
	Mode    string `json:"mode,omitempty"`
	Text    string `json:"text"`
	AgentID string `json:"agentId,omitempty"`
}

// Heartbeat is the payload of the event "heartbeat", and the result of "last-heartbeat".
type Heartbeat struct {
	TS      int64  `json:"ts"`
	AgentID string `json:"agentId"`
	// Status is "sent", "ok-token" if there was nothing to say, "skipped" or "failed".
	Status     string `json:"status"`
	Reason     string `json:"reason,omitempty"`
	Preview    string `json:"preview,omitempty"`
	DurationMs int64  `json:"durationMs"`
}
