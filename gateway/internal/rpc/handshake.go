package rpc

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gorilla/websocket"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/auth"
	"github.com/corf-dev/corf/internal/schema"
	"github.com/corf-dev/corf/internal/version"
)

const handshakeTimeout = 10 * time.Second

// handshake challenges a client and answers its connect request. A client that is not admitted has been told why.
func (s *Server) handshake(c *Conn, peer auth.Peer) (left func(), admitted bool) {
	challenge := api.Challenge{Nonce: rand.Text(), TS: time.Now().UnixMilli()}
	c.Notify("connect.challenge", challenge)

	c.ws.SetReadLimit(api.MaxHandshake)
	_ = c.ws.SetReadDeadline(time.Now().Add(handshakeTimeout))
	_, message, err := c.ws.ReadMessage()
	if err != nil || !json.Valid(message) {
		c.Close(websocket.CloseNormalClosure, fmt.Sprintf("expected a connect request within %v", handshakeTimeout))
		return nil, false
	}
	_ = c.ws.SetReadDeadline(time.Time{})

	var deviceToken string
	id, params, err := parseConnect(message)
	if err == nil {
		c.Client, deviceToken, err = s.Authenticate(peer, params, challenge.Nonce)
	}
	if err != nil {
		c.refuse(id, err)
		return nil, false
	}

	// The client gets every event from here on, but none before its answer.
	hello := s.hello(c, deviceToken)
	c.hold()
	s.Clients.admit(c)
	if s.IsRevoked(c.Client) { // the removal of a device closes only the connections that were admitted by then
		c.Close(websocket.ClosePolicyViolation, "this device was removed")
		return nil, false
	}
	left = s.Joined(c)
	c.release(response(id, hello, nil))
	return left, true
}

func parseConnect(message []byte) (id string, params api.ConnectParams, err error) {
	request, err := parseRequest(message)
	id = cmp.Or(request.ID, "invalid")
	if err != nil {
		return id, params, err
	}
	if request.Method != "connect" {
		return id, params, Invalid("the first request must be connect")
	}
	if params, err = schema.Decode[api.ConnectParams](request.Params); err != nil {
		return id, params, Invalid("invalid connect params: %v", err)
	}
	return id, params, nil
}

// refuse answers a connect request with err, and closes the connection.
func (c *Conn) refuse(id string, err error) {
	code := websocket.ClosePolicyViolation
	if errors.Is(err, auth.ErrProtocol) {
		code = websocket.CloseProtocolError
	}
	c.respond(id, nil, err)
	c.Close(code, err.Error())
}

func (s *Server) hello(c *Conn, deviceToken string) api.Hello {
	hello := s.Hello()
	hello.Type, hello.Protocol = "hello-ok", api.Protocol
	hello.Server.Version, hello.Server.ConnID = version.String(), rand.Text()
	hello.Features.Methods = slices.Sorted(maps.Keys(s.Methods))
	hello.Auth.Role, hello.Auth.Scopes, hello.Auth.DeviceToken = c.Role, c.Scopes, deviceToken
	hello.Policy.MaxPayload, hello.Policy.MaxBufferedBytes = api.MaxPayload, maxBuffered
	return hello
}
