// Package rpc speaks the gateway's WebSocket protocol: the handshake, requests and
// their responses, events, and streams of binary data. It knows none of the methods.
package rpc

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/gorilla/websocket"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/auth"
	"github.com/corf-dev/corf/internal/schema"
	"github.com/corf-dev/corf/internal/text"
)

// Server serves connections. All its fields must be set.
type Server struct {
	Clients *Clients
	Methods map[string]Method
	// Authenticate checks the params of a connect request, as [auth.Authenticator.Authenticate] does.
	Authenticate func(peer auth.Peer, params api.ConnectParams, nonce string) (_ auth.Client, deviceToken string, err error)
	// IsRevoked reports whether a client's device has been removed since Authenticate accepted it.
	IsRevoked func(auth.Client) bool
	// Hello returns the parts of the answer to a connect request that are about the gateway.
	Hello func() api.Hello
	// Joined is called for each client that is admitted, and left when its connection has ended.
	// What Joined sends to the client arrives after the answer to connect.
	Joined func(*Conn) (left func())
}

// The origin is not checked here, since [auth.Authenticator.SameSite] does that.
var upgrader = websocket.Upgrader{WriteBufferPool: &sync.Pool{}, CheckOrigin: func(*http.Request) bool { return true }}

// Serve upgrades a request to a WebSocket, and serves that until it ends.
func (s *Server) Serve(w http.ResponseWriter, r *http.Request, peer auth.Peer) {
	ws, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	c := &Conn{ws: ws}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	if !s.Clients.add(c) {
		c.Close(websocket.CloseServiceRestart, stoppingReason)
		return
	}
	defer s.Clients.remove(c)
	defer c.handlers.Wait()
	defer c.drop()

	left, admitted := s.handshake(c, peer)
	if !admitted {
		return
	}
	defer left()
	ws.SetReadLimit(api.MaxPayload)
	for {
		kind, message, err := ws.ReadMessage()
		switch {
		case err != nil:
			return
		case kind == websocket.BinaryMessage:
			c.receiveData(message)
		default:
			s.dispatch(c, message)
		}
	}
}

// dispatch passes a request to its method, if the client has the method's scope.
func (s *Server) dispatch(c *Conn, message []byte) {
	request, err := parseRequest(message)
	if err != nil {
		c.respond("invalid", nil, err)
		return
	}
	method, known := s.Methods[request.Method]
	if !known {
		c.respond(request.ID, nil, Invalid("unknown method: %s", text.Shorten(request.Method, 100)))
	} else if err := c.Require(method.Scope); err != nil {
		c.respond(request.ID, nil, err)
	} else if method.isConcurrent {
		c.Go(func() { s.answer(c, method, request) })
	} else {
		s.answer(c, method, request)
	}
}

func (s *Server) answer(c *Conn, method Method, request api.Request) {
	switch payload, err := method.call(&Call{Conn: c, id: request.ID}, request.Params); {
	case err == nil:
		c.respond(request.ID, payload, nil)
	case !errors.Is(err, ErrAnswered):
		c.respond(request.ID, nil, err)
	}
	if method.sample == 0 && method.Scope != api.ScopeRead {
		s.Clients.Changed()
	}
}

func parseRequest(message []byte) (api.Request, error) {
	request, err := schema.Decode[api.Request](message)
	if err == nil && (request.Type != "req" || request.ID == "") {
		err = errors.New(`its type must be "req", and its id not empty`)
	}
	if err != nil {
		return request, Invalid("invalid request frame: %v", err)
	}
	return request, nil
}
