// Package kernel holds the guest's dealings with the operating system: starting, finding,
// measuring and ending trees of processes, and protecting the guest from them.
package kernel

import (
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/corf-dev/corf/internal/backoff"
)

const (
	termGrace = time.Second // for a program to clean up after SIGTERM
	// KillGrace is how long a process may take to end after SIGKILL.
	KillGrace = 10 * time.Second
)

// Process is an entry of the process table.
type Process struct {
	PID, parent, session int
	tag                  uint64
}

// A Tree is a command and all that it started, including processes that left its session or lost their parent.
type Tree struct {
	session int // the command's pid, or -1 once that may have been reused
	tag     uint64
}

// Running reports whether the command itself has yet to exit.
func (t Tree) Running() bool { return t.session > 0 }

// PID returns the command's own process id, while it runs.
func (t Tree) PID() int { return t.session }

// MarkExited records that the command has exited, after which another process may get its pid.
func (t *Tree) MarkExited() { t.session = -1 }

func (t Tree) members() []int {
	return Family(func(p Process) bool { return p.session == t.session || p.tag == t.tag })
}

// Family lists the live processes that match or descend from one that does, but never this one.
func Family(match func(Process) bool) (pids []int) {
	children := map[int][]int{}
	for _, p := range liveProcesses() {
		switch {
		case p.PID == os.Getpid():
		case match(p):
			pids = append(pids, p.PID)
		default:
			children[p.parent] = append(children[p.parent], p.PID)
		}
	}
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
	}
	return pids
}

// Signal sends a signal to all members, and reports whether there were any.
func (t Tree) Signal(signal syscall.Signal) (found bool) {
	members := t.members()
	for _, pid := range members {
		_ = syscall.Kill(pid, signal)
	}
	return len(members) > 0
}

// End ends all members, and returns once no member is left.
func (t Tree) End() error {
	start := time.Now()
	signal := syscall.SIGTERM
	pauses := backoff.Policy{Min: time.Millisecond, Max: 50 * time.Millisecond}
	for round := 0; t.Signal(signal); round++ {
		time.Sleep(pauses.Delay(round))
		switch waited := time.Since(start); {
		case waited < termGrace:
			signal = syscall.SIGCONT // a stopped process cannot act on SIGTERM
		case waited < KillGrace:
			signal = syscall.SIGKILL
		default:
			return errors.New("some of the command's processes survive SIGKILL")
		}
	}
	return nil
}

// Kill is like End, but gives the members no time to clean up.
func (t Tree) Kill() {
	for start := time.Now(); t.Signal(syscall.SIGKILL) && time.Since(start) < termGrace; {
		time.Sleep(time.Millisecond)
	}
}

func descendants() []int { return Family(func(p Process) bool { return p.parent == os.Getpid() }) }

// KillDescendants returns once the guest is the only process left.
func KillDescendants() error {
	for deadline := time.Now().Add(KillGrace); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		pids := descendants()
		if len(pids) == 0 {
			return nil
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	return errors.New("some processes survive SIGKILL")
}
