package methods

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/backends"
	"github.com/corf-dev/corf/gateway/internal/e2b"
	"github.com/corf-dev/corf/gateway/internal/fleet"
	"github.com/corf-dev/corf/gateway/internal/rpc"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/runtime/approval"
	"github.com/corf-dev/corf/runtime/audit"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/session"
)

// keys lets the owner manage the keys of the sandbox API, and open the ports of sessions' sandboxes.
type keys struct {
	dir       state.Dir
	config    func() *config.Config
	fleet     *fleet.Fleet
	api       *e2b.Server
	audit     *audit.Log
	approvals *approval.Broker
}

func (k keys) create(c *rpc.Call, params api.KeyCreateParams) (api.NewKey, error) {
	if err := k.checkRuntime(c.Context(), params.KeyLimits); err != nil {
		return api.NewKey{}, asInvalid(err)
	}
	key, secret, err := k.fleet.CreateKey(params.Name, params.KeyLimits)
	if err != nil {
		return api.NewKey{}, asInvalid(err)
	}
	err = k.audit.Record(audit.Event{Kind: audit.Key, Subject: key.Name, Outcome: "created", By: c.Principal().Name})
	return api.NewKey{Name: key.Name, Key: secret, Env: k.api.Env(secret)}, err
}

// checkRuntime refuses a runtime that Docker lacks, or only the key's user would learn of the mistake.
func (k keys) checkRuntime(ctx context.Context, limits api.KeyLimits) error {
	target := k.config().TargetNamed(config.TemplateTarget(cmp.Or(cmp.Or(limits.Templates...), config.BaseTemplate)))
	if limits.Runtime == "" || target.Kind != "docker" {
		return nil
	}
	target.Runtime = limits.Runtime
	return backends.Check(ctx, k.dir, target)
}

func (k keys) list(*rpc.Call, api.None) ([]api.Key, error) {
	list := []api.Key{}
	for _, key := range k.fleet.Keys.List() {
		records, _, err := k.fleet.List(key, fleet.Query{})
		if err != nil {
			return nil, err
		}
		described := api.Key{Name: key.Name, CreatedAtMs: key.Created.UnixMilli(), Limits: key.KeyLimits, Sandboxes: []api.KeySandbox{}}
		for _, r := range records {
			described.Sandboxes = append(described.Sandboxes, api.KeySandbox{
				ID: r.ID, Template: cmp.Or(r.Alias, r.Template), State: r.State(), CreatedAtMs: r.Created.UnixMilli(), EndsAtMs: r.Ends.UnixMilli(),
			})
		}
		list = append(list, described)
	}
	return list, nil
}

func (k keys) remove(c *rpc.Call, params api.KeyParams) (api.KeyParams, error) {
	key, err := k.fleet.Keys.Remove(params.Name)
	if err != nil {
		return params, err
	}
	return params, errors.Join(
		k.fleet.Purge(context.WithoutCancel(c.Context()), key),
		k.audit.Record(audit.Event{Kind: audit.Key, Subject: key.Name, Outcome: "removed", By: c.Principal().Name}),
		k.removeRules(key.Name, c.Name()),
	)
}

// removeRules keeps a later key with the same name from inheriting what the owner has allowed this one.
func (k keys) removeRules(name, by string) error {
	rules, err := k.approvals.Rules.List()
	for _, rule := range rules {
		if strings.EqualFold(rule.Agent, session.TenantKey(name, "").Agent()) && err == nil {
			_, err = k.approvals.RemoveRules(rule.ID(), by)
		}
	}
	return err
}

func (k keys) linkPort(c *rpc.Call, params api.PortLinkParams) (api.PortLink, error) {
	place, err := placeOf(c.Conn, params.SandboxRef)
	if err != nil {
		return api.PortLink{}, err
	}
	place.Progress = nil // the link outlives the connection
	link, err := k.api.Links.New(k.api.PortsURL(), place, params.Port, params.Path)
	return api.PortLink{URL: link}, asInvalid(err)
}
