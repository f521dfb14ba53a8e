package store

import (
	"fmt"
	"time"
)

// syncDelay is how long SyncSoon waits, so that one fsync serves many lines.
const syncDelay = 100 * time.Millisecond

// Sync returns once all lines appended before the call are on disk.
// Callers that wait together share one fsync.
//
// After a failed fsync the kernel may drop the unwritten data and report success the next
// time. So the first failure is final: every later Append and Sync returns it.
func (l *Log) Sync() error {
	wanted := l.Size()
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	if l.synced >= wanted {
		return nil
	}
	l.mu.Lock()
	size, failure := l.size, l.failure
	l.mu.Unlock()
	if failure != nil {
		return failure
	}
	if err := l.file.Sync(); err != nil {
		return l.fail(err)
	}
	l.synced = size
	return nil
}

func (l *Log) fail(cause error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The cause is not wrapped: AwaitRoom must not wait for this error to pass.
	l.failure = WriteError{fmt.Errorf("%s could not be flushed to disk (%s): check the disk, then restart Corf", l.file.Name(), cause.Error())}
	if !l.closed {
		failedLogs.Store(l, l.failure)
	}
	return l.failure
}

// SyncSoon syncs the log in the background. If that fails, the next Append or Sync returns the error.
func (l *Log) SyncSoon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.syncScheduled {
		return
	}
	l.syncScheduled = true
	time.AfterFunc(syncDelay, func() {
		l.mu.Lock()
		l.syncScheduled = false
		l.mu.Unlock()
		_ = l.Sync() // finds nothing to do if the log was closed meanwhile
	})
}
