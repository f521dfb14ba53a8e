package store

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/corf-dev/corf/internal/backoff"
)

const roomInterval = 500 * time.Millisecond

// IsFull reports whether a write failed because the disk or the quota is full.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// A WriteError is a failure to save, as opposed to a fault in what was to be saved.
type WriteError struct{ cause error }

func (e WriteError) Unwrap() error { return e.cause }

func (e WriteError) Error() string {
	if IsFull(e.cause) {
		return fmt.Sprintf("the disk is full: free some space on it (%v)", e.cause)
	}
	return e.cause.Error()
}

// AwaitRoom repeats write while the disk is full, until ctx ends. It is for work that was already
// acknowledged, and so cannot be refused. Before it starts to wait, it calls waiting with the error.
func AwaitRoom(ctx context.Context, waiting func(full error), write func() error) error {
	err := write()
	if IsFull(err) {
		waiting(err)
	}
	for ; IsFull(err); err = write() {
		if err := backoff.Sleep(ctx, roomInterval); err != nil {
			return err
		}
	}
	return err
}
