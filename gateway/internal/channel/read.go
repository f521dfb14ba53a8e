package channel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime"
)

const (
	maxFiles     = 10
	fetchTimeout = 2 * time.Minute
)

// read returns the text and attachments that the agent gets for a message. A failed download is noted in the text.
func (l *link) read(ctx context.Context, m Message, input runtime.Input) (string, []runtime.Attachment) {
	body := strings.TrimSpace(m.Text)
	lines := []string{body}
	if !m.Chat.Direct && !isCommand(body) {
		lines = append(l.history.lines(m), "[In a group, from "+m.author()+".]", body)
	}
	if m.Quote != "" && !isCommand(body) {
		lines = append(lines, fmt.Sprintf("[It quotes: %q]", text.Shorten(m.Quote, 1000)))
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var attachments []runtime.Attachment
	room := l.settings.MaxBytes()
	for i, file := range m.Files {
		data, err := []byte(nil), errTooLarge
		if i < maxFiles {
			data, err = fetch(ctx, file, room)
		}
		if err != nil {
			lines = append(lines, fmt.Sprintf("[The file %q was not taken, so tell the user: %s.]", file.Name, l.errorText(err)))
			continue
		}
		room -= int64(len(data))
		attachments = append(attachments, runtime.Attachment{Name: file.Name, Data: data})
		if file.Voice {
			lines = append(lines, l.transcribe(ctx, input, File{file.Name, data}))
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n")), attachments
}

func (m Message) author() string {
	return fmt.Sprintf("%q, id %s", text.Shorten(m.SenderName, 64), m.Sender)
}

var errTooLarge = errors.New("the message's files are over the channel's mediaMaxMb, or too many")

func fetch(ctx context.Context, file IncomingFile, limit int64) ([]byte, error) {
	if file.Size > limit {
		return nil, errTooLarge
	}
	content, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data, err := io.ReadAll(io.LimitReader(content, limit+1))
	if int64(len(data)) > limit {
		return nil, errTooLarge
	}
	return data, err
}
