//go:build !linux

package kernel

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// macOS is only ever a target without isolation, and lacks most of what kernel_linux.go uses.

func adoptOrphans()      {}
func killFirstOnOOM(int) {}
func tagChildren(uint64) {}

// HideFromCommands does nothing.
func HideFromCommands() error { return nil }

// IsReadOnly reports false.
func IsReadOnly(string) bool { return false }

// IsInMemory reports false.
func IsInMemory(string) bool { return false }

// IsOverlay reports false.
func IsOverlay(string) bool { return false }

// liveProcesses lists every process that is not a zombie.
func liveProcesses() []Process {
	const zombie = 5 // SZOMB in <sys/proc.h>
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var live []Process
	for _, p := range all {
		if p.Proc.P_stat != zombie {
			session, _ := unix.Getsid(int(p.Proc.P_pid))
			live = append(live, Process{PID: int(p.Proc.P_pid), parent: int(p.Eproc.Ppid), session: session})
		}
	}
	return live
}

// EnvironmentOf returns the variables that a process started with, after its arguments.
func EnvironmentOf(pid int) []string {
	content, _ := unix.SysctlRaw("kern.procargs2", pid)
	return strings.Split(string(content), "\x00")
}

// WidenPipe reports false.
func WidenPipe(*os.File, int) bool { return false }

// SyncFileSystem flushes all file systems.
func SyncFileSystem(*os.Root) error { return unix.Sync() }
