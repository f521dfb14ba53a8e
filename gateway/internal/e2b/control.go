package e2b

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/corf-dev/corf/gateway/internal/apikey"
	"github.com/corf-dev/corf/gateway/internal/fleet"
	"github.com/corf-dev/corf/gateway/internal/httpjson"
	"github.com/corf-dev/corf/internal/metrics"
)

const (
	maxControlBody = 1 << 20
	maxPage        = 100
)

// A call is a request to the control plane, with its key.
type call struct {
	*http.Request
	w   http.ResponseWriter
	key apikey.Key
}

func (s *Server) controlRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	mux.HandleFunc("PUT /uploads/{token}", s.receiveUpload)
	for pattern, serve := range map[string]func(call) error{
		"POST /sandboxes":                      s.create,
		"POST /v2/sandboxes":                   s.create,
		"GET /sandboxes":                       s.listRunning,
		"GET /v2/sandboxes":                    s.list,
		"GET /sandboxes/metrics":               s.latestMetrics,
		"GET /sandboxes/{id}":                  s.onSandbox(s.describe),
		"DELETE /sandboxes/{id}":               s.onSandbox(kill),
		"POST /sandboxes/{id}/connect":         s.onSandbox(s.connect),
		"POST /v2/sandboxes/{id}/connect":      s.onSandbox(s.connect),
		"POST /sandboxes/{id}/resume":          s.onSandbox(s.resume),
		"POST /sandboxes/{id}/pause":           s.onSandbox(pause),
		"POST /sandboxes/{id}/timeout":         s.onSandbox(setTimeout),
		"POST /sandboxes/{id}/refreshes":       s.onSandbox(refresh),
		"PUT /sandboxes/{id}/paused-retention": s.onSandbox(setRetention),
		"PUT /sandboxes/{id}/network":          s.onSandbox(setNetwork),
		"GET /sandboxes/{id}/metrics":          s.onSandbox(listMetrics),
		"POST /sandboxes/{id}/fork":            s.onSandbox(s.fork),
		"POST /sandboxes/{id}/snapshots":       s.onSandbox(snapshot),

		"GET /snapshots":                              s.listSnapshots,
		"GET /templates":                              s.listTemplates,
		"GET /v2/templates":                           s.listTemplates,
		"GET /v2/templates/{name}":                    s.describeTemplate,
		"GET /templates/{name}/{detail}":              s.templateDetail,
		"DELETE /templates/{name}":                    s.deleteTemplate,
		"POST /templates/tags":                        s.addTags,
		"DELETE /templates/tags":                      s.removeTags,
		"POST /v3/templates":                          s.requestBuild,
		"GET /templates/{name}/files/{hash}":          s.offerUpload,
		"POST /v2/templates/{name}/builds/{build}":    s.startBuild,
		"GET /templates/{name}/builds/{build}/status": s.buildStatus,
	} {
		mux.Handle(pattern, s.withKey(serve))
	}
	return mux
}

func (s *Server) withKey(serve func(call) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var err error
		switch key, known := s.fleet.Keys.Authenticate(r.Header.Get("X-API-Key")); {
		case !known:
			err = unauthenticated("the API key is missing or unknown: `corf keys create NAME` makes one")
		case !s.fleet.Keys.WithinRate(key):
			w.Header().Set("Retry-After", "1")
			err = fleet.Refuse(fleet.ErrLimit, "the key %s has reached its limit of %d requests a second", key.Name, key.Rate)
		default:
			err = serve(call{r, w, key})
		}
		metrics.APIRequests.Count(outcome(err))
		if err != nil {
			writeError(w, err)
		}
	}
}

func outcome(err error) string {
	switch status, _ := classify(err); {
	case err == nil:
		return "ok"
	case status == http.StatusTooManyRequests:
		return "limited"
	case status == http.StatusInternalServerError:
		return "error"
	}
	return "refused"
}

func (s *Server) onSandbox(serve func(call, *fleet.Sandbox) error) func(call) error {
	return func(c call) error {
		box, err := s.fleet.Get(c.key, c.PathValue("id"))
		if err != nil {
			return err
		}
		return serve(c, box)
	}
}

// decode reads a JSON body of at most limit bytes. An empty one leaves value as it is.
func decode(w http.ResponseWriter, r *http.Request, limit int64, value any) error {
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, limit)).Decode(value); err != nil && !errors.Is(err, io.EOF) {
		return invalid("the request's body cannot be read: %v", err)
	}
	return nil
}

func (c call) decode(value any) error { return decode(c.w, c.Request, maxControlBody, value) }

// reply answers with a JSON body.
func (c call) reply(status int, body any) error {
	httpjson.Write(c.w, status, body)
	return nil
}

// done answers without a body, unless err is set.
func (c call) done(err error) error {
	if err == nil {
		c.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// number returns a query parameter that is a whole number, or fallback if there is none.
func (c call) number(name string, fallback int64) (int64, error) {
	text := c.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil || number < 0 {
		return 0, invalid("%s=%s is not a whole number", name, text)
	}
	return number, nil
}

// values returns a query parameter that is a list. The SDKs repeat it, or separate its items with commas.
func (c call) values(name string) []string {
	return strings.FieldsFunc(strings.Join(c.URL.Query()[name], ","), func(r rune) bool { return r == ',' })
}

func (c call) pageSize() (int, error) {
	limit, err := c.number("limit", maxPage)
	return int(min(max(limit, 1), maxPage)), err
}

// replyPage answers with the page of items that the request asks for.
func replyPage[T any](c call, items []T) error {
	size, sizeErr := c.pageSize()
	first, firstErr := c.number("nextToken", 0)
	if err := errors.Join(sizeErr, firstErr); err != nil {
		return err
	}
	items = items[min(first, int64(len(items))):]
	if len(items) > size {
		items = items[:size]
		c.w.Header().Set("X-Next-Token", strconv.FormatInt(first+int64(size), 10))
	}
	return c.reply(http.StatusOK, append([]T{}, items...))
}
