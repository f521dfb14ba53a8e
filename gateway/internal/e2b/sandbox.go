package e2b

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/corf-dev/corf/gateway/internal/fleet"
	"github.com/corf-dev/corf/gateway/internal/httpjson"
	"github.com/corf-dev/corf/gateway/internal/ports"
	"github.com/corf-dev/corf/internal/secret"
)

const (
	accessHeader  = "X-Access-Token"
	trafficHeader = "E2b-Traffic-Access-Token"
)

type sandboxKey struct{}

// sandboxOf returns the sandbox that a request is for, once serveIn has admitted it.
func sandboxOf(ctx context.Context) *fleet.Sandbox { return ctx.Value(sandboxKey{}).(*fleet.Sandbox) }

// serveSandbox answers a request for one of a sandbox's ports.
func (s *Server) serveSandbox(w http.ResponseWriter, r *http.Request, id string, port int) {
	box, err := s.fleet.Find(id)
	if err != nil {
		writeNotRunning(w, id, err)
		return
	}
	record := box.Record()
	hasAccess, hasTraffic := secret.Equal(r.Header.Get(accessHeader), record.AccessToken), secret.Equal(r.Header.Get(trafficHeader), record.TrafficToken)
	switch {
	case port == daemonPort && hasAccess:
		serveIn(box, w, r, s.daemon)
	case port == daemonPort && r.URL.Path == "/files":
		s.serveSigned(w, r)
	case port == interpreterPort && (hasAccess || hasTraffic): // the SDKs send only the traffic token with calls on contexts
		serveIn(box, w, r, s.code)
	case port == daemonPort || port == interpreterPort:
		writeError(w, unauthenticated("the sandbox's access token is missing or wrong"))
	case port < 1 || port > 65535:
		writeError(w, invalid("the request names no port of the sandbox"))
	case record.Network.Private && !hasTraffic:
		writeError(w, fleet.Refuse(fleet.ErrForbidden, "the sandbox's ports are not public: send its traffic access token in the header %s", trafficHeader))
	default:
		serveIn(box, w, r, s.portHandler(box, port))
	}
}

// serveIn calls handler while the sandbox runs. The request's context ends when the sandbox is paused or killed.
func serveIn(box *fleet.Sandbox, w http.ResponseWriter, r *http.Request, handler http.Handler) {
	if r.URL.Path == "/health" && r.Header.Get(accessHeader) != "" && box.Record().Paused { // asking must not resume it
		writeNotRunning(w, box.Record().ID, fleet.ErrPaused)
		return
	}
	ctx, done, err := box.Use(r.Context())
	if err != nil {
		writeSandboxError(r.Context(), w, box, err)
		return
	}
	defer done()
	handler.ServeHTTP(w, r.WithContext(context.WithValue(ctx, sandboxKey{}, box)))
}

// explain returns the reason why work in a sandbox has failed, which may be that the sandbox has stopped.
func explain(ctx context.Context, box *fleet.Sandbox, err error) error {
	return box.Explain(cmp.Or(context.Cause(ctx), err))
}

func writeSandboxError(ctx context.Context, w http.ResponseWriter, box *fleet.Sandbox, err error) {
	if err := explain(ctx, box, err); isStopped(err) {
		writeNotRunning(w, box.Record().ID, err)
	} else {
		writeError(w, err)
	}
}

// writeNotRunning gives the answer from which the SDKs conclude that a sandbox does not run.
func writeNotRunning(w http.ResponseWriter, id string, cause error) {
	message := "The sandbox was not found"
	if errors.Is(cause, fleet.ErrPaused) {
		message += " among those that run: it is paused, so connect to it first"
	} else if errors.Is(cause, fleet.ErrLost) {
		message += ": " + fleet.ErrLost.Error()
	}
	httpjson.Write(w, http.StatusBadGateway, errorBody{Code: http.StatusBadGateway, Message: message, SandboxID: id})
}

// handle adapts a function that serves a request in a sandbox, and returns an error only if it has written nothing.
func handle(serve func(http.ResponseWriter, *http.Request, *fleet.Sandbox) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		box := sandboxOf(r.Context())
		if err := serve(w, r, box); err != nil {
			writeSandboxError(r.Context(), w, box, err)
		}
	}
}

func (s *Server) portHandler(box *fleet.Sandbox, port int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		record := box.Record()
		r.Header.Del(trafficHeader)
		s.proxy.Serve(w, r, ports.Route{
			Place: box.Place(), ID: record.ID, Port: port, TLS: slices.Contains(record.Network.HTTPSPorts, port),
			Host: strings.ReplaceAll(record.Network.MaskHost, "${PORT}", strconv.Itoa(port)),
			Failed: func(w http.ResponseWriter, err error) {
				if err := explain(r.Context(), box, err); isStopped(err) || errors.Is(err, context.Canceled) {
					writeNotRunning(w, record.ID, err)
					return
				}
				const status = http.StatusBadGateway
				httpjson.Write(w, status, errorBody{Code: status, Message: "The sandbox is running but port is not open", SandboxID: record.ID, Port: port})
			},
		})
	}
}

func (s *Server) daemonRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /health", handle(health))
	mux.Handle("GET /envs", handle(listEnv))
	mux.Handle("GET /files", handle(download))
	mux.Handle("POST /files", handle(upload))
	mux.Handle("/", handle(func(_ http.ResponseWriter, r *http.Request, _ *fleet.Sandbox) error {
		return unsupported("%s %s", r.Method, r.URL.Path)
	}))
	routeProcesses(mux)
	s.routeFilesystem(mux)
	return mux
}

func health(w http.ResponseWriter, r *http.Request, box *fleet.Sandbox) error {
	err := box.Ping(r.Context())
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func listEnv(w http.ResponseWriter, _ *http.Request, box *fleet.Sandbox) error {
	httpjson.Write(w, http.StatusOK, box.Record().Recipe.Env)
	return nil
}
