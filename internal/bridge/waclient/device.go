// Package waclient translates between WhatsApp's events and the gateway. Only corf-whatsapp may import it.
package waclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/corf-dev/corf/internal/bridge"
)

// Client is what a Device uses of a [whatsmeow.Client].
type Client interface {
	SendMessage(context.Context, types.JID, *waE2E.Message, ...whatsmeow.SendRequestExtra) (whatsmeow.SendResponse, error)
	SendChatPresence(context.Context, types.JID, types.ChatPresence, types.ChatPresenceMedia) error
	Upload(context.Context, []byte, whatsmeow.MediaType) (whatsmeow.UploadResponse, error)
	DownloadToFile(context.Context, whatsmeow.DownloadableMessage, whatsmeow.File) error
}

// Device is one linked device.
type Device struct {
	client  Client
	account *store.Device
	gateway *bridge.Conn
	files   sync.Map // of a message's id, to its file

	ctx  context.Context
	stop context.CancelCauseFunc
}

// New returns a device that has yet to Serve.
func New(client Client, account *store.Device, gateway *bridge.Conn) *Device {
	d := &Device{client: client, account: account, gateway: gateway}
	d.ctx, d.stop = context.WithCancelCause(context.Background())
	return d
}

// Serve answers the gateway until that, or WhatsApp, is gone.
func (d *Device) Serve() error {
	go func() { d.stop(d.gateway.Serve(d.answer)) }()
	<-d.ctx.Done()
	if err := context.Cause(d.ctx); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// Handle takes one of the library's events, and reports whether it may be confirmed.
func (d *Device) Handle(event any) bool {
	switch event := event.(type) {
	case *events.Connected:
		_ = d.gateway.Tell(bridge.Frame{Type: bridge.Connected})
	case *events.Disconnected:
		d.stop(errors.New("the connection was lost"))
	case *events.KeepAliveTimeout: // the library handles this only if it reconnects by itself
		if time.Since(event.LastSuccess) > whatsmeow.KeepAliveMaxFailTime {
			d.stop(errors.New("the connection has gone silent"))
		}
	case *events.TemporaryBan:
		_ = d.gateway.Tell(bridge.Frame{Type: bridge.Banned, Wait: event.Expire})
		d.stop(errors.New(event.String()))
	case *events.ClientOutdated:
		d.stop(errOutdated)
	case events.PermanentDisconnect:
		d.stop(errors.New(event.PermanentDisconnectDescription()))
	case *events.Message:
		if event.Info.IsFromMe || event.Info.Chat.Server == types.BroadcastServer || event.Info.Chat.Server == types.NewsletterServer {
			return true
		}
		defer d.files.Delete(event.Info.ID)
		answer, err := d.gateway.Ask(d.ctx, d.translate(event))
		if answer.Error != "" {
			d.stop(errors.New(answer.Error)) // WhatsApp sends it again only to a new connection
		}
		return err == nil && answer.Error == ""
	}
	return true
}

func (d *Device) translate(event *events.Message) bridge.Frame {
	info, m := event.Info, event.Message
	f := bridge.Frame{Type: bridge.Message, ID: info.ID, Chat: info.Chat.String(), Sender: info.Sender.ToNonAD().String(), SenderName: info.PushName}
	if info.Sender.Server == types.HiddenUserServer && info.SenderAlt.IsEmpty() {
		info.SenderAlt, _ = d.account.GetAltJID(d.ctx, info.Sender) // the number comes only with some messages
	}
	for _, address := range []types.JID{info.Sender, info.SenderAlt} {
		if address.Server == types.DefaultUserServer {
			f.Sender = "+" + address.User
		}
	}
	if !info.IsGroup {
		f.Chat, f.Direct = f.Sender, true
	}
	image, document, audio, video := m.GetImageMessage(), m.GetDocumentMessage(), m.GetAudioMessage(), m.GetVideoMessage()
	offer := func(name string, file media) {
		f.FileName, f.Size = name, int64(file.GetFileLength())
		d.files.Store(info.ID, file)
	}
	switch {
	case image != nil:
		offer("photo.jpg", image)
	case document != nil:
		offer(cmp.Or(document.GetFileName(), "file"), document)
	case audio.GetPTT():
		offer("voice.ogg", audio)
	case audio != nil:
		offer("audio", audio)
	case video != nil:
		offer("video.mp4", video)
	}
	contextInfo := cmp.Or(
		m.GetExtendedTextMessage().GetContextInfo(), image.GetContextInfo(), document.GetContextInfo(), audio.GetContextInfo(), video.GetContextInfo(),
		m.GetStickerMessage().GetContextInfo(), m.GetLocationMessage().GetContextInfo(),
	)
	f.Text, f.Quote, f.Voice = textOf(m), textOf(contextInfo.GetQuotedMessage()), audio.GetPTT()
	if place := m.GetLocationMessage(); place != nil {
		f.Location = []float64{place.GetDegreesLatitude(), place.GetDegreesLongitude()}
	}
	f.Sticker = m.GetStickerMessage() != nil
	for _, me := range []types.JID{d.account.GetJID().ToNonAD(), d.account.GetLID().ToNonAD()} {
		if !me.IsEmpty() && (slices.Contains(contextInfo.GetMentionedJID(), me.String()) || contextInfo.GetParticipant() == me.String()) {
			f.Mentioned, f.Text = true, strings.ReplaceAll(f.Text, "@"+me.User, "")
		}
	}
	return f
}

func textOf(m *waE2E.Message) string {
	return cmp.Or(m.GetConversation(), m.GetExtendedTextMessage().GetText(), m.GetImageMessage().GetCaption(), m.GetDocumentMessage().GetCaption(), m.GetVideoMessage().GetCaption())
}

func (d *Device) answer(f bridge.Frame) (answer bridge.Frame, err error) {
	if file, offered := d.files.Load(f.ID); f.Type == bridge.Fetch && offered {
		answer.Data, err = d.download(file.(media), f.Size)
		return answer, err
	}
	if !strings.Contains(f.Chat, "@") {
		f.Chat = strings.NewReplacer("+", "", " ", "", "-", "").Replace(f.Chat) + "@" + types.DefaultUserServer
	}
	to, err := types.ParseJID(f.Chat)
	if err != nil || to.User == "" {
		return bridge.Frame{Final: true}, fmt.Errorf("%q is no chat", f.Chat)
	} else if f.Type == bridge.Typing {
		return answer, d.client.SendChatPresence(d.ctx, to, types.ChatPresenceComposing, types.ChatPresenceMediaText)
	}
	message := &waE2E.Message{Conversation: &f.Text}
	if f.FileName != "" {
		message, err = d.upload(f)
	}
	if err == nil {
		// With the same id at each attempt, phones show it once.
		_, err = d.client.SendMessage(d.ctx, to, message, whatsmeow.SendRequestExtra{ID: "3EB0" + strings.ToUpper(f.ID)})
	}
	answer.Final = err != nil && isFinal(err)
	return answer, err
}

// refusal matches the permanent errors for which the library has no value to compare with: a number that has no account, and the server's codes that blame the message.
var refusal = regexp.MustCompile(`^no LID found|^` + whatsmeow.ErrServerReturnedError.Error() + ` 4\d\d$`)

func isFinal(err error) bool {
	final := []error{whatsmeow.ErrUnknownServer, whatsmeow.ErrRecipientADJID, whatsmeow.ErrNotInGroup, whatsmeow.ErrGroupNotFound}
	return slices.ContainsFunc(final, func(known error) bool { return errors.Is(err, known) }) ||
		refusal.MatchString(err.Error()) && !strings.HasSuffix(err.Error(), " 429")
}
