// Package session defines the keys that identify conversations.
package session

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Main is the name of the default agent, and of each agent's default session.
const Main = "main"

const maxKey = 512

// Key is "agent:<agent>:<name>". It comes from clients and never becomes a path.
type Key string

// ParseKey parses a full key, or a bare session name, which it qualifies with agent. An empty name or agent means
// [Main].
func ParseKey(raw, agent string) (Key, error) {
	raw = cmp.Or(strings.TrimSpace(raw), Main)
	if len(raw) > maxKey || strings.ContainsFunc(raw, unicode.IsControl) {
		return "", fmt.Errorf("a session key has at most %d bytes and no control characters", maxKey)
	}
	rest, whole := strings.CutPrefix(raw, "agent:")
	if !whole {
		return Key("agent:" + cmp.Or(agent, Main) + ":" + raw), nil
	}
	owner, name, _ := strings.Cut(rest, ":")
	switch {
	case owner == "" || name == "":
		return "", fmt.Errorf("session key %q is incomplete: write agent:AGENT:NAME, or only NAME", raw)
	case agent != "" && agent != owner:
		return "", fmt.Errorf("session %q is not one of agent %q", raw, agent)
	}
	return Key(raw), nil
}

// MainOf returns the key of an agent's default session.
func MainOf(agent string) Key { return Key("agent:" + cmp.Or(agent, Main) + ":" + Main) }

// tenantPrefix can start neither a parsed key nor an agent's id.
const tenantPrefix = "key/"

// TenantKey returns the session of a sandbox that belongs to a key of the sandbox API. In rules, its agent is "key/NAME".
func TenantKey(name, sandbox string) Key { return Key(tenantPrefix + name + ":" + sandbox) }

// Tenant reports whether the key is one that [TenantKey] returns.
func (k Key) Tenant() bool { return strings.HasPrefix(string(k), tenantPrefix) }

// Agent returns the id of the agent that the session talks to.
func (k Key) Agent() string {
	agent, _, _ := strings.Cut(strings.TrimPrefix(string(k), "agent:"), ":")
	return agent
}

// Kind classifies the session by its key, as "main", "subagent", "cron", "hook", "group" or "other".
func (k Key) Kind() string {
	parts := strings.Split(string(k), ":")
	parts = parts[min(2, len(parts)):] // after "agent" and its id
	switch {
	case len(parts) == 1 && parts[0] == Main, len(parts) > 1 && slices.Contains([]string{"subagent", "cron", "hook"}, parts[0]):
		return parts[0]
	case slices.Contains(parts, "group") || slices.Contains(parts, "channel"):
		return "group"
	}
	return "other"
}

// Visitor reports whether people other than the owner write in the session: it is a visitor's direct chat, or a group.
func (k Key) Visitor() bool {
	parts := strings.Split(string(k), ":")
	return len(parts) > 4 && slices.Contains([]string{"direct", "group", "channel"}, parts[3])
}

// Guest is the same as [Key.Visitor].
//
// Deprecated: use Visitor.
func (k Key) Guest() bool { return k.Visitor() }
