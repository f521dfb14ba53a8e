package kernel

import (
	"slices"
	"sync"
	"syscall"
	"time"
)

// Pauser stops and continues all of the guest's descendants, and keeps a clock that stands still meanwhile.
// Its zero value is ready to use.
type Pauser struct {
	mu        sync.Mutex
	pausedAt  time.Time     // zero while the processes run
	pausedFor time.Duration // the length of all pauses that have ended
}

// Pause stops the processes, and reports whether they were running.
func (p *Pauser) Pause() (wereRunning bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A process may fork before it is stopped, so look again until there is no new one.
	for stopped, found := map[int]bool{}, true; found; {
		found = false
		for _, pid := range descendants() {
			if !stopped[pid] {
				stopped[pid], found = true, true
				_ = syscall.Kill(pid, syscall.SIGSTOP)
			}
		}
	}
	wereRunning = p.pausedAt.IsZero()
	if wereRunning {
		p.pausedAt = time.Now()
	}
	return wereRunning
}

// Resume lets the processes go on. Children come first, or a shell would take its job to be suspended.
func (p *Pauser) Resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pausedAt.IsZero() {
		return
	}
	for _, pid := range slices.Backward(descendants()) {
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}
	p.pausedFor, p.pausedAt = p.pausedFor+time.Since(p.pausedAt), time.Time{}
}

func (p *Pauser) now() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pausedAt.IsZero() {
		return time.Now().Add(-p.pausedFor)
	}
	return p.pausedAt.Add(-p.pausedFor)
}

// Sleep waits until the processes have been running for d, and reports whether that came before cancel was closed.
func (p *Pauser) Sleep(d time.Duration, cancel <-chan struct{}) bool {
	const minWait = 50 * time.Millisecond // so that a pause just before the end is no busy loop
	for end := p.now().Add(d); d > 0; d = end.Sub(p.now()) {
		select {
		case <-time.After(max(d, minWait)):
		case <-cancel:
			return false
		}
	}
	return true
}
