// Package disk keeps a sandbox within its limit on disk, and off the last free space of the disks that it writes to.
//
// No back end has quotas to give, so a Watcher polls. Asking for a disk's free space costs microseconds, and
// bounds how much the sandbox can have grown. Its files are added up only when that bound passes the limit.
package disk

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corf-dev/corf/sandbox/guest/internal/kernel"
	"github.com/corf-dev/corf/sandbox/internal/wire"
)

const (
	// slack is the growth that passes where there is no room, so that commands which only look or remove still work.
	slack = 1 << 20
	// fastest is the rate, in bytes a second, for which the pause between two checks is chosen.
	fastest = 2 << 30

	minPause, maxPause = 10 * time.Millisecond, 2 * time.Second
	// Files that others remove can hide the sandbox's growth, so its size is not trusted for longer than this.
	maxAge = 10 * time.Second
	// alertTime is how long after a command's start, or the last change on a disk, checks stay frequent.
	alertTime = 2 * time.Second
)

// Watcher stops the commands that write past a limit.
type Watcher struct {
	areas []Area
	wake  chan struct{}
	limit atomic.Int64
	// These count how often the limit was passed, and how often a command was stopped for the reserve.
	pastLimit, pastReserve atomic.Int64

	mu       sync.Mutex
	volumes  []*volume
	writers  writers
	size     int64 // at the last measurement
	growth   int64 // of the volumes' used space since then
	allowed  int64 // the limit, or a little more than size while that is past it
	measured time.Time
	cost     time.Duration // of the last measurement
}

// Watch returns a Watcher for the places where commands can write. It runs until the guest ends.
func Watch(areas ...Area) *Watcher {
	w := &Watcher{areas: areas, wake: make(chan struct{}, 1), volumes: volumesOf(areas)}
	go w.poll()
	return w
}

// SetLimit sets the bytes that the areas may hold together. Zero is no limit. What they hold already stops no command.
func (w *Watcher) SetLimit(limit int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.limit.Swap(limit) != limit && limit > 0 {
		w.measure()
		w.allowed = max(limit, w.size+slack)
	}
}

// Begin notes the start of a command. At the command's end, passed names a limit that was passed meanwhile, or returns "".
func (w *Watcher) Begin() (passed func() string) {
	select {
	case w.wake <- struct{}{}:
	default:
	}
	pastLimit, pastReserve := w.pastLimit.Load(), w.pastReserve.Load()
	return func() string {
		if w.limit.Load() > 0 {
			w.check()
		}
		switch {
		case w.pastLimit.Load() > pastLimit:
			return wire.LimitDisk
		case w.pastReserve.Load() > pastReserve:
			return wire.LimitReserve
		}
		return ""
	}
}

// Admit returns an error if the guest itself should not write that many more bytes.
func (w *Watcher) Admit(size int64) error {
	w.check()
	w.mu.Lock()
	defer w.mu.Unlock()
	limit := w.limit.Load()
	if limit > 0 && w.size+w.growth+size > limit {
		w.measure()
	}
	if limit > 0 && size > 0 && w.size+size > limit {
		return errors.New("the workspace and home would pass the sandbox's disk limit: remove some files first")
	}
	if size > slack && size > w.volumes[0].free-w.volumes[0].reserve {
		return errors.New("the disk is nearly full, and the rest is kept in reserve: remove some files first")
	}
	return nil
}

func (w *Watcher) poll() {
	for alert := time.Now(); ; {
		pause, changed := w.check()
		if changed {
			alert = time.Now()
		} else if time.Since(alert) > alertTime {
			pause = max(pause, maxPause/4)
		}
		select {
		case <-time.After(pause):
		case <-w.wake:
			alert = time.Now()
		}
	}
}

// check stops the writers if a limit is passed. It returns how long the next check can wait, and whether a disk has filled further.
func (w *Watcher) check() (pause time.Duration, changed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	room := int64(fastest * maxPause.Seconds())
	for _, v := range w.volumes {
		grown, passed := v.update()
		if passed && w.stop(w.writers.find(), &w.pastReserve) {
			v.update()
		}
		if passed {
			v.floor = v.free
		}
		w.growth, changed, room = w.growth+grown, changed || grown > 0, min(room, v.free-v.floor)
	}
	if w.limit.Load() > 0 {
		pause = w.checkLimit()
		room = min(room, w.allowed-w.size-w.growth)
	}
	return max(pause, minPause, time.Duration(room)*time.Second/fastest), changed
}

// checkLimit stops the writers if the areas are too large. It returns how long it took to measure them,
// and the caller pauses as long, so that measuring takes at most half of the time.
func (w *Watcher) checkLimit() time.Duration {
	stale := time.Since(w.measured) > max(maxAge, 20*w.cost) && w.growth > 0
	if w.size+w.growth <= w.allowed && !stale {
		return 0
	}
	w.measure()
	if w.size <= w.limit.Load() {
		w.writers.misses = 0
	}
	if w.size <= w.allowed {
		w.allowed = max(w.limit.Load(), min(w.allowed, w.size+slack))
		return w.cost
	}
	if w.stop(w.writers.findOrSuspect(), &w.pastLimit) {
		w.measure()
	} else {
		w.pastLimit.Add(1)
	}
	w.allowed = max(w.limit.Load(), w.size+slack)
	return w.cost
}

// stop kills trees, and reports whether there were any. It counts first, so that their commands find the cause when they end.
func (w *Watcher) stop(trees []kernel.Tree, count *atomic.Int64) bool {
	if len(trees) > 0 {
		count.Add(1)
	}
	for _, tree := range trees {
		tree.Kill()
	}
	return len(trees) > 0
}

func (w *Watcher) measure() {
	start := time.Now()
	w.size, w.growth = sizeOf(w.areas), 0
	w.measured, w.cost = time.Now(), time.Since(start)
}
