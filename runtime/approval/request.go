// Package approval holds the owner's consent: the requests that wait for an answer, what
// was allowed for a session, and the rules in exec-approvals.json.
package approval

import (
	"cmp"
	"slices"
	"time"

	"github.com/corf-dev/corf/runtime/session"
	"github.com/corf-dev/corf/shellguard"
)

// Timeout is how long a request waits before it counts as denied.
const Timeout = 10 * time.Minute

// Decision is an answer to a request.
type Decision string

// The decisions.
const (
	Contained Decision = "allow-contained"
	Once      Decision = "allow-once"
	Session   Decision = "allow-session"
	Always    Decision = "allow-always"
	Deny      Decision = "deny"
)

// ContainedMeaning tells the owner what [Contained] allows.
const ContainedMeaning = "from now on all that stays inside this target's sandboxes, where `corf undo` takes back changes to the workspace. " +
	"New hosts, other targets, devices and publishing still ask. `corf approvals rules rm contained` withdraws it"

var spellings = map[string]Decision{
	"y": Once, "yes": Once, "o": Once, "once": Once, "allow": Once,
	"c": Contained, "contained": Contained,
	"s": Session, "session": Session,
	"a": Always, "always": Always,
	"n": Deny, "no": Deny, "d": Deny,
}

// ParseDecision reads an answer as people type it, such as "y". It passes unknown text through, and Resolve rejects that.
func ParseDecision(typed string) Decision {
	return cmp.Or(spellings[normalize(typed)], Decision(normalize(typed)))
}

// Request is something that needs the owner's consent: to run Script, to reach Host, or to make Use of a device.
type Request struct {
	ID      string      `json:"id"`
	Session session.Key `json:"session"`
	Target  string      `json:"target"`
	// Sandbox names the sandbox that allow-session would cover. It is empty where that answer
	// is not offered: on a target without isolation, and for a script with a [shellguard.Reason] that is Firm.
	Sandbox string `json:"sandbox,omitempty"`
	// Containable says that allow-contained would cover the request, and so is offered.
	Containable bool `json:"containable,omitempty"`

	Script shellguard.Script `json:"script,omitzero"`
	Host   string            `json:"host,omitempty"`
	Use    string            `json:"use,omitempty"`
	// Tool is set if Use is a call of an MCP server's tool. It names the tool and its definition.
	Tool    string              `json:"tool,omitempty"`
	Reasons []shellguard.Reason `json:"reasons,omitempty"`
	// Rules are the rules that allow-always would store. If there are none, that answer counts as allow-once.
	Rules []Rule `json:"rules,omitempty"`

	// Call is the id of the command that waits.
	Call string `json:"call,omitempty"`
	// Durable saves the request, so that it still waits after a restart. Its call must then call Ask again.
	Durable bool `json:"durable,omitempty"`

	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
}

// Decisions returns the answers that the request offers.
func (r Request) Decisions() []Decision {
	if r.Use != "" && r.Tool == "" {
		return []Decision{Once, Deny}
	}
	return slices.DeleteFunc([]Decision{Contained, Once, Session, Always, Deny}, func(d Decision) bool {
		return d == Session && r.Sandbox == "" || d == Contained && !r.Containable
	})
}

func (r Request) subject() string { return cmp.Or(r.Host, r.Use, r.Script.Text) }

// Answer is how a request was settled.
type Answer struct {
	Decision Decision  `json:"decision"`
	By       string    `json:"by"`
	At       time.Time `json:"at"`
	// Note says what the decision could not do, such as store a rule.
	Note string `json:"note,omitempty"`
}

// Values of Answer.By for requests that no person answered.
const (
	ByTimeout   = "timeout"
	byWithdrawn = "withdrawn"
	BySession   = "an earlier allow-session"
)

// Allowed reports whether the answer is a yes.
func (a Answer) Allowed() bool { return a.Decision != Deny && a.Decision != "" }

// Approval is a request and, once it is settled, its answer.
type Approval struct {
	Request
	Answer *Answer `json:"answer,omitempty"`
}
