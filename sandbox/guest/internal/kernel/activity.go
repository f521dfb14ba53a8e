package kernel

import (
	"bytes"
	"fmt"
	"os"
	"time"
)

// Activity is what the live processes of a command have done, with those that they have waited for.
// It stays the same while the command is idle.
type Activity struct {
	// ToDisk and Anywhere count written bytes. Anywhere includes pipes and sockets.
	ToDisk, Anywhere int64
	cpu              time.Duration
	lastPID          int
}

// ActivityByTree returns what each command of an isolated sandbox has done. A command counts while any of its processes lives.
func ActivityByTree() map[Tree]Activity {
	all := map[Tree]Activity{}
	for _, p := range liveProcesses() {
		if p.PID == os.Getpid() || p.parent == 0 || p.tag < firstTag || p.tag > firstTag+tags {
			continue // the guest, or a program that an engine has started to connect to it
		}
		var counters []byte
		asOwnerOf(p.PID, func() { counters, _ = os.ReadFile(fmt.Sprintf("/proc/%d/io", p.PID)) })
		tree := Tree{session: -1, tag: p.tag}
		sum := all[tree]
		sum.ToDisk += counter(counters, "\nwrite_bytes:")
		sum.Anywhere += counter(counters, "\nwchar:")
		sum.cpu += cpuTime(p.PID)
		sum.lastPID = max(sum.lastPID, p.PID)
		all[tree] = sum
	}
	return all
}

func counter(counters []byte, name string) (value int64) {
	_, rest, _ := bytes.Cut(counters, []byte(name))
	_, _ = fmt.Sscan(string(rest), &value)
	return value
}
