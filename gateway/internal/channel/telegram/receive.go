package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/corf-dev/corf/gateway/internal/channel"
)

const pollSeconds = 30

// Run polls for updates. Asking for later ones acknowledges an update, so it does that only once the update is stored.
func (a *adapter) Run(ctx context.Context, inbox channel.Inbox) error {
	me, err := a.bot.GetMe(ctx)
	if err != nil {
		return classify(err)
	}
	inbox.Connected()
	mention := regexp.MustCompile(`(?i)@` + regexp.QuoteMeta(me.Username) + `\b`)
	for offset := int64(0); ; {
		updates, err := a.poll(ctx, offset)
		if err != nil {
			return err
		}
		offset = 0 // after a week without updates, Telegram picks the next id at random
		for _, raw := range updates {
			// An update that the library cannot decode is skipped, so that it does not block later ones.
			var numbered struct {
				ID int64 `json:"update_id"`
			}
			var update models.Update
			if json.Unmarshal(raw, &numbered) == nil && json.Unmarshal(raw, &update) == nil {
				if err := a.deliver(ctx, inbox, update, me, mention); err != nil {
					return err
				}
			}
			offset = max(offset, numbered.ID+1)
		}
	}
}

// poll calls getUpdates directly, since the library's own loop acknowledges an update before it is handled.
func (a *adapter) poll(ctx context.Context, offset int64) ([]json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, (pollSeconds+15)*time.Second)
	defer cancel()
	params := fmt.Sprintf(`{"offset": %d, "timeout": %d, "allowed_updates": ["message", "callback_query"]}`, offset, pollSeconds)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url+"getUpdates", strings.NewReader(params))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		OK          bool
		Description string
		Result      []json.RawMessage
		Parameters  struct {
			RetryAfter int `json:"retry_after"`
		}
	}
	switch err := json.NewDecoder(response.Body).Decode(&answer); {
	case answer.Parameters.RetryAfter > 0:
		return nil, &channel.Throttled{Wait: time.Duration(answer.Parameters.RetryAfter) * time.Second}
	case err != nil || !answer.OK:
		return nil, fmt.Errorf("getUpdates: %s %s", response.Status, answer.Description)
	}
	return answer.Result, nil
}

func (a *adapter) deliver(ctx context.Context, inbox channel.Inbox, update models.Update, me *models.User, mention *regexp.Regexp) error {
	if press := update.CallbackQuery; press != nil {
		// Buttons are only sent to direct chats.
		sender := strconv.FormatInt(press.From.ID, 10)
		err := inbox.Deliver(ctx, channel.Message{ID: "press-" + press.ID, Chat: channel.Chat{ID: sender, Direct: true}, Sender: sender, Text: press.Data})
		_, _ = a.bot.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{CallbackQueryID: press.ID})
		return err
	}
	m := update.Message
	if m == nil || m.From == nil || m.From.IsBot {
		return nil
	}
	text := cmp.Or(m.Text, m.Caption)
	message := channel.Message{
		ID:     fmt.Sprint(me.ID, "-", m.ID), // message ids start from 1 for each bot
		Chat:   channel.Chat{ID: strconv.FormatInt(m.Chat.ID, 10), Direct: m.Chat.Type == models.ChatTypePrivate},
		Sender: strconv.FormatInt(m.From.ID, 10), SenderName: strings.TrimSpace(m.From.FirstName + " " + m.From.LastName),
		Text: mention.ReplaceAllString(text, ""), Mentioned: mention.MatchString(text), Files: a.files(m),
	}
	if m.Sticker != nil {
		message.Text = channel.Sticker(m.Sticker.Emoji)
	} else if m.Location != nil {
		message.Text = channel.Location(m.Location.Latitude, m.Location.Longitude)
	}
	if m.IsTopicMessage {
		message.Chat.Thread = strconv.Itoa(m.MessageThreadID)
	}
	// In a forum, Telegram marks a plain message as a reply to the first message of its topic.
	if quoted := m.ReplyToMessage; quoted != nil && quoted.ForumTopicCreated == nil {
		message.Quote = cmp.Or(quoted.Text, quoted.Caption)
		message.Mentioned = message.Mentioned || quoted.From != nil && quoted.From.ID == me.ID
	}
	if m.Quote != nil { // the part that the sender picked
		message.Quote = m.Quote.Text
	}
	return inbox.Deliver(ctx, message)
}

func (a *adapter) files(m *models.Message) (files []channel.IncomingFile) {
	add := func(id, name string, size int64, voice bool) {
		files = append(files, channel.IncomingFile{Name: name, Size: size, Voice: voice, Open: func(ctx context.Context) (io.ReadCloser, error) {
			file, err := a.bot.GetFile(ctx, &bot.GetFileParams{FileID: id})
			if err != nil {
				return nil, err
			}
			return channel.Get(ctx, a.bot.FileDownloadLink(file), nil)
		}})
	}
	switch {
	case len(m.Photo) > 0:
		largest := m.Photo[len(m.Photo)-1]
		add(largest.FileID, "photo.jpg", int64(largest.FileSize), false)
	case m.Document != nil:
		add(m.Document.FileID, cmp.Or(m.Document.FileName, "file"), m.Document.FileSize, false)
	case m.Voice != nil:
		add(m.Voice.FileID, "voice.ogg", m.Voice.FileSize, true)
	case m.Audio != nil:
		add(m.Audio.FileID, cmp.Or(m.Audio.FileName, "audio.mp3"), m.Audio.FileSize, false)
	case m.Video != nil:
		add(m.Video.FileID, cmp.Or(m.Video.FileName, "video.mp4"), m.Video.FileSize, false)
	case m.VideoNote != nil:
		add(m.VideoNote.FileID, "video.mp4", int64(m.VideoNote.FileSize), true)
	}
	return files
}
