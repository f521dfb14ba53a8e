package config

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Channels are the chat services through which agents are reached.
type Channels struct {
	Telegram *Channel `yaml:"telegram"`
	Slack    *Channel `yaml:"slack"`
	Discord  *Channel `yaml:"discord"`
	WhatsApp *Channel `yaml:"whatsapp"`
	Signal   *Channel `yaml:"signal"`
	IMessage *Channel `yaml:"imessage"`
	// TranscriptionModel is the provider/model that transcribes voice notes, or "none". If it is empty, the agent's own
	// provider is used.
	TranscriptionModel string `yaml:"transcriptionModel"`
}

// Channel is an account with a chat service, and the rules on who may write to it. Each service needs only some of the
// credentials.
type Channel struct {
	Enabled  *bool  `yaml:"enabled"`
	APIURL   string `yaml:"apiUrl"`
	BotToken string `yaml:"botToken"`
	AppToken string `yaml:"appToken"`
	Token    string `yaml:"token"`
	Account  string `yaml:"account"`
	Password string `yaml:"password"`

	// AllowFrom lists the owner's ids on this service.
	AllowFrom      []string         `yaml:"allowFrom"`
	DMPolicy       string           `yaml:"dmPolicy" oneof:"pairing allowlist open disabled"`
	GroupPolicy    string           `yaml:"groupPolicy" oneof:"allowlist open disabled"`
	GroupAllowFrom []string         `yaml:"groupAllowFrom"`
	Groups         map[string]Group `yaml:"groups"`
	MediaMaxMB     int              `yaml:"mediaMaxMb"`
	TextChunkLimit int              `yaml:"textChunkLimit"`
	// HistoryLimit is how many of a group's unanswered messages the agent sees when it is next mentioned.
	HistoryLimit *int `yaml:"historyLimit"`

	// Accounts are further accounts with the same service. They inherit every setting but the credentials.
	Accounts map[string]Channel `yaml:"accounts"`
}

// Group is a group chat in which the agent may take part.
type Group struct {
	RequireMention *bool `yaml:"requireMention"`
}

const defaultHistory, maxHistory = 50, 200

func (c Channels) services() map[string]*Channel {
	services := map[string]*Channel{
		"telegram": c.Telegram, "slack": c.Slack, "discord": c.Discord, "whatsapp": c.WhatsApp, "signal": c.Signal, "imessage": c.IMessage,
	}
	maps.DeleteFunc(services, func(_ string, settings *Channel) bool { return settings == nil })
	return services
}

// Configured returns the accounts that are set up and not turned off, by their [ChannelName].
func (c Channels) Configured() map[string]Channel {
	configured := map[string]Channel{}
	for service, shared := range c.services() {
		for id, account := range shared.accounts(service) {
			if isOn(shared.Enabled) && isOn(account.Enabled) {
				account.DMPolicy, account.GroupPolicy = cmp.Or(account.DMPolicy, "pairing"), cmp.Or(account.GroupPolicy, "allowlist")
				configured[ChannelName(service, id)] = account
			}
		}
	}
	return configured
}

// trimTokens drops the spaces and line ends that come along when a token is pasted.
func (c *Channel) trimTokens() {
	c.BotToken, c.AppToken, c.Token = strings.TrimSpace(c.BotToken), strings.TrimSpace(c.AppToken), strings.TrimSpace(c.Token)
	for id, account := range c.Accounts {
		account.trimTokens()
		c.Accounts[id] = account
	}
}

// History returns the value of HistoryLimit, or its default.
func (c Channel) History() int { return *cmp.Or(c.HistoryLimit, new(defaultHistory)) }

// Secrets returns the channel's credentials, and the password in URL-escaped form too.
func (c Channel) Secrets() []string {
	return []string{c.BotToken, c.AppToken, c.Token, c.Password, url.QueryEscape(c.Password)}
}

// MaxBytes returns the limit on the total size of one message's files.
func (c Channel) MaxBytes() int64 { return int64(cmp.Or(c.MediaMaxMB, 20)) << 20 }

var transcriptionModels = map[string]string{"openai": "gpt-transcribe", "groq": "whisper-large-v3-turbo"}

// TranscriptionModel returns the ref of the model that transcribes an agent's voice notes, if there is one.
func (c *Config) TranscriptionModel(agent string) string {
	if chosen := c.Channels.TranscriptionModel; chosen == "none" {
		return ""
	} else if chosen != "" {
		return chosen
	}
	own, _, _ := strings.Cut(c.Agents[agent].Model, "/")
	if model := transcriptionModels[own]; model != "" {
		return own + "/" + model
	}
	return ""
}

// accessKeys lists the connection settings that each service accepts.
var accessKeys = map[string][]string{
	"telegram": {"botToken", "apiUrl"}, "slack": {"botToken", "appToken", "apiUrl"}, "discord": {"token", "botToken", "apiUrl"},
	"signal": {"account", "apiUrl"}, "imessage": {"password", "account", "apiUrl"},
}

func (c *Config) validateChannels(s *source) {
	if ref := c.Channels.TranscriptionModel; ref != "" && ref != "none" {
		c.validateModel(s, "channels.transcriptionModel", ref)
	}
	for service, shared := range c.Channels.services() {
		shared.validateAccounts(s, "channels."+service)
	}
	for name, channel := range c.Channels.Configured() {
		service, account := SplitChannelName(name)
		key := "channels." + service
		if account != DefaultAccount {
			key += ".accounts." + account
		}
		channel.validate(s, key, service)
	}
}

func (c Channel) validate(s *source, key, service string) {
	for given, value := range map[string]string{
		"apiUrl": c.APIURL, "botToken": c.BotToken, "appToken": c.AppToken, "token": c.Token, "account": c.Account, "password": c.Password,
	} {
		if value != "" && !slices.Contains(accessKeys[service], given) {
			s.fail(key+"."+given, "this service takes %s", cmp.Or(strings.Join(accessKeys[service], ", "), "no such key"))
		}
	}
	if c.DMPolicy == "open" && !slices.Contains(c.AllowFrom, "*") {
		s.fail(key+".dmPolicy", `open lets anyone in as a visitor: add "*" to allowFrom if you mean that`)
	}
	if service == "telegram" && slices.ContainsFunc(c.AllowFrom, func(id string) bool { return strings.Contains(id, "@") }) {
		s.fail(key+".allowFrom", "a user name can change hands: give the numeric id, which the bot tells anyone who writes to it")
	}
	if c.TextChunkLimit != 0 && c.TextChunkLimit < 100 {
		s.fail(key+".textChunkLimit", "expected 100 or more")
	}
	if c.History() > maxHistory {
		s.fail(key+".historyLimit", "expected %d or less", maxHistory)
	}
	if server, err := url.Parse(c.APIURL); c.APIURL != "" && (err != nil || server.Host == "") {
		s.fail(key+".apiUrl", "expected a URL such as http://127.0.0.1:8080")
	}
}
