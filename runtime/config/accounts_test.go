package config

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/testenv"
)

func TestWhichAccountsAreConfigured(t *testing.T) {
	for channels, want := range map[string]string{
		"telegram: {}": "telegram",
		"telegram: {botToken: a, accounts: {work: {botToken: b}}}":                   "telegram telegram/work",
		"telegram: {allowFrom: [1], accounts: {work: {botToken: b}}}":                "telegram/work",
		"telegram: {accounts: {default: {botToken: a}, work: {enabled: false}}}":     "telegram",
		"telegram: {enabled: false, accounts: {work: {botToken: b, enabled: true}}}": "",
		"whatsapp: {accounts: {work: {}}}":                                           "whatsapp whatsapp/work",
		"whatsapp: {accounts: {work: {}, default: {enabled: false}}}":                "whatsapp/work",
	} {
		settings, err := parse(state.Dir(t.TempDir()), []byte("channels: {"+channels+"}"))
		testenv.Must(t, err)
		testenv.Equal(t, strings.Join(slices.Sorted(maps.Keys(settings.Channels.Configured())), " "), want)
	}
}

func TestAnAccountInheritsAllButCredentials(t *testing.T) {
	settings, err := parse(state.Dir(t.TempDir()), []byte(`channels: {slack: {botToken: a, appToken: b, allowFrom: [U1], groupAllowFrom: [U2],
  dmPolicy: allowlist, historyLimit: 5, accounts: {work: {botToken: " second-token\n", groupAllowFrom: [], historyLimit: 0}}}}`))
	testenv.Must(t, err)
	work := settings.Channels.Configured()["slack/work"]
	testenv.Equal(t, strings.Join([]string{work.BotToken, work.AppToken, work.AllowFrom[0], work.DMPolicy}, ","), "second-token,,U1,allowlist")
	testenv.Equal(t, len(work.GroupAllowFrom)+work.History(), 0)
	testenv.Equal(t, slices.Contains(settings.Secrets(), "second-token"), true)
}

func TestMistakesInAccountsAndMentionsAreNamed(t *testing.T) {
	for yaml, want := range map[string]string{
		"channels: {telegram: {accounts: {../Work: {}}}}":              "lower-case letters",
		"channels: {telegram: {accounts: {a: {accounts: {b: {}}}}}}":   "under channels.telegram.accounts",
		"channels: {telegram: {accounts: {a: {password: x}}}}":         "accounts.a.password: this service takes",
		"channels: {telegram: {historyLimit: 201}}":                    "200 or less",
		"bindings: [{agentId: main, match: {channel: telegram/work}}]": "accountId: work",
		`agents: {main: {mentionPatterns: ['(crab']}}`:                 "missing closing )",
		`agents: {main: {mentionPatterns: ["\bcrab\b"]}}`:              "single quotes",
		`agents: {main: {mentionPatterns: ['crab|']}}`:                 "empty message",
	} {
		_, err := parse(state.Dir(t.TempDir()), []byte(yaml))
		testenv.Fails(t, err, want)
	}
}
