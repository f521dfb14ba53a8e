package sandbox

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/corf-dev/corf/sandbox/internal/wire"
)

const (
	answerTimeout = 30 * time.Second // for whatever a guest should answer at once
	attempts      = 3                // at a call whose stream breaks
)

// Sandbox is a connection to one sandbox's guest. A broken stream is dialled again.
type Sandbox struct {
	manager *Manager
	backend Backend

	// Guarded by manager.mu.
	lease Lease
	state state
	users int

	dialMu sync.Mutex // one dial at a time

	mu      sync.Mutex
	mux     *yamux.Session
	welcome wire.Welcome
	fixed   map[string]Program // by name
	closed  error
}

// Lease says whom the sandbox serves.
func (s *Sandbox) Lease() Lease {
	s.manager.mu.Lock()
	defer s.manager.mu.Unlock()
	return s.lease
}

// Places are the surroundings of a sandbox's commands.
type Places struct {
	Workspace, Home string
	// Guest is corf-guest itself.
	Guest string
	// Apart is set if Workspace is not the gateway's own directory, which could not be mounted.
	Apart bool
	// Skills is set if [Spec.Skills] is mounted.
	Skills bool
	// OS is the sandbox's GOOS, and Variables the names in its commands' environment.
	OS        string
	Variables []string
}

// Places returns the sandbox's own paths.
func (s *Sandbox) Places() Places {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.welcome
	return Places{Workspace: w.Workspace, Home: w.Home, Guest: w.Guest, Apart: w.Apart, Skills: w.Skills, OS: w.OS, Variables: w.Variables}
}

func (s *Sandbox) connect(ctx context.Context) (*yamux.Session, error) {
	s.dialMu.Lock()
	defer s.dialMu.Unlock()
	s.mu.Lock()
	mux, closed := s.mux, s.closed
	s.mu.Unlock()
	if closed != nil || mux != nil && !mux.IsClosed() {
		return mux, closed
	}
	mux, welcome, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed != nil {
		mux.Close()
		return nil, s.closed
	}
	s.mux, s.welcome = mux, welcome
	go s.serveGuest(mux)
	return mux, nil
}

func (s *Sandbox) dial(ctx context.Context) (*yamux.Session, wire.Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	name := s.Lease().Name
	conn, err := s.backend.Dial(ctx, name)
	if err != nil {
		return nil, wire.Welcome{}, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	welcome, err := wire.Greet(conn, s.manager.secret(name))
	stop()
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code == wire.CodeVersion {
		err = fmt.Errorf("%w: %w", ErrGone, err)
	} else if err != nil {
		err = fmt.Errorf("greeting the guest of sandbox %s: %w", name, err)
	}
	if err != nil {
		conn.Close()
		return nil, welcome, err
	}
	mux, err := yamux.Client(conn, wire.MuxConfig())
	return mux, welcome, err
}

// disconnect makes every later call fail with cause.
func (s *Sandbox) disconnect(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = cause
	if s.mux != nil {
		s.mux.Close()
	}
}
