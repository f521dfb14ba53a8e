package store

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"
)

const roomInterval = 500 * time.Millisecond

// IsFull reports whether a write failed for want of room.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

func explain(err error) error {
	if IsFull(err) {
		return fmt.Errorf("the disk is full: free some space on it (%w)", err)
	}
	return err
}

// AwaitRoom repeats a write for as long as the disk is full, or until ctx ends. It is for
// work that was promised, and so cannot be refused. If it has to wait, it first calls waiting.
func AwaitRoom(ctx context.Context, waiting func(full error), write func() error) error {
	err := write()
	if IsFull(err) {
		waiting(err)
	}
	for ; IsFull(err); err = write() {
		select {
		case <-time.After(roomInterval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return err
}
