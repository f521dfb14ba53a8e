package mcpclient

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corf-dev/corf/internal/backoff"
	"github.com/corf-dev/corf/internal/secret"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/internal/version"
	"github.com/corf-dev/corf/runtime/config"
)

const (
	// A program may first have to get the owner's consent to a registry, and download itself.
	programStartTimeout = 15 * time.Minute
	answerTimeout       = 30 * time.Second
	maxTools            = 1000
	maxToolBytes        = 16 << 20
)

// retries spaces out the starts that turns cause for a server that keeps failing.
var retries = backoff.Policy{Min: 5 * time.Second, Max: 10 * time.Minute}

var errStarting = errors.New("it has not answered yet; if it needs a host, see `corf approvals`")

// A server is one entry of the config. A goroutine connects to it at the start, and again whenever that is wanted.
type server struct {
	client   *Client
	name     string
	settings config.MCPServer
	target   config.Target
	started  time.Time
	stop     context.CancelFunc
	stopped  chan struct{}
	// wanted asks for another connection, after the last has ended.
	wanted chan struct{}

	mu sync.Mutex
	// connection is the one that is in use or being made, or else the next.
	connection *connection
	// tools are those that were listed last. They stay while the server is down, so that prompts do not change.
	tools    []remoteTool
	problem  error // why the last connection failed or ended; nil while there is one
	failures int
	retryAt  time.Time
}

// A connection is one attempt to talk to a server. Once settled is closed, either session or err is set.
type connection struct {
	id      string
	settled chan struct{}
	session *mcp.ClientSession
	err     error
	// drop cancels ctx, which ends the connection. ended is closed once it is cleaned up.
	ctx   context.Context
	drop  context.CancelCauseFunc
	ended chan struct{}
	// whyEnded may be read once ended is closed. It includes what a program has printed.
	whyEnded error
}

func newConnection() *connection {
	return &connection{id: rand.Text(), settled: make(chan struct{}), ended: make(chan struct{})}
}

// start returns a server that connects as soon as the earlier one of that name, if any, has stopped.
func (c *Client) start(name string, settings *config.Config, earlier *server) *server {
	ctx, stop := context.WithCancel(c.ctx)
	s := &server{
		client: c, name: name, settings: settings.MCP.Servers[name], target: settings.Targets[config.MCPTarget(name)], started: time.Now(),
		stop: stop, stopped: make(chan struct{}), wanted: make(chan struct{}, 1), connection: newConnection(), problem: errStarting,
	}
	c.work.Go(func() {
		defer close(s.stopped)
		if earlier != nil {
			<-earlier.stopped
		}
		for ctx.Err() == nil {
			s.serve(ctx)
			select {
			case <-s.wanted:
			case <-ctx.Done():
			}
		}
	})
	return s
}

// serve makes the current connection, and returns once it has failed or ended.
func (s *server) serve(parent context.Context) {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	conn := s.current()
	defer close(conn.ended)
	conn.ctx, conn.drop = ctx, cancel
	link := s.newLink(cancel)
	session, err := s.connect(ctx, link)
	if err == nil {
		conn.session = session
		close(conn.settled)
		go func() { cancel(cmp.Or(session.Wait(), errors.New("it closed the connection"))) }()
		<-ctx.Done()
		err = context.Cause(ctx)
	}
	cancel(err)
	conn.whyEnded = link.close(err)
	err = s.describe(conn.whyEnded)
	if session != nil {
		_ = session.Close() // a server that is not told forgets the session by itself
	}
	if parent.Err() == nil {
		slog.Warn("an MCP server is down", "server", s.name, "error", err)
	}
	s.client.withdrawGrants(s.name)
	s.noteEnd(err)
	if conn.session == nil {
		conn.err = err
		close(conn.settled)
	}
}

func (s *server) noteEnd(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connection, s.problem, s.retryAt = newConnection(), err, time.Now().Add(retries.Delay(s.failures))
	s.failures++
	select {
	case <-s.wanted: // it was meant for the connection that has ended
	default:
	}
}

// connect opens a session, and lists the tools. It may return a session together with an error.
func (s *server) connect(ctx context.Context, link link) (*mcp.ClientSession, error) {
	limit := answerTimeout
	if s.settings.Command != "" {
		limit = programStartTimeout
	}
	// The transport of SSE lives only as long as the context that it connects with.
	conn := s.current()
	timer := time.AfterFunc(limit, func() { conn.drop(fmt.Errorf("it did not answer within %v", limit)) })
	defer timer.Stop()
	transport, err := link.open(ctx)
	if err != nil {
		return nil, err
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "corf", Version: version.String()}, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{},
		ToolListChangedHandler: func(_ context.Context, request *mcp.ToolListChangedRequest) {
			_ = s.list(ctx, request.Session) // the next call lists them again, and reports a failure
		},
	})
	session, err := client.Connect(ctx, transport, nil)
	if err == nil {
		err = s.list(ctx, session)
	}
	return session, cmp.Or(context.Cause(ctx), err)
}

// list asks the server for its tools.
func (s *server) list(ctx context.Context, session *mcp.ClientSession) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	var tools []remoteTool
	var size int
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		converted := s.convert(tool)
		size += len(tool.Name) + len(tool.Description) + len(converted.Parameters)
		if len(tools) == maxTools || size > maxToolBytes {
			return fmt.Errorf("it has over %d tools, or their descriptions take over %d MiB", maxTools, maxToolBytes>>20)
		}
		tools = append(tools, converted)
	}
	tools = withUniqueNames(tools)
	if err := s.client.pins.addNew(s.name, s.identity(), tools); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tools, s.problem = tools, nil
	return nil
}

func (s *server) current() *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connection
}

// want returns the current connection, and asks the goroutine to connect if it is idle.
func (s *server) want() *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.wanted <- struct{}{}:
	default:
	}
	return s.connection
}

// ready returns a connection on which the server has just listed its tools. It replaces one that has gone stale.
func (s *server) ready(ctx context.Context) (conn *connection, err error) {
	for range 2 {
		conn = s.want()
		if err := s.await(ctx, conn.settled); err != nil || conn.err != nil {
			return nil, cmp.Or(err, conn.err)
		}
		err = s.list(ctx, conn.session)
		if err == nil || ctx.Err() != nil {
			break
		}
		conn.drop(err)
		if err := s.await(ctx, conn.ended); err != nil {
			return nil, err
		}
	}
	return conn, s.describe(err)
}

func (s *server) await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-s.stopped:
		return errors.New("its settings have changed, or the gateway is stopping")
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// offered returns the tools for a turn. It waits only just after the server's start, and revives a server that is down.
func (s *server) offered(ctx context.Context) []remoteTool {
	s.mu.Lock()
	conn, isFirst, isDue := s.connection, s.failures == 0, time.Now().After(s.retryAt)
	s.mu.Unlock()
	if isFirst {
		ctx, cancel := context.WithDeadline(ctx, s.started.Add(turnWait))
		defer cancel()
		_ = s.await(ctx, conn.settled) // the turn goes on without its tools
	} else if isDue {
		s.want()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tools
}

func (s *server) status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := Status{Name: s.name, Starting: errors.Is(s.problem, errStarting)}
	if s.problem != nil {
		status.Problem = s.problem.Error()
	}
	for _, tool := range s.tools {
		status.Tools = append(status.Tools, ToolStatus{tool.Name, tool.Description, s.allows(tool)})
	}
	return status
}

// describe returns an error that is short, and has none of the config's secrets.
func (s *server) describe(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(text.Shorten(s.mask(err.Error()), 1500))
}

func (s *server) mask(said string) string {
	return secret.NewSet(s.client.config().Secrets()...).Mask(said)
}
