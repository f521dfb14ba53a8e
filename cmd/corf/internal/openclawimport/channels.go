package openclawimport

import (
	"cmp"
	"maps"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/corf-dev/corf/internal/lazy"
	"github.com/corf-dev/corf/runtime/config"
)

// credentials lists, for each of OpenClaw's channels that Corf has too, the keys that identify an account in both.
var credentials = map[string][]string{
	"telegram": {"botToken"}, "discord": {"token"}, "slack": {"botToken", "appToken"},
	"whatsapp": {}, "signal": {"account"}, "imessage": {}, "bluebubbles": {"password"},
}

// tokenVariables names the variables that stand in for the default account's credentials.
var tokenVariables = map[string]string{
	"telegram.botToken": "TELEGRAM_BOT_TOKEN", "discord.token": "DISCORD_BOT_TOKEN", "slack.botToken": "SLACK_BOT_TOKEN", "slack.appToken": "SLACK_APP_TOKEN",
}

// serviceOf returns Corf's name for one of OpenClaw's channels.
func serviceOf(channel string) string { return strings.Replace(channel, "bluebubbles", "imessage", 1) }

// account is one account with a channel in OpenClaw's config.
type account struct {
	channel, id string
	own, shared value
}

func (a account) name() string { return config.ChannelName(serviceOf(a.channel), a.id) }

// at returns a setting of the account, or else the one that it inherits.
func (a account) at(key string) value {
	inherited := a.shared.at(key)
	if a.channel == "whatsapp" {
		inherited = a.shared.at("accounts.default." + key).or(inherited)
	}
	if own := a.own.at(key); own.given() {
		return own
	}
	return inherited
}

func (p *planner) importChannels() {
	for name, from := range p.settings.at("channels").members() {
		switch {
		case name == "defaults":
		case credentials[name] == nil:
			from.use()
			p.leave(from.key, "Corf does not reach this service")
		case name == "imessage" && p.settings.at("channels.bluebubbles").given():
			from.use()
			p.leave(from.key, "Corf reaches iMessage through BlueBubbles, and takes the settings of channels.bluebubbles")
		default:
			p.importChannel(name, from)
		}
	}
}

// importChannel stores a channel's settings all together or not at all, since a part could let more people in.
func (p *planner) importChannel(name string, from value) {
	service, accounts, visitors := serviceOf(name), object{}, map[string][]string{}
	for _, a := range p.accounts(name, from) {
		settings := p.accountSettings(a)
		visitors[a.name()] = p.addSenders(settings, a)
		p.addGroups(settings, a)
		maps.DeleteFunc(settings, func(_ string, setting any) bool { return setting == nil })
		accounts[a.id] = settings
	}
	if _, listed := accounts[config.DefaultAccount]; !listed && name == "whatsapp" {
		accounts[config.DefaultAccount] = object{"enabled": false}
	}
	var channel any = object{"accounts": accounts}
	if only, listed := accounts[config.DefaultAccount]; listed && len(accounts) == 1 {
		channel = only
	}
	if !p.set(from, channel, service, "channels") {
		return
	}
	p.change("stop OpenClaw before Corf starts, or both answer on %s", service)
	for _, name := range slices.Sorted(maps.Keys(visitors)) {
		p.importVisitors(name, visitors[name])
	}
}

// accounts lists a channel's accounts. Beside named ones, its own keys are an account only if they have credentials.
func (p *planner) accounts(channel string, from value) (accounts []account) {
	for id, own := range from.at("accounts").members() {
		own.at("name").use()
		accounts = append(accounts, account{channel, strings.ToLower(id), own, from})
	}
	hasCredentials := slices.ContainsFunc(credentials[channel], func(key string) bool {
		variable := tokenVariables[channel+"."+key]
		return from.at(key).given() || p.env[variable]+os.Getenv(variable) != ""
	})
	if len(accounts) == 0 || hasCredentials && !from.at("accounts.default").given() {
		accounts = append(accounts, account{channel, config.DefaultAccount, from, from})
	}
	return accounts
}

// accountSettings converts all of an account's settings but its lists of senders and groups.
func (p *planner) accountSettings(a account) object {
	settings := object{
		"dmPolicy":       a.at("dmPolicy").or(a.at("dm.policy")).scalar(),
		"groupPolicy":    a.at("groupPolicy").or(p.settings.at("channels.defaults.groupPolicy")).scalar(),
		"historyLimit":   a.at("historyLimit").or(p.settings.at("messages.groupChat.historyLimit")).scalar(),
		"mediaMaxMb":     a.at("mediaMaxMb").scalar(),
		"textChunkLimit": a.at("textChunkLimit").scalar(),
	}
	if slices.Contains([]string{a.shared.at("enabled").text(), a.own.at("enabled").text()}, "false") {
		settings["enabled"] = false
	}
	if a.at("dm.enabled").text() == "false" {
		settings["dmPolicy"] = "disabled"
	}
	for _, key := range credentials[a.channel] {
		settings[key] = a.own.at(key).secret()
		if variable := tokenVariables[a.channel+"."+key]; settings[key] == nil && (a.id == config.DefaultAccount || variable == "") {
			settings[key] = a.shared.at(key).secret()
			if settings[key] == nil && variable != "" {
				settings[key] = p.expand("${" + variable + "}")
			}
		}
	}
	switch a.channel {
	case "telegram":
		settings["apiUrl"] = a.at("apiRoot").scalar()
	case "bluebubbles":
		settings["apiUrl"] = a.at("serverUrl").scalar()
	case "signal":
		settings["apiUrl"] = signalURL(a)
		p.change("Corf does not start signal-cli: see `corf channels setup signal`")
	case "whatsapp":
		p.change("%s must be linked again: run `corf channels setup %[1]s`", a.name())
	case "imessage":
		settings["enabled"] = false
		p.change("%s is off until you give it a BlueBubbles server and enable it: see `corf channels setup imessage`", a.name())
	}
	return settings
}

// signalURL returns the address of an account's signal-cli daemon.
func signalURL(a account) string {
	host := cmp.Or(a.own.at("transport.httpHost").or(a.at("httpHost")).text(), "127.0.0.1")
	port := cmp.Or(a.own.at("transport.httpPort").or(a.at("httpPort")).text(), "8080")
	return cmp.Or(a.own.at("transport.url").or(a.at("httpUrl")).text(), "http://"+net.JoinHostPort(host, port))
}

// groupForms matches the ids of groups, on the services where OpenClaw takes their names too.
var groupForms = map[string]func() *regexp.Regexp{"discord": lazy.Regexp(`^\d+$`), "slack": lazy.Regexp(`^([CG][A-Z\d]+|\*)$`)}

// addGroups converts the rules for groups. Where Corf cannot be as strict as they are, it turns groups off.
func (p *planner) addGroups(settings object, a account) {
	turnOff := func(key, why string) {
		settings["groupPolicy"] = "disabled"
		p.leave(key, why+", so the groups of "+a.name()+" are off until you set its groupPolicy")
	}
	groups := object{}
	list := func(all value, inherited string) {
		for id, group := range all.members() {
			rule := object{"requireMention": cmp.Or(group.at("requireMention").text(), inherited) != "false"}
			isOff := group.at("enabled").or(group.at("allow")).text() == "false"
			if rest, _ := group.unread(); len(rest) > 0 || isOff {
				group.use()
				turnOff(group.key, "it has rules that Corf lacks")
			} else if form := groupForms[a.channel]; form != nil && !form().MatchString(id) {
				turnOff(group.key, "Corf knows a group by its id")
			} else {
				groups[id] = rule
			}
		}
	}
	list(a.at("groups"), "")
	list(a.at("channels"), a.at("requireMention").text()) // Slack's
	for _, guild := range a.at("guilds").members() {      // Discord's
		guild.at("slug").use()
		list(guild.at("channels"), guild.at("requireMention").text())
		if rest, _ := guild.unread(); len(rest) > 0 || !guild.at("channels").given() {
			guild.use()
			turnOff(guild.key, "Corf has rules for single channels, and none for a whole server")
		}
	}
	if len(groups) > 0 {
		settings["groups"] = groups
	}

	// On these two everyone in a listed group may write. On the others, OpenClaw falls back to allowFrom.
	isOpen := a.channel == "slack" || a.channel == "discord"
	senders := a.at("groupAllowFrom")
	if !senders.given() && !isOpen {
		senders = a.at("allowFrom")
	}
	var ids []string
	for _, sender := range senders.texts() {
		ids = append(ids, cmp.Or(senderID(a.channel, sender), sender))
	}
	if len(ids) > 0 {
		settings["groupAllowFrom"] = ids
	} else if len(groups) > 0 && !isOpen && cmp.Or(settings["groupPolicy"], "allowlist") == "allowlist" {
		turnOff(a.at("groups").key, "no sender is listed for them, and Corf would then answer everyone")
	}
}
