package kernel

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// HideFromCommands closes /proc/PID/mem and /proc/PID/fd to this user's other processes.
func HideFromCommands() error {
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

// adoptOrphans makes the guest the parent of orphaned processes, even where it is not PID 1.
func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// killFirstOnOOM makes the kernel end pid, and never the guest, when memory runs out.
func killFirstOnOOM(pid int) {
	asOwnerOf(pid, func() { _ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0) })
}

// A resourceLimit has a number, and a row in /proc/PID/limits.
type resourceLimit struct {
	resource int
	row      string
}

// tagLimit returns a limit that is not enforced, and so can carry a mark: the one on file locks or, under gVisor, which cannot set that, on resident memory.
var tagLimit = sync.OnceValue(func() resourceLimit {
	var locks unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &locks) == nil && unix.Setrlimit(unix.RLIMIT_LOCKS, &locks) == nil {
		return resourceLimit{unix.RLIMIT_LOCKS, "Max file locks"}
	}
	return resourceLimit{unix.RLIMIT_RSS, "Max resident set"}
})

// tagChildren marks the processes that are started from now on. The mark is
// a limit, which is inherited through setsid, double forks and a cleared environment.
func tagChildren(tag uint64) {
	_ = unix.Setrlimit(tagLimit().resource, &unix.Rlimit{Cur: tag, Max: unix.RLIM_INFINITY})
}

// tagOf returns the mark of tagChildren. For another user's process, only the slower way through /proc is open.
func tagOf(pid int) (tag uint64) {
	var limit unix.Rlimit
	if unix.Prlimit(pid, tagLimit().resource, nil, &limit) == nil || os.Getuid() != 0 {
		return limit.Cur
	}
	limits, _ := os.ReadFile(fmt.Sprintf("/proc/%d/limits", pid))
	_, rest, _ := bytes.Cut(limits, []byte(tagLimit().row))
	_, _ = fmt.Sscan(string(rest), &tag)
	return tag
}

// liveProcesses lists every process that is not a zombie.
func liveProcesses() []Process {
	entries, _ := os.ReadDir("/proc")
	var live []Process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
		p := Process{PID: pid}
		var state rune
		var group int
		if _, err := fmt.Sscanf(string(afterName), " %c %d %d %d", &state, &p.parent, &group, &p.session); err != nil || state == 'Z' {
			continue
		}
		p.tag = tagOf(pid)
		live = append(live, p)
	}
	return live
}

// EnvironmentOf returns the variables that a process started with, if it is this user's.
func EnvironmentOf(pid int) []string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return strings.Split(string(content), "\x00")
}

// WidenPipe enlarges a pipe's buffer. It fails on a terminal, and past the user's quota.
func WidenPipe(pipe *os.File, size int) bool {
	raw, err := pipe.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { _, err = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, size) })
	}
	return err == nil
}

// IsReadOnly reports whether path is on a read-only mount.
func IsReadOnly(path string) bool {
	var mount unix.Statfs_t
	return unix.Statfs(path, &mount) == nil && mount.Flags&unix.ST_RDONLY != 0
}

// IsInMemory reports whether path is on a tmpfs.
func IsInMemory(path string) bool {
	var mount unix.Statfs_t
	return unix.Statfs(path, &mount) == nil && mount.Type == unix.TMPFS_MAGIC
}

// IsOverlay reports whether path is on an overlay file system, as a container's root usually is.
func IsOverlay(path string) bool {
	var mount unix.Statfs_t
	return unix.Statfs(path, &mount) == nil && mount.Type == unix.OVERLAYFS_SUPER_MAGIC
}

// SyncFileSystem flushes the file system that holds root, which is far quicker than a sync of each new file.
func SyncFileSystem(root *os.Root) error {
	dir, err := root.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	return unix.Syncfs(int(dir.Fd()))
}
