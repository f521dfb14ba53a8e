package e2b

import (
	"errors"
	"net/http"

	"github.com/corf-dev/corf/gateway/internal/fleet"
	"github.com/corf-dev/corf/gateway/internal/httpjson"
	"github.com/corf-dev/corf/gateway/internal/interpreter"
)

func (s *Server) interpreterRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /health", handle(health))
	mux.Handle("POST /execute", handle(s.execute))
	mux.Handle("POST /contexts", handle(s.createContext))
	mux.Handle("GET /contexts", handle(func(w http.ResponseWriter, r *http.Request, box *fleet.Sandbox) error {
		contexts, err := interpreter.List(r.Context(), box)
		if err == nil {
			httpjson.Write(w, http.StatusOK, contexts)
		}
		return err
	}))
	mux.Handle("DELETE /contexts/{id}", handle(func(_ http.ResponseWriter, r *http.Request, box *fleet.Sandbox) error {
		return s.interpreter.Remove(r.Context(), box, r.PathValue("id"))
	}))
	mux.Handle("POST /contexts/{id}/restart", handle(func(_ http.ResponseWriter, r *http.Request, box *fleet.Sandbox) error {
		return s.interpreter.Restart(r.Context(), box, r.PathValue("id"))
	}))
	return mux
}

func (s *Server) createContext(w http.ResponseWriter, r *http.Request, box *fleet.Sandbox) error {
	var body interpreter.Context
	if err := decode(w, r, maxControlBody, &body); err != nil {
		return err
	}
	created, err := s.interpreter.Create(r.Context(), box, body.Language, body.Cwd)
	if err == nil {
		httpjson.Write(w, http.StatusOK, created)
	}
	return err
}

// execute answers with a line of JSON for each thing that the code puts out.
func (s *Server) execute(w http.ResponseWriter, r *http.Request, box *fleet.Sandbox) error {
	var body struct {
		Code      string            `json:"code"`
		ContextID string            `json:"context_id"`
		Language  string            `json:"language"`
		EnvVars   map[string]string `json:"env_vars"`
	}
	if err := decode(w, r, maxMessage, &body); err != nil {
		return err
	}
	begun := false
	cell := interpreter.Cell{Code: body.Code, Context: body.ContextID, Language: body.Language, Env: body.EnvVars}
	err := s.interpreter.Run(r.Context(), box, cell, func(line []byte) error {
		if !begun {
			w.Header().Set("Content-Type", "application/x-ndjson")
		}
		begun = true
		_, err := w.Write(line)
		return errors.Join(err, http.NewResponseController(w).Flush())
	})
	if err != nil && begun {
		panic(http.ErrAbortHandler) // breaks the connection, so that the client sees that the output is incomplete
	}
	return err
}
