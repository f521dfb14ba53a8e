// Package imessage is the adapter for iMessage, through a BlueBubbles server.
package imessage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime/multipart"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/corf-dev/corf/gateway/internal/channel"
	"github.com/corf-dev/corf/gateway/internal/channel/markup"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/runtime/config"
)

type adapter struct {
	server, password string
	// mention matches the @name that addresses the agent in a group.
	mention *regexp.Regexp
	// state opens the state file at its first use, when any earlier adapter has stopped writing it.
	state func() (*store.Document[stateFile], error)
}

// New is a [channel.NewAdapter].
func New(settings config.Channel, dir state.Dir) (channel.Adapter, error) {
	if settings.APIURL == "" || settings.Password == "" {
		return nil, errors.New("give apiUrl and password: see `corf channels setup imessage`")
	}
	return &adapter{
		server: strings.TrimRight(settings.APIURL, "/"), password: settings.Password,
		mention: regexp.MustCompile(`(?i)@` + regexp.QuoteMeta(cmp.Or(settings.Account, "corf")) + `\b`),
		state: sync.OnceValues(func() (*store.Document[stateFile], error) {
			return store.OpenDocument[stateFile](dir.Path("imessage.json"), 1)
		}),
	}, nil
}

func (a *adapter) url(path ...string) string {
	for i := range path {
		path[i] = url.PathEscape(path[i])
	}
	return a.server + "/api/v1/" + strings.Join(path, "/") + "?password=" + url.QueryEscape(a.password)
}

func (*adapter) Dialect() markup.Dialect {
	return markup.Dialect{Limit: 4000, Measure: markup.UTF16, Render: markup.Plain}
}

// guid returns the server's name for a chat.
func (a *adapter) guid(chat channel.Chat) string {
	var known stateFile
	if file, err := a.state(); err == nil { // Run reports the error
		known = file.Get()
	}
	return known.guid(chat)
}

func (a *adapter) Send(ctx context.Context, m channel.Outgoing) error {
	fields := map[string]string{"chatGuid": a.guid(m.Chat), "tempGuid": m.Key}
	if m.File == nil {
		fields["message"] = m.Text
		return classify(channel.PostJSON(ctx, a.url("message", "text"), fields, nil))
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	fields["name"] = m.File.Name
	for name, value := range fields {
		_ = form.WriteField(name, value) // writing to a buffer cannot fail
	}
	file, _ := form.CreateFormFile("attachment", m.File.Name)
	_, _ = file.Write(m.File.Data)
	form.Close()
	return classify(channel.Post(ctx, a.url("message", "attachment"), form.FormDataContentType(), &body, nil))
}

// classify corrects the errors for which BlueBubbles sends a misleading HTTP status.
func classify(err error) error {
	switch detail := fmt.Sprint(err); {
	case strings.Contains(detail, "already queued"): // by an earlier attempt that timed out
		return nil
	case !strings.Contains(detail, "See attached message"):
		return err
	case strings.Contains(detail, `"data":null`):
		// The Messages app accepted it, but the server did not find it in the Mac's database within two minutes. It has
		// usually arrived.
		return channel.ErrUnconfirmed
	}
	return &channel.Rejected{Err: err} // the Messages app marked it as failed, and each retry would add a copy there
}

// Typing has an effect only if the server has its Private API turned on.
func (a *adapter) Typing(ctx context.Context, chat channel.Chat) {
	_ = channel.PostJSON(ctx, a.url("chat", a.guid(chat), "typing"), struct{}{}, nil)
}
