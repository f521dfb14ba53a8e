package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/gateway"
	"github.com/corf-dev/corf/internal/config"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/unixsock"
	"github.com/corf-dev/corf/internal/version"
	"github.com/corf-dev/corf/runtime"
)

// exitLocked is the gateway's exit code when another holds its state directory.
const exitLocked = 3

func (a *app) gatewayCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "gateway",
		Short: "Run the gateway in the foreground",
		Long: `Run the gateway in the foreground, until it is interrupted or told to stop.
Sandboxes outlive it: the next gateway adopts them and goes on with every turn.`,
		Example: "  CORF_HOME=/srv/corf corf gateway",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			unlock, err := a.dir.Lock()
			if errors.Is(err, state.ErrLocked) {
				notice("%v", err)
				return exitCode(exitLocked)
			} else if err != nil {
				return err
			}
			defer unlock()
			return serve(ctx, stop, a.dir)
		},
	}
}

// serve wires the parts together and runs them until ctx ends.
func serve(ctx context.Context, stop func(), dir state.Dir) (err error) {
	if err := writeFirstConfig(ctx, dir); err != nil {
		return err
	}
	live, err := config.Watch(dir)
	if err != nil {
		return err
	}
	token, err := dir.Token()
	if err != nil {
		return err
	}
	listeners, err := listen(dir, live.Get().Gateway)
	if err != nil {
		return err
	}
	commands, closeRunner, err := openRunner(dir, live, token, listeners.ports())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeRunner()) }()
	agents, err := runtime.New(commands)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, agents.Close()) }()

	server, err := gateway.New(gateway.Options{
		URL: listeners.url, Token: token, Runtime: agents, Runner: commands, Config: live, Stop: stop,
		Reconfigure: func(before, after *config.Config) error {
			return reconfigure(commands, before, after, listeners.ports())
		},
	})
	if err != nil {
		return err
	}
	defer server.Close()
	defer serveHTTP(listeners.public, server.Handler())()
	defer serveHTTP(listeners.owner, server.OwnerHandler())()
	if listeners.ops != nil {
		defer serveHTTP(listeners.ops, server.OpsHandler())()
	}
	slog.Info("gateway ready", "url", listeners.url, "version", version.String())
	<-ctx.Done()
	slog.Info("gateway stopping")
	return nil
}

type listeners struct {
	public, owner, ops net.Listener
	url                string // of public
}

func (l listeners) ports() (ports []int) {
	for _, listener := range []net.Listener{l.public, l.ops} {
		if listener != nil {
			ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
		}
	}
	return ports
}

func listen(dir state.Dir, settings config.Gateway) (l listeners, err error) {
	if l.public, err = net.Listen("tcp", settings.Listen); err != nil {
		return l, fmt.Errorf("%w: free the port, or change gateway.listen in %s", err, dir.Config())
	}
	if l.url = "http://" + l.public.Addr().String(); settings.TLS.Cert != "" {
		// Read for each connection, so that a renewed certificate needs no restart.
		load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(settings.TLS.Cert, settings.TLS.Key)
			return &pair, err
		}
		if _, err := load(nil); err != nil {
			return l, fmt.Errorf("gateway.tls in %s: %w", dir.Config(), err)
		}
		l.url, l.public = "https://"+l.public.Addr().String(), tls.NewListener(l.public, &tls.Config{GetCertificate: load})
	}
	if settings.OpsListen != "" {
		if l.ops, err = net.Listen("tcp", settings.OpsListen); err != nil {
			return l, fmt.Errorf("%w: free the port, or change gateway.opsListen in %s", err, dir.Config())
		}
	}
	l.owner, err = unixsock.Listen(dir.Socket())
	return l, err
}

func serveHTTP(listener net.Listener, handler http.Handler) (stop func()) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
	go func() { _ = server.Serve(listener) }()
	return func() { server.Close() }
}
