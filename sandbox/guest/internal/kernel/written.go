package kernel

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
)

// Written counts the bytes that processes have written, those that they have waited for included.
type Written struct {
	ToDisk int64
	// Anywhere includes pipes and sockets.
	Anywhere int64
}

// WrittenByTree returns what each command of an isolated sandbox has written. A command counts while any of its processes lives.
func WrittenByTree() map[Tree]Written {
	all := map[Tree]Written{}
	for _, p := range liveProcesses() {
		if p.PID == os.Getpid() || p.parent == 0 || p.tag < firstTag || p.tag > firstTag+tags {
			continue // the guest, or a program that an engine has started to connect to it
		}
		var counters []byte
		asOwnerOf(p.PID, func() { counters, _ = os.ReadFile(fmt.Sprintf("/proc/%d/io", p.PID)) })
		tree := Tree{session: -1, tag: p.tag}
		all[tree] = Written{all[tree].ToDisk + counter(counters, "\nwrite_bytes:"), all[tree].Anywhere + counter(counters, "\nwchar:")}
	}
	return all
}

func counter(counters []byte, name string) (value int64) {
	_, rest, _ := bytes.Cut(counters, []byte(name))
	_, _ = fmt.Sscan(string(rest), &value)
	return value
}

// Trees returns the commands of an isolated sandbox that have a process left.
func Trees() []Tree { return slices.Collect(maps.Keys(WrittenByTree())) }
