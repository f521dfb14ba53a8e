package imessage

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"time"

	"github.com/corf-dev/corf/gateway/internal/channel"
	"github.com/corf-dev/corf/internal/backoff"
	"github.com/corf-dev/corf/internal/store"
)

const (
	pollInterval = time.Second
	pageSize     = 100
	// overlap is how much later than its date a message may reach the Mac's database.
	overlap = 2 * time.Minute
)

type message struct {
	GUID, Text            string
	DateCreated           int64
	IsFromMe              bool
	IsAudioMessage        bool
	AssociatedMessageGUID string // set on a reaction: the message reacted to
	ThreadOriginatorGUID  string // set on a reply: the message replied to
	Handle                struct{ Address, Service string }
	Chats                 []struct{ GUID string }
	Attachments           []struct {
		GUID, TransferName string
		TotalBytes         int64
	}
}

// sender returns the id of a message's sender. The number of an SMS can be forged, so it gets the prefix "sms:" and
// never matches the owner's id.
func (m message) sender() string {
	guid := m.Chats[0].GUID
	if m.Handle.Service != "iMessage" || !strings.HasPrefix(guid, "iMessage;") && !strings.HasPrefix(guid, anyService) {
		return "sms:" + m.Handle.Address
	}
	return m.Handle.Address
}

// Run polls, since the server's webhooks are not sent again if the gateway is down.
func (a *adapter) Run(ctx context.Context, inbox channel.Inbox) error {
	stored, err := a.state()
	if err != nil {
		return err
	}
	at := stored.Get()
	if at.Since == 0 {
		at.Since = time.Now().UnixMilli()
	}
	if err := stored.Set(at); err != nil {
		return err
	}
	seen := map[string]int64{}
	for {
		if err := a.poll(ctx, inbox, stored, &at, seen); err != nil {
			return err
		}
		if err := stored.Set(at); err != nil {
			return err
		}
		if err := backoff.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

func (a *adapter) poll(ctx context.Context, inbox channel.Inbox, stored *store.Document[stateFile], at *stateFile, seen map[string]int64) error {
	after := max(at.Since, at.Last-overlap.Milliseconds())
	maps.DeleteFunc(seen, func(_ string, date int64) bool { return date < after })
	for offset := 0; ; offset += pageSize {
		var page struct{ Data []message }
		query := map[string]any{"after": after, "sort": "ASC", "offset": offset, "limit": pageSize, "with": []string{"chat", "handle", "attachment"}}
		if err := channel.PostJSON(ctx, a.url("message", "query"), query, &page); err != nil {
			return err
		}
		inbox.Connected()
		for _, m := range page.Data {
			at.learn(m)
			if seen[m.GUID] == 0 && !m.IsFromMe && m.AssociatedMessageGUID == "" && len(m.Chats) > 0 {
				// Save the chat's GUID first: the reply may be sent before this poll has ended, or after a restart.
				if err := stored.Set(*at); err != nil {
					return err
				}
				if err := inbox.Deliver(ctx, a.translate(ctx, m)); err != nil {
					return err
				}
			}
			seen[m.GUID], at.Last = m.DateCreated, max(at.Last, m.DateCreated)
		}
		if len(page.Data) < pageSize {
			return nil
		}
	}
}

func (a *adapter) translate(ctx context.Context, m message) channel.Message {
	guid, sender := m.Chats[0].GUID, m.sender()
	translated := channel.Message{
		ID: m.GUID, Chat: channel.Chat{ID: guid}, Sender: sender, SenderName: sender,
		Text: a.mention.ReplaceAllString(strings.ReplaceAll(m.Text, "\uFFFC", ""), ""), Mentioned: a.mention.MatchString(m.Text),
	}
	if isDirect(guid) {
		translated.Chat = channel.Chat{ID: sender, Direct: true}
	}
	if m.ThreadOriginatorGUID != "" {
		quoted := a.find(ctx, m.ThreadOriginatorGUID)
		translated.Quote, translated.Mentioned = quoted.Text, translated.Mentioned || quoted.IsFromMe
	}
	for _, file := range m.Attachments {
		translated.Files = append(translated.Files, channel.IncomingFile{
			Name: file.TransferName, Size: file.TotalBytes, Voice: m.IsAudioMessage, Open: channel.Fetch(a.url("attachment", file.GUID, "download")),
		})
	}
	return translated
}

// find fetches a message by its GUID. It returns an empty message on any error.
func (a *adapter) find(ctx context.Context, guid string) message {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var found struct{ Data message }
	if answer, err := channel.Get(ctx, a.url("message", guid), nil); err == nil {
		defer answer.Close()
		_ = json.NewDecoder(answer).Decode(&found)
	}
	return found.Data
}
