package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/session"
)

// resolve parses a recipient: a person's id, or "group:ID". channel may be empty if only one is configured.
func (h *Hub) resolve(channel, written string) (route, error) {
	var names []string
	for _, status := range h.Status() {
		names = append(names, status.Name)
	}
	if channel == "" && len(names) == 1 {
		channel = names[0]
	}
	channel = strings.ToLower(channel)
	if !slices.Contains(names, channel) {
		return route{}, fmt.Errorf("no channel %q is set up and enabled: corf.yaml enables %s", channel, cmp.Or(strings.Join(names, ", "), "none"))
	}
	service, _ := config.SplitChannelName(channel)
	written = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(written), service+":"), "user:")
	id := strings.TrimPrefix(strings.TrimPrefix(written, "group:"), "channel:")
	if id == "" {
		return route{}, errors.New("name a person by their id, or a group as group:ID")
	}
	return route{channel, Chat{ID: id, Direct: id == written}}, nil
}

// Recipient checks the name of a chat on a channel, and returns it. An empty name stands for the owner's
// chat. If agent is set, the chat must be one that the agent's message tool could write to.
func (h *Hub) Recipient(channel, written, agent string) (string, error) {
	if owner, known := h.ownerOn(strings.ToLower(channel)); written == "" && known {
		written = owner.ID
	} else if _, configured := h.options.Config().Channels.Configured()[strings.ToLower(channel)]; written == "" && configured {
		return "", errors.New("the owner has no chat on " + channel + ": put your id into its allowFrom, or name a chat")
	}
	to, err := h.resolve(channel, written)
	if err == nil && agent != "" && !h.isKnown(agent, to) {
		err = errors.New("that chat is not known: only the owner can name it, with `corf cron add --to`")
	}
	return written, err
}

// Send queues a message, once for each idempotency key. Attached files come from the workspace of the session key.
func (h *Hub) Send(ctx context.Context, key session.Key, params api.SendParams) (api.Sent, error) {
	to, err := h.resolve(config.ChannelName(params.Channel, params.AccountID), params.To)
	body := cmp.Or(params.Message, params.Body)
	if err != nil {
		return api.Sent{}, err
	} else if strings.TrimSpace(body) == "" || params.IdempotencyKey == "" {
		return api.Sent{}, errors.New("give a message and an idempotencyKey")
	}
	id := "send:" + params.IdempotencyKey
	return api.Sent{RunID: params.IdempotencyKey, MessageID: digest(id), Channel: to.Channel}, h.enqueue(ctx, id, to, key, body)
}

type messageArgs struct {
	Action   string `json:"action" jsonschema:"send."`
	Channel  string `json:"channel,omitempty"`
	Target   string `json:"target,omitempty" alias:"to" jsonschema:"A person's id, or group:ID; by default this chat."`
	Message  string `json:"message,omitempty" alias:"text caption"`
	Media    string `json:"media,omitempty" alias:"path file filePath" jsonschema:"A file in the workspace."`
	ThreadID string `json:"threadId,omitempty"`
}

// Tool returns the agent's "message" tool, which sends to known chats.
func (h *Hub) Tool() runtime.OwnTool {
	const description = "Send a message or a file to a chat now. Your reply goes to this chat anyway, and a line MEDIA:path in it attaches a file."
	return runtime.NewTool("message", description, func(ctx context.Context, call runtime.ToolCall, args messageArgs) (runtime.ToolResult, error) {
		body := args.Message
		if args.Media != "" {
			body += "\nMEDIA:" + args.Media
		}
		to, err := h.destination(call.Session, args)
		switch {
		case err != nil:
		case args.Action != "send":
			err = errors.New("the only action is send")
		case strings.TrimSpace(body) == "":
			err = errors.New("give a message or media")
		default:
			err = h.enqueue(ctx, "tool:"+call.ID, to, call.Session, body)
		}
		if err != nil {
			return runtime.ToolResult{}, err
		}
		return runtime.ToolResult{Text: "It is on its way."}, nil
	}).For(principal.Messages)
}

// destination returns the chat that a call of the message tool may write to. A visitor's session is limited to its own
// chat. The owner's sessions are limited to known chats, so that they cannot send the workspace to a stranger.
func (h *Hub) destination(key session.Key, args messageArgs) (route, error) {
	found, _ := h.agents.Session(key)
	own, _ := parseRoute(found.Route)
	if args.Target == "" && own.ID != "" && (key.Visitor() || h.isKnown(key.Agent(), own)) {
		return own, nil
	}
	to, err := h.resolve(cmp.Or(args.Channel, own.Channel), args.Target)
	if err != nil {
		return to, err
	}
	to.Thread = args.ThreadID
	if key.Visitor() && !to.within(own) || !key.Visitor() && !h.isKnown(key.Agent(), to) {
		return to, errors.New("this session may not write there: only the owner's can write to another chat, and only to one that is known")
	}
	return to, nil
}

// within reports whether r is the same chat as other, and names either no thread or the same one. Other threads are
// refused, since Discord would take any chat's id as the id of a thread.
func (r route) within(other route) bool {
	r.Thread = cmp.Or(r.Thread, other.Thread)
	return r == other
}

// isKnown reports whether a chat belongs to the owner or a paired visitor, or has a session with the agent. A direct
// chat that only has a session counts while the DM policy is open.
func (h *Hub) isKnown(agent string, to route) bool {
	if h.isOwnerChat(to) || to.Direct && h.visitors.isPaired(to.Channel, to.ID) {
		return true
	} else if to.Direct && h.settings(to.Channel).DMPolicy != "open" {
		return false
	}
	sessions := h.agents.Sessions(agent)
	return slices.ContainsFunc(sessions, func(s runtime.Session) bool {
		other, _ := parseRoute(s.Route)
		return to.within(other)
	})
}
