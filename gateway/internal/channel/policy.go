package channel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corf-dev/corf/runtime/config"
)

// accepts applies the channel's DM and group policies to a message. It sends an unknown sender a pairing code.
func (l *link) accepts(m Message, from route) (bool, error) {
	s, owner := l.settings, isListed(l.name, l.settings.AllowFrom, m.Sender)
	if !m.Chat.Direct {
		_, listed := l.group(m.Chat)
		welcome := owner || isListed(l.name, s.GroupAllowFrom, m.Sender) || slices.Contains(s.GroupAllowFrom, "*") || listed && len(s.GroupAllowFrom) == 0
		return s.GroupPolicy == "open" || s.GroupPolicy == "allowlist" && welcome && (listed || len(s.Groups) == 0), nil
	}
	switch {
	case s.DMPolicy == "disabled" || s.DMPolicy == "allowlist":
		return owner && s.DMPolicy == "allowlist", nil
	case owner || s.DMPolicy == "open" || l.hub.visitors.isPaired(l.name, m.Sender):
		return true, nil
	}
	code, err := l.hub.visitors.pairingCode(l.name, m.Sender, m.SenderName, s.AllowFrom)
	if code == "" || err != nil {
		return false, err
	}
	return false, l.hub.outbox.add(outboxMessage{ID: "pairing:" + code, Route: from, Text: fmt.Sprintf(
		"I do not know you yet. Your id is `%s`, and your pairing code is `%s`. Within the hour, my owner can let you in with `corf pairing approve %s %[2]s`.", m.Sender, code, l.name)})
}

// group returns the rules for a group, and whether the config lists it.
func (l *link) group(chat Chat) (group config.Group, listed bool) {
	group, listed = l.settings.Groups[chat.ID]
	if !listed {
		group, listed = l.settings.Groups["*"]
	}
	return group, listed
}

func (h *Hub) isOwnerChat(to route) bool {
	return to.Direct && isListed(to.Channel, h.settings(to.Channel).AllowFrom, to.ID)
}

// isListed reports whether ids names sender. The wildcard "*" names nobody.
func isListed(channel string, ids []string, sender string) bool {
	sender = comparableID(channel, sender)
	return sender != "" && sender != "*" && slices.ContainsFunc(ids, func(id string) bool { return comparableID(channel, id) == sender })
}

var phonePunctuation = strings.NewReplacer(" ", "", "-", "", "(", "", ")", "", "+", "")

// comparableID is like cleanID, but also lowers the case.
func comparableID(channel, id string) string { return cleanID(channel, strings.ToLower(id)) }

// cleanID strips what people add when they write an id: a "service:" prefix, and the punctuation of a phone number.
func cleanID(channel, id string) string {
	service, _ := config.SplitChannelName(channel)
	id = strings.TrimPrefix(strings.TrimSpace(id), service+":")
	if digits := phonePunctuation.Replace(id); strings.Trim(digits, "0123456789") == "" {
		return digits
	}
	return id
}
