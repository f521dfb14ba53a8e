package channel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/session"
)

// A route is the chat to which a session's replies go. The runtime stores it as an opaque string.
type route struct {
	Channel string `json:"channel"`
	Chat
}

func (r route) String() string {
	encoded, _ := json.Marshal(r)
	return string(encoded)
}

func parseRoute(encoded string) (r route, ok bool) {
	ok = encoded != "" && json.Unmarshal([]byte(encoded), &r) == nil
	return r, ok
}

// Deliver implements [Inbox].
func (l *link) Deliver(ctx context.Context, m Message) error {
	from, agents := route{l.name, m.Chat}, l.hub.agents
	runID := fmt.Sprintf("%s:%s:%s", l.name, m.Chat.ID, m.ID)
	if strings.TrimSpace(m.Text+m.Quote) == "" && len(m.Files) == 0 {
		if !m.Mentioned {
			return nil // such as a reaction, or a change to a group
		}
		m.Text = "[Only a mention of you.]"
	}
	if accepted, err := l.accepts(m, from); !accepted || agents.Find(runID) != nil {
		return err
	}
	settings := l.hub.options.Config()
	agent := settings.Route(l.originOf(m))
	if !m.Chat.Direct {
		m = withMention(m, settings.Agents[agent])
		if group, _ := l.group(m.Chat); !m.Mentioned && *cmp.Or(group.RequireMention, new(true)) {
			l.history.add(m, l.settings.History())
			return nil
		}
	}
	input := runtime.Input{RunID: runID, Route: from.String(), Principal: visitorPrincipal(l.name, m.Sender)}
	if isListed(l.name, l.settings.AllowFrom, m.Sender) {
		input.Principal = principal.Owner(l.name + " " + m.Sender)
	}
	err := l.submit(ctx, m, agent, input)
	// A refused message is acknowledged, or the service would resend it and block those behind it.
	if errors.Is(err, runtime.ErrFull) {
		return l.hub.outbox.add(outboxMessage{ID: "full:" + runID, Route: from, Text: err.Error()})
	} else if errors.Is(err, runtime.ErrInvalid) {
		return nil
	}
	return err
}

// submit completes input with the session and the content of a message, and hands it to the agent.
func (l *link) submit(ctx context.Context, m Message, agent string, input runtime.Input) (err error) {
	input.Session, err = session.ParseKey(l.sessionName(m.Chat, input.Principal.Outsider()), agent)
	if err != nil {
		return fmt.Errorf("%w: %w", runtime.ErrInvalid, err)
	}
	input.Text, input.Attachments = l.read(ctx, m, input)
	if ctx.Err() != nil {
		return ctx.Err() // a cancelled download would leave the message without its files
	}
	_, _, err = l.hub.agents.Submit(input, nil)
	if err != nil || isCommand(m.Text) {
		return err
	}
	l.history.clear(m)
	return l.hub.remind(input, route{l.name, m.Chat})
}

// withMention marks a message that matches the agent's mention patterns. A match before a command is removed.
func withMention(m Message, agent config.Agent) Message {
	if match := agent.FindMention(m.Text); match != nil {
		m.Mentioned = true
		if before, after := m.Text[:match[0]], strings.TrimLeft(m.Text[match[1]:], ",:"); strings.Trim(before, " @") == "" && isCommand(after) {
			m.Text = after
		}
	}
	return m
}

func isCommand(body string) bool { return strings.HasPrefix(strings.TrimSpace(body), "/") }

// originOf describes a message for the bindings, which choose its agent.
func (l *link) originOf(m Message) config.Origin {
	origin := config.Origin{GuildID: m.Guild, TeamID: m.Team}
	origin.Channel, origin.AccountID = config.SplitChannelName(l.name)
	origin.Peer.Kind, origin.Peer.ID = "group", m.Chat.ID
	if m.Chat.Direct {
		origin.Peer.Kind = "direct"
	}
	return origin
}

// sessionName returns the name of a chat's session. The owner's direct chats share the main one, and any other chat has
// its own.
func (l *link) sessionName(chat Chat, visitor bool) string {
	switch {
	case chat.Direct && visitor:
		return l.name + ":direct:" + chat.ID
	case chat.Direct:
		return session.Main
	case chat.Thread != "":
		return l.name + ":group:" + chat.ID + ":thread:" + chat.Thread
	}
	return l.name + ":group:" + chat.ID
}
