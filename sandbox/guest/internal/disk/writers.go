package disk

import (
	"github.com/corf-dev/corf/sandbox/guest/internal/kernel"
)

// writers finds the commands that fill the disk, so that a server or an rm beside them lives on.
type writers struct {
	before map[kernel.Tree]kernel.Written // at the last search
}

// find returns the commands that have written the most since it was last called.
func (w *writers) find() []kernel.Tree {
	toDisk, anywhere := map[kernel.Tree]int64{}, map[kernel.Tree]int64{}
	now := kernel.WrittenByTree()
	for tree, written := range now {
		toDisk[tree], anywhere[tree] = written.ToDisk-w.before[tree].ToDisk, written.Anywhere-w.before[tree].Anywhere
	}
	w.before = now
	if found := largest(toDisk); found != nil {
		return found
	}
	return largest(anywhere) // the kernel counts no write to a tmpfs or a network mount as one to a disk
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
