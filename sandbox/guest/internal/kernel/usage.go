package kernel

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// clockTick is the unit of the times in /proc/PID/stat, on every architecture that Go runs on.
const clockTick = 10 * time.Millisecond

// Measure adds up the usage of the guest and its descendants, since not every sandbox has a cgroup. Without /proc it only counts them.
func Measure() (usage wire.Usage) {
	members := descendants()
	for _, pid := range append(members, os.Getpid()) {
		usage.Memory += proportionalMemory(pid)
		usage.CPU += cpuTime(pid)
	}
	usage.Processes = len(members)
	return usage
}

// proportionalMemory counts a shared page once in all, which matters for Chromium.
func proportionalMemory(pid int) int64 {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	_, rest, _ := strings.Cut(string(rollup), "\nPss:")
	var kibibytes int64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}

// cpuTime includes the children that pid has waited for: fields 14 to 17 in proc_pid_stat(5).
func cpuTime(pid int) (spent time.Duration) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	for _, field := range fields[min(11, len(fields)):min(15, len(fields))] {
		ticks, _ := strconv.Atoi(field)
		spent += time.Duration(ticks) * clockTick
	}
	return spent
}
