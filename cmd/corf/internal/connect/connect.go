// Package connect reaches the gateway for the CLI. It dials, starts a gateway if none runs, streams a call's data, and
// asks on the terminal for the approvals that a call needs.
package connect

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/loopback"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/internal/unixsock"
	"github.com/corf-dev/corf/internal/version"
)

// Timeout limits how long it may take to reach the gateway, or to start one.
const Timeout = 30 * time.Second

// callRunningTimeout bounds CallRunning, which serves the commands that people run when something hangs.
const callRunningTimeout = 15 * time.Second

// ErrNotRunning means that nothing listens on the state directory's socket.
var ErrNotRunning = errors.New("the gateway is not running: start it with `corf gateway`")

// Gateway says which gateway to reach.
type Gateway struct {
	Dir state.Dir
	// URL is the gateway's address. If it is empty, the socket in Dir is used.
	URL string
	// ClientName is how the audit log names this client.
	ClientName string
}

// Call makes one request on a connection of its own.
func (g Gateway) Call(ctx context.Context, method string, params, result any) error {
	return g.Stream(ctx, Streams{}, method, params, result)
}

// CallRunning is like Call, but starts no gateway, and gives up on one that hangs.
func (g Gateway) CallRunning(ctx context.Context, method string, result any) error {
	return g.CallRunningWithin(ctx, callRunningTimeout, method, result)
}

// CallRunningWithin is like CallRunning, for a method that needs another timeout.
func (g Gateway) CallRunningWithin(ctx context.Context, timeout time.Duration, method string, result any) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client, err := g.Dial(ctx, api.DialOptions{})
	if err != nil {
		return err
	}
	defer client.Close()
	return g.explainTimeout(client.Call(ctx, method, nil, result))
}

// explainTimeout adds the remedy to the error from a gateway that has not answered in time.
func (g Gateway) explainTimeout(err error) error {
	if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	remedy := "kill it"
	if pid := g.Dir.LastHolder(); pid != "" && g.URL == "" {
		remedy = fmt.Sprintf("end it with `kill -9 %s`", pid)
	}
	return fmt.Errorf("the gateway does not answer: if it stays so, %s; the next one goes on with its turns and sandboxes", remedy)
}

// Connect is like Dial, but starts a local gateway if none runs. It warns of another version or a broken config.
func (g Gateway) Connect(ctx context.Context, options api.DialOptions) (*api.Client, error) {
	client, err := g.Dial(ctx, options)
	if errors.Is(err, ErrNotRunning) && os.Getenv("CORF_AUTOSTART") != "0" {
		client, err = g.autostart(ctx, options)
	}
	if err == nil && client.Hello.Server.Version != version.String() {
		terminal.Notice("the gateway is version %s and this command %s: `corf stop` lets the new one start", client.Hello.Server.Version, version.String())
	}
	if err == nil && client.Hello.Snapshot.Health.ConfigProblem != "" {
		terminal.Notice("%s", client.Hello.Snapshot.Health.ConfigProblem)
	}
	return client, err
}

// Dial connects to a gateway that is already running.
func (g Gateway) Dial(ctx context.Context, options api.DialOptions) (*api.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	options.Name = g.ClientName
	if g.URL == "" {
		options.Socket = g.Dir.Socket()
		client, err := api.Dial(ctx, options)
		if unixsock.IsAbsent(err) {
			err = ErrNotRunning
		}
		return client, g.explainTimeout(err)
	}
	options.URL = g.URL
	if strings.HasPrefix(g.URL, "http") {
		options.URL = "ws" + strings.TrimPrefix(g.URL, "http")
	}
	// The stored token is never sent to another machine.
	options.Token, _ = state.TokenFromEnv()
	if options.Token == "" && isLocalURL(g.URL) {
		stored, _ := os.ReadFile(g.Dir.TokenFile())
		options.Token = strings.TrimSpace(text.Decode(stored))
	}
	options.Password = os.Getenv("CORF_GATEWAY_PASSWORD")
	client, err := api.Dial(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", g.URL, err)
	}
	return client, nil
}

func isLocalURL(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && loopback.Is(parsed.Hostname())
}
