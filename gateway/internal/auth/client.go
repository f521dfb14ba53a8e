// Package auth decides who is behind a request to the gateway, and turns them into a principal.
package auth

import (
	"cmp"
	"slices"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/internal/text"
)

// Client is a client of the API that has been authenticated.
type Client struct {
	// ConnectParams are those that the client sent, without its credentials and with the role and scopes that it was granted.
	api.ConnectParams
	Peer Peer
	// DeviceID is set if the client is a paired device.
	DeviceID string
}

// Info returns what the client says about itself.
func (c Client) Info() api.ClientInfo { return c.Client }

// IsNode reports whether the client offers commands rather than calls methods.
func (c Client) IsNode() bool { return c.Role == api.RoleNode }

// HasScope reports whether the client has a scope. The methods that nodes call have api.RoleNode for their scope.
func (c Client) HasScope(scope string) bool {
	if c.IsNode() || scope == api.RoleNode {
		return c.Role == scope
	}
	return covers(c.Scopes, scope)
}

func covers(held []string, scope string) bool {
	return slices.Contains(held, scope) || slices.Contains(held, api.ScopeAdmin) || scope == api.ScopeRead && slices.Contains(held, api.ScopeWrite)
}

// Require returns the protocol's error for a missing scope, unless the client has the scope.
func (c Client) Require(scope string) error {
	if c.HasScope(scope) {
		return nil
	}
	err := refusal(api.Forbidden, "MISSING_SCOPE", "missing scope: "+scope)
	err.Details["missingScope"], err.Details["requiredScopes"] = scope, []string{scope}
	return err
}

// HasCap reports whether the client has announced a capability.
func (c Client) HasCap(name string) bool { return slices.Contains(c.Caps, name) }

// Name is how the audit log names the client. The prefix keeps a client from passing for the guard or the agent.
func (c Client) Name() string {
	return "client " + text.Shorten(cmp.Or(c.Client.DisplayName, c.Client.ID, "unnamed"), 64)
}

// rightsByScope gives a turn what its sender could also do by calling methods, and no more.
var rightsByScope = map[string]principal.Rights{
	// Workspace, Machines and Secrets let nothing run without Sandbox, which the write scope adds.
	api.ScopeRead:      principal.Observe | principal.Memory | principal.Workspace | principal.Machines | principal.Secrets,
	api.ScopeWrite:     principal.Sandbox | principal.Sessions | principal.Subagents | principal.Nodes | principal.Messages,
	api.ScopeApprovals: principal.Approvals,
	api.ScopeAdmin:     principal.All,
}

// Principal returns the principal on whose behalf the client's work is done.
func (c Client) Principal() principal.Principal {
	var rights principal.Rights
	for scope, granted := range rightsByScope {
		if c.HasScope(scope) {
			rights |= granted
		}
	}
	return principal.Device(c.DeviceID, c.Name(), rights)
}

// refusal returns an error of the protocol, whose details have a more specific code.
func refusal(code, detail, message string) *api.Error {
	return &api.Error{Code: code, Message: message, Details: map[string]any{"code": detail}}
}
