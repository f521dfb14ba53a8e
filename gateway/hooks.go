package gateway

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/corf-dev/corf/gateway/internal/httpjson"
	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/internal/schema"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/session"
)

const maxHookBody = 256 << 10

type hookParams struct {
	Message string `json:"message"`
	Name    string `json:"name,omitempty"`
	AgentID string `json:"agentId,omitempty"`
	// SessionKey names one of the webhooks' sessions. Without it, the message gets a session of its own.
	SessionKey string `json:"sessionKey,omitempty"`
}

// serveHook starts a turn for another program, with a webhook's rights.
func (s *Server) serveHook(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxHookBody))
	if err != nil {
		http.Error(w, fmt.Sprintf("the body is over %d KiB", maxHookBody>>10), http.StatusRequestEntityTooLarge)
		return
	}
	input, err := hookInput(body, cmp.Or(r.Header.Get("Idempotency-Key"), rand.Text()))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	switch _, _, err := s.options.Runtime.Submit(input, nil); {
	case errors.Is(err, runtime.ErrInvalid):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		httpjson.Write(w, http.StatusAccepted, map[string]any{"ok": true, "runId": input.RunID, "sessionKey": input.Session})
	}
}

func hookInput(body []byte, id string) (runtime.Input, error) {
	params, err := schema.Decode[hookParams]([]byte(text.Decode(body)))
	if err != nil || strings.TrimSpace(params.Message) == "" {
		return runtime.Input{}, fmt.Errorf(`%w: send {"message": "..."}`, cmp.Or(err, errors.New("the message is empty")))
	}
	name := strings.TrimPrefix(params.SessionKey, "hook:")
	key, err := session.ParseKey("hook:"+cmp.Or(name, id), params.AgentID)
	return runtime.Input{
		RunID: "hook-" + id, Session: key, Expires: name == "", Principal: principal.Webhook(), Origin: "hook",
		Text: fmt.Sprintf("[From the webhook %q, not the user.]\n%s", text.Shorten(params.Name, 100), params.Message),
	}, err
}
