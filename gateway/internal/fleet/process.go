package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/runner"
	"github.com/corf-dev/corf/sandbox"
)

// Launch describes a command to start.
type Launch struct {
	Script string
	// Login runs the script in a login shell, if it is not judged.
	Login bool
	// User and Dir are empty for the sandbox's defaults. Env is added to the sandbox's variables.
	User, Dir string
	Env       map[string]string
	Stdin     bool
	Terminal  *sandbox.Size
	// Timeout is zero for a command that may run for as long as its sandbox.
	Timeout time.Duration
	Label   Label
}

// Label is stored with a command in the guest, so that a restarted gateway can tell what the command is. It must be small.
type Label struct {
	// Kind says which part of the gateway has started the command, and Data is that part's own.
	Kind     string          `json:"kind,omitempty"`
	Data     json.RawMessage `json:"data,omitempty"`
	Terminal bool            `json:"terminal,omitempty"`
}

// Process is a command that runs in a sandbox. Its output goes to those who follow it at the time.
type Process struct {
	*runner.Command
	PID     int
	Label   Label
	started time.Time

	done chan struct{} // closed once exit and err are set
	exit sandbox.Exit
	err  error
	// stopped is set if the gateway has ended the process, and says why.
	stopped atomic.Pointer[error]

	mu        sync.Mutex
	followers []*Output
}

// Start has the runner judge and start a command. The caller closes its output.
func (s *Sandbox) Start(ctx context.Context, launch Launch) (*Output, error) {
	if err := cmp.Or(CheckEnv(launch.Env), s.ensureAdopted(ctx)); err != nil {
		return nil, err
	}
	launch.Label.Terminal = launch.Terminal != nil
	note, err := json.Marshal(launch.Label)
	if err != nil {
		return nil, err
	}
	recipe := s.Record().Recipe
	env := merge(recipe.Env, launch.Env)
	if s.key.Security == "full" { // otherwise the guard would ask about these variables
		env = merge(map[string]string{"E2B_SANDBOX": "true", "E2B_SANDBOX_ID": s.id}, env)
	}
	command, err := s.fleet.runner.Start(ctx, runner.CommandSpec{
		Place: s.Place(), ID: rand.Text(), Script: runner.NewScript(launch.Script, cmp.Or(launch.Dir, recipe.Dir), env),
		Timeout: launch.Timeout, Endless: launch.Timeout == 0, Stdin: launch.Stdin, Lossless: true, Terminal: launch.Terminal,
		Tenant: runner.TenantCommand{User: cmp.Or(launch.User, recipe.User), Login: launch.Login, Note: string(note)},
	})
	if err != nil {
		return nil, err
	}
	status, err := command.Status(context.WithoutCancel(ctx))
	if err != nil {
		defer command.Release()
		return nil, command.Abandon(err)
	}
	p := newProcess(command, status)
	output := p.Follow()
	s.pump(p)
	return output, nil
}

// Stopped returns why the gateway has ended the process, or nil.
func (p *Process) Stopped() error {
	if cause := p.stopped.Load(); cause != nil {
		return *cause
	}
	return nil
}

func newProcess(command *runner.Command, status sandbox.Status) *Process {
	p := &Process{Command: command, PID: status.PID, started: status.Started, done: make(chan struct{})}
	_ = json.Unmarshal([]byte(status.Note), &p.Label) // a command without a label is listed by nobody
	return p
}

// pump reads a process's output until it ends, since it would stall otherwise.
func (s *Sandbox) pump(p *Process) {
	s.touched.Store(true)
	s.mu.Lock()
	s.processes[p.PID] = p
	s.mu.Unlock()
	finish := func(err error) {
		s.touched.Store(true)
		s.mu.Lock()
		if s.processes[p.PID] == p {
			delete(s.processes, p.PID)
		}
		s.mu.Unlock()
		p.Release()
		p.err = err
		close(p.done)
	}
	started := s.fleet.spawn(func() {
		status, err := p.Wait(s.fleet.ctx, 0, func(chunk sandbox.Chunk) error { return p.broadcast(s.fleet.ctx, chunk) })
		if err == nil {
			p.exit = *status.Exit
			p.Forget()
		} else if !errors.Is(err, sandbox.ErrGone) { // the process may still run, so look for it again
			s.setAdopted(false)
		}
		finish(err)
	})
	if !started {
		finish(context.Cause(s.fleet.ctx))
	}
}

func (s *Sandbox) setAdopted(adopted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.adopted = adopted
}

// Processes returns the running processes whose label is of a kind, oldest first.
func (s *Sandbox) Processes(ctx context.Context, kind string) ([]*Process, error) {
	if err := s.ensureAdopted(ctx); err != nil {
		return nil, err
	}
	all := slices.DeleteFunc(s.followed(), func(p *Process) bool { return p.Label.Kind != kind })
	slices.SortFunc(all, func(a, b *Process) int { return a.started.Compare(b.started) })
	return all, nil
}

func (s *Sandbox) followed() []*Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.processes))
}

// adoptProcesses takes over what an earlier gateway left running, and undoes a pause or a resumption that it did not store.
func (s *Sandbox) adoptProcesses() {
	ctx := s.fleet.ctx
	logFailure(s.change(ctx, func(r Record) error {
		if r.Parked() {
			return nil
		}
		return cmp.Or(s.fleet.runner.SetPaused(ctx, s.Place(), r.Paused), s.ensureAdopted(ctx))
	}), s.id)
}

// ensureAdopted follows the sandbox's commands that this gateway does not follow yet.
func (s *Sandbox) ensureAdopted(ctx context.Context) error {
	unlock, err := s.fleet.adopting.Lock(ctx, s)
	if err != nil {
		return err
	}
	defer unlock()
	s.mu.Lock()
	adopted := s.adopted
	s.mu.Unlock()
	if adopted {
		return nil
	}
	statuses, err := s.fleet.runner.Processes(ctx, s.Place())
	if err != nil {
		return err
	}
	for _, status := range statuses {
		if slices.ContainsFunc(s.followed(), func(p *Process) bool { return p.PID == status.PID }) {
			continue
		}
		command, err := s.fleet.runner.Adopt(ctx, s.Place(), status.ID)
		if err == nil {
			s.pump(newProcess(command, status))
		} else if !errors.Is(err, sandbox.ErrGone) {
			return err
		}
	}
	s.setAdopted(true)
	return nil
}

// runToEnd runs a command, and passes its output to log unless that is nil.
func (s *Sandbox) runToEnd(ctx context.Context, launch Launch, log func(string)) error {
	output, err := s.Start(ctx, launch)
	if err != nil {
		return err
	}
	return output.check(ctx, log)
}

// An exitError says that a command has failed, with the end of its output.
type exitError struct {
	code int
	tail string
}

func (e exitError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("exit status %d\n%s", e.code, e.tail))
}

// check waits for the end of the process, and closes its output. The error is an [exitError] if the process has failed.
func (o *Output) check(ctx context.Context, log func(string)) error {
	const maxTail = 2 << 10
	defer o.Close()
	var tail string
	exit, err := o.Read(ctx, func(chunk sandbox.Chunk) error {
		tail = text.Tail(tail+string(chunk.Data), maxTail)
		if log != nil {
			log(string(chunk.Data))
		}
		return nil
	})
	if err == nil && exit.Code != 0 {
		return exitError{exit.Code, tail + o.Notices()}
	}
	return err
}
