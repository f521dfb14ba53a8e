package disk

import (
	"maps"
	"slices"

	"github.com/corf-dev/corf/sandbox/guest/internal/kernel"
)

// writers finds the commands that fill the disk, so that a server or an rm beside them lives on.
type writers struct {
	before, now map[kernel.Tree]kernel.Activity // at the last two searches
	// misses counts the searches that have found no writer, since the sandbox passed its limit or one was found.
	misses int
}

// find returns the commands that have written the most since it was last called.
func (w *writers) find() []kernel.Tree {
	toDisk, anywhere := map[kernel.Tree]int64{}, map[kernel.Tree]int64{}
	w.before, w.now = w.now, kernel.ActivityByTree()
	for tree, written := range w.now {
		toDisk[tree], anywhere[tree] = written.ToDisk-w.before[tree].ToDisk, written.Anywhere-w.before[tree].Anywhere
	}
	if found := largest(toDisk); found != nil {
		return found
	}
	return largest(anywhere) // the kernel counts no write to a tmpfs or a network mount as one to a disk
}

// findOrSuspect is like find, for growth that is surely the sandbox's own. Some of that counts as no command's write:
// fallocate and, under gVisor, the writes of a process that has ended. So each miss widens the suspicion.
func (w *writers) findOrSuspect() []kernel.Tree {
	if found := w.find(); found != nil {
		w.misses = 0
		return found
	}
	w.misses++
	all := slices.Collect(maps.Keys(w.now))
	switch w.misses {
	case 1: // the writer may have ended already
		return nil
	case 2, 3: // twice, since a busy command can look idle for a moment
		return slices.DeleteFunc(all, func(tree kernel.Tree) bool { return w.now[tree] == w.before[tree] })
	default:
		w.misses = 0
		return all
	}
}

// largest returns the trees that have written a quarter as much as the busiest, and more than a little.
func largest(written map[kernel.Tree]int64) (trees []kernel.Tree) {
	threshold := int64(slack / 2)
	for _, bytes := range written {
		threshold = max(threshold, bytes/4)
	}
	for tree, bytes := range written {
		if bytes >= threshold {
			trees = append(trees, tree)
		}
	}
	return trees
}
