// Package child runs programs that may start others, and need no terminal.
package child

import (
	"context"
	"os/exec"
	"syscall"
	"time"
)

// Command is [exec.CommandContext], except that the end of ctx also ends all that the program has started.
// Otherwise those would live on with its output open, and Wait would wait for them.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, name, args...)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second // for one that has left the group, or was left in the background
	return command
}
