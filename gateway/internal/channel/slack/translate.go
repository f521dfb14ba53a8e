package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/corf-dev/corf/gateway/internal/channel"
)

// envelope is what the payloads of an event and of a press hold.
type envelope struct {
	Team    string `json:"team_id"`
	Event   event
	Trigger string `json:"trigger_id"`
	User    struct{ ID string }
	Actions []struct{ Value string }
}

type event struct {
	Type, Subtype, User, Channel, Text, TS string

	ChannelType string `json:"channel_type"`
	Thread      string `json:"thread_ts"`
	ThreadOwner string `json:"parent_user_id"`
	Bot         string `json:"bot_id"`
	Profile     struct {
		Name string `json:"real_name"`
	} `json:"user_profile"`
	Attachments []struct {
		Text    string
		Shared  bool `json:"is_share"`
		Unfurls bool `json:"is_msg_unfurl"`
	}
	Files []struct {
		Name, Mimetype string
		Size           int64
		URL            string `json:"url_private_download"`
	}
}

// written are the subtypes of what a person wrote.
var written = []string{"", slack.MsgSubTypeFileShare, slack.MsgSubTypeThreadBroadcast, slack.MsgSubTypeMeMessage}

func (a adapter) translate(ctx context.Context, payload []byte, me string) (message channel.Message, ok bool) {
	var e envelope
	if json.Unmarshal(payload, &e) != nil {
		return message, false
	} else if len(e.Actions) > 0 {
		return channel.Message{ID: "press-" + e.Trigger, Chat: channel.Chat{ID: e.User.ID, Direct: true}, Sender: e.User.ID, Text: e.Actions[0].Value}, true
	}
	m, mention := e.Event, "<@"+me+">"
	if m.Type != "message" && m.Type != "app_mention" || !slices.Contains(written, m.Subtype) || m.Bot != "" || m.User == me {
		return message, false
	}
	message = channel.Message{
		ID: m.TS, Team: e.Team, Sender: m.User, SenderName: m.Profile.Name,
		// In a channel, the reply starts a thread.
		Chat:      channel.Chat{ID: m.Channel, Thread: cmp.Or(m.Thread, m.TS)},
		Text:      asTyped(strings.ReplaceAll(m.Text, mention, "")),
		Mentioned: strings.Contains(m.Text, mention) || m.ThreadOwner == me,
	}
	if m.ChannelType == "im" {
		message.Chat = channel.Chat{ID: m.User, Direct: true, Thread: m.Thread}
	}
	if message.Mentioned || message.Chat.Direct {
		message.Quote = asTyped(a.quoted(ctx, m))
	}
	for _, file := range m.Files {
		message.Files = append(message.Files, channel.Incoming{Name: file.Name, Size: file.Size, Voice: strings.HasPrefix(file.Mimetype, "audio/"), Open: a.fetch(file.URL)})
	}
	return message, true
}

// quoted returns the message that one shares, or else the first of its thread.
func (a adapter) quoted(ctx context.Context, m event) string {
	for _, attached := range m.Attachments {
		if attached.Shared || attached.Unfurls {
			return attached.Text
		}
	}
	if m.Thread == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second) // Slack waits three for its acknowledgement
	defer cancel()
	thread, _, _, _ := a.client.GetConversationRepliesContext(ctx, &slack.GetConversationRepliesParameters{ChannelID: m.Channel, Timestamp: m.Thread, Limit: 1})
	if len(thread) == 0 {
		return ""
	}
	return thread[0].Text
}

var link = regexp.MustCompile(`<(\w+:[^|>]*)(?:\|([^>]*))?>`)

// asTyped undoes the links that Slack makes of all that looks like an address, such as setup.py.
func asTyped(text string) string {
	return unescaper.Replace(link.ReplaceAllStringFunc(text, func(found string) string {
		parts := link.FindStringSubmatch(found)
		address, label := parts[1], cmp.Or(parts[2], parts[1])
		if _, bare, _ := strings.Cut(address, ":"); label == address || label == strings.TrimPrefix(bare, "//") {
			return label
		}
		return label + " (" + address + ")"
	}))
}

// fetch streams a file, since some come with no size.
func (a adapter) fetch(url string) func(context.Context) (io.ReadCloser, error) {
	return func(ctx context.Context) (io.ReadCloser, error) {
		content, writer := io.Pipe()
		go func() { writer.CloseWithError(a.client.GetFileContext(ctx, url, writer)) }()
		return content, nil
	}
}
