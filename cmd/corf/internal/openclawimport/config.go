package openclawimport

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/runtime/config"
)

func (p *planner) importConfig() error {
	if err := p.importGateway(); err != nil {
		return err
	}
	p.importProviders()
	p.importAgents()
	p.importChannels()
	p.importMCPServers()
	for _, binding := range p.settings.at("bindings").members() {
		p.importBinding(binding)
	}
	if hooks := p.settings.at("hooks"); hooks.at("enabled").text() == "true" {
		p.set(hooks.at("token"), hooks.at("token").secret(), "hooks.token")
	}
	p.importEmbeddings(p.settings.at("memory.search").or(p.settings.at("agents.defaults.memorySearch")))
	p.addFile("corf.yaml", p.draft.content)
	for _, warning := range p.draft.config.Warnings {
		p.change("%s", p.draft.withoutLocation(warning))
	}
	p.settings.at("skills.load.extraDirs").use()
	p.listUnread()
	return nil
}

// set stores a setting under parents and a dotted key of corf.yaml. If Corf rejects it, set reports from as not imported.
func (p *planner) set(from value, setting any, key string, parents ...string) bool {
	if setting == nil || setting == "" {
		return false
	}
	err := p.draft.set(slices.Concat(parents, strings.Split(key, ".")), setting)
	if err != nil {
		p.leave(from.key, err)
	}
	return err == nil
}

// copy is like set, for a scalar that means the same in OpenClaw and Corf.
func (p *planner) copy(from value, key string, parents ...string) {
	p.set(from, from.scalar(), key, parents...)
}

func (p *planner) importGateway() error {
	gateway := p.settings.at("gateway")
	host, port, _ := net.SplitHostPort(config.DefaultListen)
	wanted := net.JoinHostPort(host, cmp.Or(gateway.at("port").text(), port))
	var listen string
	if current := p.current(); current != nil {
		listen = current.Gateway.Listen
	} else {
		listen = p.machine.Listen(wanted)
		if listen != wanted {
			p.change("%s is taken, so Corf listens on %s: set gateway.listen once OpenClaw has stopped", wanted, listen)
		}
	}
	if err := p.draft.set([]string{"gateway", "listen"}, listen); err != nil {
		return err
	}
	if bind := gateway.at("bind"); bind.raw == "loopback" {
		bind.use()
	}
	p.set(gateway.at("auth.password"), gateway.at("auth.password").secret(), "gateway.password")
	p.copy(p.settings.at("agents.defaults.maxConcurrent"), "gateway.maxConcurrent")
	p.importToken(gateway.at("auth.token"))
	return nil
}

// importToken copies the gateway's token, so that OpenClaw's clients can connect unchanged.
func (p *planner) importToken(from value) {
	const name = "OPENCLAW_GATEWAY_TOKEN"
	from.raw, p.used["$"+name] = from.secret(), true
	switch token := cmp.Or(from.text(), p.env[name]); {
	case len(token) >= state.MinToken:
		p.addFile("token", []byte(token+"\n"))
	case token != "":
		p.leave("the gateway's token", "it is too short for Corf, which makes its own in "+p.to.TokenFile())
	}
}

func (p *planner) importBinding(from value) {
	if len(from.at("match.roles").texts()) > 0 {
		from.use()
		p.leave(from.key, "Corf knows no roles, and without them it would match more senders")
		return
	}
	match := object{}
	for _, key := range []string{"guildId", "teamId"} {
		if given := from.at("match." + key).text(); given != "" {
			match[key] = given
		}
	}
	if account := from.at("match.accountId").word(); account != "" {
		match["accountId"] = account
	}
	if channel := from.at("match.channel").word(); channel != "" {
		match["channel"] = serviceOf(channel)
		// In Corf, a binding that names no account would match all of them.
		if !from.at("match.accountId").given() && p.settings.at("channels."+channel+".accounts").given() {
			match["accountId"] = config.DefaultAccount
		}
	}
	if peer := from.at("match.peer"); peer.given() {
		match["peer"] = object{"kind": peer.at("kind").text(), "id": peer.at("id").text()}
	}
	p.set(from, []any{object{"agentId": strings.ToLower(from.at("agentId").text()), "match": match}}, "bindings")
}

func (p *planner) importEmbeddings(search value) {
	// Notes that stayed on this machine must not start going to a vendor.
	if provider := search.at("provider").text(); provider == "none" || provider == "local" || search.at("enabled").text() == "false" {
		p.set(search, "none", "memory.embeddingModel")
	} else if provider != "" && search.at("model").given() {
		p.set(search, p.modelRef(provider+"/"+search.at("model").text()), "memory.embeddingModel")
	}
}

func (p *planner) listUnread() {
	// These keys are OpenClaw's own metadata, or describe what Corf always does.
	for _, key := range []string{"$schema", "meta", "wizard", "gateway.mode", "gateway.auth.mode", "auth.profiles"} {
		p.settings.at(key).use()
	}
	keys, _ := p.settings.unread()
	for _, key := range keys {
		p.leave(key+" in "+p.configName, cmp.Or(reasons[key], "Corf has no such setting"))
	}
	for _, name := range slices.Sorted(maps.Keys(p.env)) {
		if !p.used["$"+name] {
			p.leave("the variable "+name, "if commands need it, put it under targets.sandbox.secrets")
		}
	}
}
