package guest

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/corf-dev/corf/sandbox/guest/internal/account"
	"github.com/corf-dev/corf/sandbox/guest/internal/changes"
	"github.com/corf-dev/corf/sandbox/guest/internal/kernel"
	"github.com/corf-dev/corf/sandbox/guest/internal/userfiles"
	"github.com/corf-dev/corf/sandbox/internal/guestcmd"
	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// fileClockLag is the most by which the kernel's stamps on files are behind its clock.
const fileClockLag = 20 * time.Millisecond

// becomeStandalone adds the operations of a standalone sandbox, and gives the sandbox its user.
func (s *server) becomeStandalone() error {
	s.welcome.Capabilities = append(s.welcome.Capabilities, wire.CapabilityStandalone)
	routeCall(s.handlers, wire.Signal, s.signal)
	routeCall(s.handlers, wire.KillAll, s.killAll)
	routeCall(s.handlers, wire.Pause, s.pause)
	routeCall(s.handlers, wire.CreateDir, userfiles.CreateDir)
	routeCall(s.handlers, wire.Move, userfiles.Move)
	routeCall(s.handlers, wire.RemoveAll, userfiles.RemoveAll)
	routeCall(s.handlers, wire.MeasureChanges, func(wire.None) (int64, error) { return s.changes.Size() })
	routeStream(s.handlers, wire.Describe, describeFiles)
	routeStream(s.handlers, wire.Put, putFile)
	routeStream(s.handlers, wire.Watch, watchDir)
	routeStream(s.handlers, wire.PackChanges, s.packChanges)
	routeStream(s.handlers, wire.ApplyChanges, applyChanges)

	syscall.Umask(0o022)
	s.changes = changes.Tracker{Roots: []string{guestcmd.StandaloneHome, "/tmp"}, Since: time.Now().Add(-fileClockLag)}
	if !s.welcome.Root {
		return os.WriteFile(guestcmd.StandaloneHome+"/.profile", []byte(keepPath), 0o644)
	}
	s.changes.Roots = []string{"/"}
	setDefaults(map[string]string{"LANG": "C.UTF-8", "PIP_BREAK_SYSTEM_PACKAGES": "1"})
	os.Setenv("PATH", os.Getenv("PATH")+":"+guestcmd.StandaloneHome+"/.local/bin")
	return errors.Join(account.CreateDefault(), allowSudo(), os.MkdirAll("/etc/profile.d", 0o755), os.WriteFile("/etc/profile.d/00-corf.sh", []byte(keepPath), 0o644))
}

// keepPath gives a login shell back the PATH that it was started with, which /etc/profile may have replaced.
const keepPath = `[ -z "${CORF_PATH:-}" ] || PATH=$CORF_PATH; unset CORF_PATH` + "\n"

// launchStandalone starts a command as its user, in a directory that may be relative to that user's home.
func (s *server) launchStandalone(command wire.Command) (*process, error) {
	user, err := account.Find(command.User)
	if err != nil {
		return nil, err
	}
	command.User, command.Dir = user.Name, user.Resolve(command.Dir)
	if info, err := os.Stat(command.Dir); err != nil || !info.IsDir() {
		return nil, &wire.Error{Code: wire.CodeInvalid, Message: "cwd '" + command.Dir + "' does not exist"}
	}
	path := os.Getenv("PATH")
	for _, pair := range command.Env {
		if own, isPath := strings.CutPrefix(pair, "PATH="); isPath {
			path = own
		}
	}
	command.Env = append([]string{"USER=" + user.Name, "LOGNAME=" + user.Name, "PWD=" + command.Dir, "CORF_PATH=" + path}, command.Env...)
	timeout := command.Timeout
	command.Timeout = 0
	p, err := s.launch(command)
	if err == nil && timeout > 0 {
		go s.enforceTimeout(p, timeout)
	}
	return p, err
}

// enforceTimeout ends only the process itself: programs for E2B count on the servers that it has started to go on.
func (s *server) enforceTimeout(p *process, timeout time.Duration) {
	if !s.pauser.Sleep(timeout, p.done) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tree.Running() {
		p.exit.TimedOut = true
		_ = syscall.Kill(p.pid, syscall.SIGKILL)
	}
}

func (s *server) signal(args wire.SignalArgs) (wire.None, error) {
	p, err := s.find(args.ID)
	if err != nil {
		return wire.None{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.exit.Killed = p.exit.Killed || p.tree.Running() && syscall.Signal(args.Signal) == syscall.SIGKILL
	p.tree.Signal(syscall.Signal(args.Signal))
	return wire.None{}, nil
}

// killAll ends every process. A command that is asked for meanwhile waits, or it would be ended too.
func (s *server) killAll(wire.None) (wire.None, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return wire.None{}, kernel.KillDescendants()
}

func (s *server) pause(paused bool) (wire.None, error) {
	if paused {
		s.pauser.Pause()
	} else {
		s.pauser.Resume()
	}
	return wire.None{}, nil
}

func describeFiles(stream net.Conn, args wire.DescribeArgs) error {
	return sendOutput(stream, func(w io.Writer) error {
		return userfiles.Describe(args, func(entry wire.Entry) error { return json.NewEncoder(w).Encode(entry) })
	})
}

func putFile(stream net.Conn, args wire.PutArgs) error {
	file, entry, err := userfiles.Create(args)
	if err != nil {
		return err
	}
	defer file.Close()
	if wire.Reply(stream, entry, nil) != nil {
		return nil
	}
	return receiveOutput(stream, func(content io.Reader) error {
		_, err := io.Copy(file, content)
		return cmp.Or(err, file.Close())
	})
}

func watchDir(stream net.Conn, args wire.WatchArgs) error {
	watcher, err := userfiles.Watch(args)
	if err != nil {
		return err
	}
	defer watcher.Close()
	if wire.Reply(stream, wire.None{}, nil) != nil {
		return nil
	}
	whenReaderLeaves(stream, func() { watcher.Close() })
	events := json.NewEncoder(wire.OutputWriter(stream))
	return watcher.Run(func(change wire.Change) error { return events.Encode(change) })
}

func (s *server) packChanges(stream net.Conn, _ wire.None) error {
	return sendOutput(stream, func(w io.Writer) error {
		if wereRunning := s.pauser.Pause(); wereRunning {
			defer s.pauser.Resume()
		}
		return s.changes.Pack(w)
	})
}

func applyChanges(stream net.Conn, _ wire.None) error {
	if wire.Reply(stream, wire.None{}, nil) != nil {
		return nil
	}
	return receiveOutput(stream, changes.Apply)
}
