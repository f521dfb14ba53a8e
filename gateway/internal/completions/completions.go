// Package completions lets chat front ends talk to Corf's agents, through OpenAI's API for chat completions.
package completions

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/corf-dev/corf/gateway/internal/httpjson"
	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/approval"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/session"
)

const (
	maxBody     = 32 << 20
	stopTimeout = 20 * time.Second
)

// Server answers under /v1. It is safe for concurrent use.
type Server struct {
	config        func() *config.Config
	agents        *runtime.Runtime
	started       time.Time
	conversations conversations
	// replies holds a *reply for each request that is under way, by the id of its run.
	replies sync.Map
}

// New returns a server for the agents of a runtime. Pass it the runtime's events with [Server.Observe].
func New(config func() *config.Config, agents *runtime.Runtime) *Server {
	return &Server{config: config, agents: agents, started: time.Now()}
}

// Handler serves the API to the requests that isOwner accepts.
func (s *Server) Handler(isOwner func(*http.Request) bool) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", s.listModels)
	mux.HandleFunc("GET /v1/models/{id...}", s.describeModel)
	mux.HandleFunc("POST /v1/chat/completions", s.complete)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		(&failure{http.StatusNotFound, "unknown_url", "Corf serves GET /v1/models and POST /v1/chat/completions"}).write(w)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isOwner(r) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			(&failure{http.StatusUnauthorized, "invalid_api_key", "give the gateway's token as the API key"}).write(w)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

type object = map[string]any

func (s *Server) model(id string) object {
	return object{"id": id, "object": "model", "created": s.started.Unix(), "owned_by": "corf"}
}

func (s *Server) listModels(w http.ResponseWriter, _ *http.Request) {
	var models []object
	for _, id := range s.config().AgentIDs() {
		models = append(models, s.model("corf/"+id))
	}
	httpjson.Write(w, http.StatusOK, object{"object": "list", "data": models})
}

func (s *Server) describeModel(w http.ResponseWriter, r *http.Request) {
	if _, failed := s.agentOf(r.PathValue("id")); failed != nil {
		failed.write(w)
		return
	}
	httpjson.Write(w, http.StatusOK, s.model(r.PathValue("id")))
}

// agentOf returns the agent that a model's name stands for. OpenClaw's spellings work too.
func (s *Server) agentOf(model string) (string, *failure) {
	product, agent, _ := strings.Cut(strings.Replace(model, ":", "/", 1), "/")
	agents := s.config().Agents
	if _, exists := agents[agent]; !exists && (agent == "" || agent == "default") {
		agent = session.Main
	}
	if _, exists := agents[agent]; !exists || product != "corf" && product != "openclaw" {
		message := fmt.Sprintf("there is no model %.100q: use corf/%s", model, strings.Join(s.config().AgentIDs(), " or corf/"))
		return "", &failure{http.StatusNotFound, "model_not_found", message}
	}
	return agent, nil
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	request, failed := readRequest(w, r)
	if failed != nil {
		failed.write(w)
		return
	}
	input, failed := s.inputFor(request, r.Header)
	if failed != nil {
		failed.write(w)
		return
	}
	reply := newReply(input, request)
	s.replies.Store(input.RunID, reply)
	defer s.replies.Delete(input.RunID)
	run, _, err := s.agents.Submit(input, nil)
	if err != nil {
		refusal(err).write(w)
		return
	}
	w.Header().Set("X-Corf-Session", string(input.Session))
	answer := reply.whole
	if request.Stream {
		answer = reply.stream
	}
	answer(r.Context(), w, run, func(said string) { s.conversations.remember(request, said, input.Session) })
	if _, ended := run.Outcome(); !ended { // the client has gone, which is how a front end says stop
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), stopTimeout)
		defer cancel()
		s.agents.Stop(ctx, input.Session, input.RunID)
	}
}

// inputFor picks the session for a request, and returns what that session has not seen of it.
func (s *Server) inputFor(request request, header http.Header) (runtime.Input, *failure) {
	agent, failed := s.agentOf(request.Model)
	if failed != nil {
		return runtime.Input{}, failed
	}
	input := runtime.Input{RunID: "chatcmpl-" + strings.ToLower(rand.Text()), Principal: principal.Owner("chat front end")}
	known, continues := s.conversations.take(request)
	if _, exists := s.agents.Session(known.session); !exists {
		known, continues = conversation{}, false
	}
	name := cmp.Or(header.Get("X-Corf-Session"), header.Get("X-OpenClaw-Session-Key"))
	switch {
	case name != "":
	case continues:
		name, input.Expires = string(known.session), true
	case request.User != "" && len(request.history()) == 0:
		name = fmt.Sprintf("openai:user-%.8x", sha256.Sum256([]byte(request.User)))
	default:
		name, input.Expires = "openai:"+strings.ToLower(rand.Text()[:12]), true
	}
	var err error
	input.Session, err = session.ParseKey(name, agent)
	if err != nil {
		return input, invalid("%v", err)
	}
	_, exists := s.agents.Session(input.Session)
	input.Text, input.Attachments, failed = request.unseen(known.instructions, !exists)
	return input, failed
}

// Observe passes an event of a run to the request that waits for it, if one does. It does not block.
func (s *Server) Observe(event runtime.Event) {
	if found, waits := s.replies.Load(event.RunID); waits {
		found.(*reply).observe(event)
	}
}

// Asked tells the front ends of a session that its turn waits for the owner. It does not block.
func (s *Server) Asked(question approval.Request) {
	for _, found := range s.replies.Range {
		if reply := found.(*reply); reply.session == question.Session {
			reply.notify("Waiting for your approval " + question.ID + ": see `corf approvals`, or the console.")
		}
	}
}

// A failure is an error in OpenAI's form.
type failure struct {
	status        int
	code, message string
}

func invalid(format string, args ...any) *failure {
	return &failure{http.StatusBadRequest, "invalid_request", fmt.Sprintf(format, args...)}
}

// refusal explains why the runtime did not take a message.
func refusal(err error) *failure {
	switch {
	case errors.Is(err, runtime.ErrInvalid):
		return invalid("%v", err)
	case errors.Is(err, runtime.ErrFull):
		return &failure{http.StatusTooManyRequests, "rate_limit_exceeded", err.Error()}
	}
	return &failure{http.StatusServiceUnavailable, "unavailable", err.Error()}
}

func (f *failure) body() object {
	kind := "invalid_request_error"
	if f.status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return object{"error": object{"message": f.message, "type": kind, "code": f.code, "param": nil}}
}

func (f *failure) write(w http.ResponseWriter) {
	// OpenAI's SDKs would send the request again, and its turn may have run commands.
	w.Header().Set("X-Should-Retry", "false")
	httpjson.Write(w, f.status, f.body())
}
