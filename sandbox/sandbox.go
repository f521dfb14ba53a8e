package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// answerTimeout bounds each request that a guest should answer at once. It leaves room for a sandbox that is very busy.
const answerTimeout = 30 * time.Second

type state int

const (
	creating state = iota
	ready
)

// Sandbox is a connection to one sandbox's guest. A broken stream is dialled again.
type Sandbox struct {
	manager        *Manager
	packages       []string // that were added to its image
	homeInode      uint64   // of its [Spec.Home], if it has one
	workspaceInode uint64   // of the workspace's directory when the sandbox was created
	standalone     bool
	stopBoot       context.CancelCauseFunc // nil for a sandbox that was adopted

	// These are guarded by manager.mu.
	backend Backend
	lease   Lease
	state   state
	users   int
	leaving bool // whether its fate is being dealt with

	mu        sync.Mutex
	mux       *yamux.Session
	welcome   wire.Welcome
	programs  map[string]Program // by name; only those that commands cannot change
	closed    error
	stopDial  func() // ends the last dial
	diskLimit *int64 // the guest's; nil while that is not known
	loss      *Loss  // of its workspace; nil until the workspace is known to need no restoring
}

// isReady is a filter for [Manager.matching].
func isReady(s *Sandbox) bool { return s.state == ready }

// Lease says whom the sandbox serves.
func (s *Sandbox) Lease() Lease {
	s.manager.mu.Lock()
	defer s.manager.mu.Unlock()
	return s.lease
}

func (s *Sandbox) currentBackend() Backend {
	s.manager.mu.Lock()
	defer s.manager.mu.Unlock()
	return s.backend
}

// Places describes the environment of a sandbox's commands.
type Places struct {
	Workspace, Home string
	// Notes is where the agent's own files are, if the workspace is a user's project.
	Notes string
	// Checkpoints is set if the guest can make them.
	Checkpoints bool
	// Guest is the path of corf-guest.
	Guest string
	// RemoteWorkspace is set if the gateway's directory could not be mounted, so that Workspace is another one.
	RemoteWorkspace bool
	// Deprecated: Apart is the same as RemoteWorkspace.
	Apart bool
	// Skills is set if [Spec.Skills] is mounted.
	Skills bool
	// Root is set if the sandbox was made with [Spec.Root].
	Root bool
	// OS is the sandbox's GOOS, and Variables lists the names in its commands' environment.
	OS        string
	Variables []string
}

// Places returns what the guest has said of the sandbox.
func (s *Sandbox) Places() Places {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.welcome
	return Places{
		Workspace: w.Workspace, Home: w.Home, Guest: w.Guest, RemoteWorkspace: w.RemoteWorkspace, Apart: w.RemoteWorkspace,
		Notes: cmp.Or(w.Notes, w.Home+"/agent"), Checkpoints: slices.Contains(w.Capabilities, wire.CapabilityCheckpoints),
		Skills: w.Skills, Root: w.Root, OS: w.OS, Variables: w.Variables,
	}
}

func (s *Sandbox) isConnected() bool {
	mux, _ := s.connection()
	return mux != nil
}

// connection returns the open connection to the guest, or nil. It fails once the sandbox is disconnected for good.
func (s *Sandbox) connection() (*yamux.Session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed != nil || s.mux == nil || s.mux.IsClosed() {
		return nil, s.closed
	}
	return s.mux, nil
}

func (s *Sandbox) ensureConnected(ctx context.Context) error {
	return retry(ctx, func() error {
		_, err := s.connect(ctx)
		return err
	})
}

// connect returns the connection to the guest, and dials if there is none.
func (s *Sandbox) connect(ctx context.Context) (*yamux.Session, error) {
	if mux, err := s.connection(); mux != nil || err != nil {
		return mux, err
	}
	// The deadline also covers the wait for another caller's dial.
	dialCtx, cancel := context.WithTimeoutCause(ctx, answerTimeout, s.unresponsive())
	defer cancel()
	unlock, err := s.manager.dials.Lock(dialCtx, s)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if mux, err := s.connection(); mux != nil || err != nil {
		return mux, err
	}

	s.mu.Lock()
	s.stopDial = cancel
	s.mu.Unlock()
	mux, welcome, err := s.dial(dialCtx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		return nil, cmp.Or(s.closed, err)
	}
	if s.closed != nil {
		mux.Close()
		return nil, s.closed
	}
	s.mux, s.welcome = mux, welcome
	s.manager.serving.Go(func() { s.serveGuest(mux) })
	return mux, nil
}

func (s *Sandbox) dial(ctx context.Context) (*yamux.Session, wire.Welcome, error) {
	name := s.Lease().Name
	conn, err := s.currentBackend().Dial(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		// An engine's socket that is missing must not pass for the guest's answer that a file or a command is.
		err = errors.New(err.Error())
	}
	if err != nil {
		return nil, wire.Welcome{}, cmp.Or(context.Cause(ctx), err)
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	welcome, err := wire.Greet(conn, s.manager.secret(name))
	stop()
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code == wire.CodeVersion {
		err = fmt.Errorf("%w: %w", ErrGone, err)
	} else if err != nil {
		err = cmp.Or(context.Cause(ctx), fmt.Errorf("greeting the guest of sandbox %s: %w", name, err))
	}
	if err != nil {
		conn.Close()
		return nil, welcome, err
	}
	mux, err := yamux.Client(conn, wire.MuxConfig())
	return mux, welcome, err
}

// disconnect makes every later call fail with cause, or with the cause of an earlier disconnect.
func (s *Sandbox) disconnect(cause error) {
	s.mu.Lock()
	s.closed = cmp.Or(s.closed, cause)
	mux, stopDial := s.mux, s.stopDial
	s.mu.Unlock()
	if stopDial != nil {
		stopDial()
	}
	if mux != nil {
		mux.Close()
	}
}
