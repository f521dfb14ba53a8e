package api

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/gorilla/websocket"

	"github.com/corf-dev/corf/internal/unixsock"
	"github.com/corf-dev/corf/internal/version"
)

// DialOptions say how to reach a gateway, and how to handle its events and data frames.
type DialOptions struct {
	// Socket is the gateway's Unix socket. If it is empty, URL is used, with Token or Password.
	Socket               string
	URL, Token, Password string
	// Name identifies this client in the audit log.
	Name string
	Caps []string
	// Node, if set, makes the client a node.
	Node *NodeOptions

	// OnEvent and OnData are called in the order of arrival, and nothing more
	// is read until they return. An error from OnData ends the connection.
	OnEvent func(Event)
	OnData  func(kind byte, data io.Reader) error
}

// NodeOptions say which device a node is, and what it offers.
type NodeOptions struct {
	Key         ed25519.PrivateKey
	DeviceToken string
	Commands    []string
}

// Client is a connection to a gateway. It is safe for concurrent use.
type Client struct {
	// Hello is the gateway's answer to the handshake.
	Hello Hello

	options   DialOptions
	ws        *websocket.Conn
	ended     chan struct{} // closed after err is set
	err       error
	challenge chan json.RawMessage
	outputs   atomic.Pointer[map[byte]io.Writer] // by kind of frame; set while Exec runs

	writeMu sync.Mutex

	mu      sync.Mutex
	lastID  int
	pending map[string]chan Response
}

// Dial connects to a gateway and completes the handshake. It asks for the admin scope, unless options.Node is set.
func Dial(ctx context.Context, options DialOptions) (*Client, error) {
	dialer, url := websocket.Dialer{ReadBufferSize: 64 << 10, WriteBufferSize: 64 << 10}, options.URL
	if options.Socket != "" {
		url = "ws://localhost/"
		dialer.NetDialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return unixsock.Dial(ctx, options.Socket)
		}
	}
	ws, _, err := dialer.DialContext(ctx, url, nil)
	if err != nil {
		return nil, err
	}
	c := &Client{options: options, ws: ws, ended: make(chan struct{}), challenge: make(chan json.RawMessage, 1), pending: map[string]chan Response{}}
	go func() {
		c.err = c.read()
		close(c.ended)
		ws.Close()
	}()
	if err := c.connect(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) connect(ctx context.Context) error {
	options := c.options
	params := ConnectParams{
		MinProtocol: Protocol,
		MaxProtocol: Protocol,
		Client:      ClientInfo{ID: "corf-cli", Mode: "cli", Version: version.String(), Platform: runtime.GOOS, DisplayName: options.Name},
		Role:        "operator",
		Scopes:      []string{ScopeAdmin},
		Caps:        options.Caps,
		Auth:        Auth{Token: options.Token, Password: options.Password},
	}
	if node := options.Node; node != nil {
		var challenge Challenge
		select {
		case payload := <-c.challenge:
			if err := json.Unmarshal(payload, &challenge); err != nil {
				return err
			}
		case <-c.ended:
			return c.err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		params.Client.ID, params.Client.Mode, params.Role, params.Scopes = "corf-node", RoleNode, RoleNode, nil
		params.Commands, params.Auth.DeviceToken = node.Commands, node.DeviceToken
		params.Sign(node.Key, challenge)
	}
	return c.Call(ctx, "connect", params, &c.Hello)
}

// Close ends the connection.
func (c *Client) Close() error { return c.ws.Close() }

// Ended returns a channel that is closed once the connection has ended, and no more callbacks will be made.
func (c *Client) Ended() <-chan struct{} { return c.ended }

// Call sends a request and decodes its first response into result, unless that is nil.
// If the gateway refuses, the error is an [*Error].
func (c *Client) Call(ctx context.Context, method string, params, result any) error {
	call, err := c.Start(method, params)
	if err != nil {
		return err
	}
	defer call.Close()
	return call.Next(ctx, result)
}

// A Call is a request in flight. Read its responses with [Call.Next], and then close it.
type Call struct {
	client    *Client
	id        string
	responses chan Response
}

// Start sends a request without waiting for a response. Use it for methods that respond twice, such as "agent".
func (c *Client) Start(method string, params any) (*Call, error) {
	encoded, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	if len(encoded) > MaxPayload-1<<10 {
		return nil, fmt.Errorf("the request is over the gateway's limit of %d MiB", MaxPayload>>20)
	}
	c.mu.Lock()
	c.lastID++
	call := &Call{client: c, id: strconv.Itoa(c.lastID), responses: make(chan Response, 2)}
	c.pending[call.id] = call.responses
	c.mu.Unlock()

	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	if err := c.ws.WriteJSON(Request{Type: "req", ID: call.id, Method: method, Params: encoded}); err != nil {
		return call, lost(err)
	}
	return call, nil
}

// Next decodes the call's next response into result, unless that is nil.
func (call *Call) Next(ctx context.Context, result any) error {
	var response Response
	select {
	case response = <-call.responses:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-call.client.ended:
		if len(call.responses) == 0 {
			return call.client.err
		}
		response = <-call.responses
	}
	if response.Error != nil {
		return response.Error
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(response.Payload, result)
}

// Close discards any further responses. It does not cancel the work in the gateway.
func (call *Call) Close() {
	call.client.mu.Lock()
	defer call.client.mu.Unlock()
	delete(call.client.pending, call.id)
}

// SendData sends a binary frame of the given kind, such as [DataStdin].
func (c *Client) SendData(kind byte, data []byte) error {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	return c.ws.WriteMessage(websocket.BinaryMessage, append([]byte{kind}, data...))
}

// ErrLost means that the connection ended before the answer came.
var ErrLost = errors.New("lost the connection to the gateway")

func lost(cause error) error { return fmt.Errorf("%w (%w)", ErrLost, cause) }

func (c *Client) read() error {
	for {
		kind, message, err := c.ws.NextReader()
		if err != nil {
			return lost(err)
		}
		if kind == websocket.TextMessage {
			err = c.dispatch(message)
		} else {
			err = c.receive(message)
		}
		if err != nil {
			return err
		}
	}
}

func (c *Client) dispatch(message io.Reader) error {
	var frame struct {
		Response
		Event string `json:"event"`
		Seq   int    `json:"seq"`
	}
	if err := json.NewDecoder(message).Decode(&frame); err != nil {
		return lost(err)
	}
	if frame.Event == "connect.challenge" && len(c.challenge) == 0 {
		c.challenge <- frame.Payload
	}
	if frame.Type == "event" && c.options.OnEvent != nil {
		c.options.OnEvent(Event{Type: frame.Type, Event: frame.Event, Payload: frame.Payload, Seq: frame.Seq})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case c.pending[frame.ID] <- frame.Response:
	default:
	}
	return nil
}
