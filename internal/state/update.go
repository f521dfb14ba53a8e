package state

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/corf-dev/corf/internal/store"
)

// lockTimeout is long enough for another process to refresh a login.
const lockTimeout = time.Minute

// Update changes the JSON document at path, in d, under a file lock. It is for the files that both the gateway and the CLI write.
func Update[T any](d Dir, path string, version int, change func(*T) error) error {
	if err := d.Create(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(strings.TrimSuffix(path, ".json") + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); ctx.Err() != nil {
		return fmt.Errorf("another process of Corf's has held %s for %v: end it", lock.Path(), lockTimeout)
	} else if err != nil {
		return err
	}
	file, err := store.OpenDocument[T](path, version)
	if err != nil {
		return err
	}
	return file.Update(change)
}
