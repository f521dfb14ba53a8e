package channel

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/corf-dev/corf/internal/store"
)

const (
	keptIDs   = 1000
	maxQueued = 10_000
	// messageExt is the extension of a queued message's file.
	messageExt = ".letter"
)

// An outboxMessage is a text and files for one chat. It is stored in a file of its own until all of it has been sent.
type outboxMessage struct {
	Version int      `json:"version"`
	ID      string   `json:"id"`
	Route   route    `json:"route"`
	Text    string   `json:"text,omitempty"`
	Buttons []Button `json:"buttons,omitempty"`
	Files   []File   `json:"files,omitempty"`
	// Sent counts the text parts and files that have been sent.
	Sent int `json:"sent,omitempty"`
}

// A queueEntry is the in-memory record of a queued message: its file, and the state of its retries.
type queueEntry struct {
	path, id     string
	route        route
	failures     int
	unanswered   int       // attempts at the next part that timed out
	failingSince time.Time // when sending first failed
	notBefore    time.Time
}

// outbox is the durable queue of outgoing messages. It remembers recent ids, so that no message is queued twice.
type outbox struct {
	dir  string
	seen *store.Document[seenFile]

	mu      sync.Mutex
	waiting []*queueEntry
	changed chan struct{} // closed, and replaced, when a message is added
}

// seenFile holds the digests of the latest messages' ids.
type seenFile struct {
	IDs []string `json:"ids"`
}

func openOutbox(dir string) (*outbox, error) {
	seen, err := store.OpenDocument[seenFile](filepath.Join(dir, "seen.json"), version)
	if err != nil {
		return nil, err
	}
	o := &outbox{dir: dir, seen: seen, changed: make(chan struct{})}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); filepath.Ext(path) == messageExt {
			err = errors.Join(err, o.load(path))
		}
	}
	return o, err
}

// load queues a stored message, or sets its file aside if that is damaged.
func (o *outbox) load(path string) error {
	var m outboxMessage
	if err := store.Load(path, version, &m); errors.Is(err, store.ErrDamaged) {
		return store.SetAsideFile(path, err)
	} else if err != nil {
		return err
	}
	o.waiting = append(o.waiting, &queueEntry{path: path, id: m.ID, route: m.Route})
	return nil
}

// remember records a message's id as seen.
func (o *outbox) remember(id string) error {
	return o.seen.Update(func(f *seenFile) error {
		if !slices.Contains(f.IDs, digest(id)) {
			f.IDs = append(f.IDs[max(len(f.IDs)-keptIDs+1, 0):], digest(id))
		}
		return nil
	})
}

func digest(id string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(id))) }

// add queues a message, and returns once it is on disk. A message whose id was seen before is ignored.
func (o *outbox) add(m outboxMessage) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if slices.Contains(o.seen.Get().IDs, digest(m.ID)) || slices.ContainsFunc(o.waiting, func(e *queueEntry) bool { return e.id == m.ID }) {
		return nil
	} else if len(o.waiting) >= maxQueued {
		return fmt.Errorf("%d replies already wait to be sent: see `corf channels`", maxQueued)
	}
	m.Version = version
	path := filepath.Join(o.dir, fmt.Sprintf("%020d%s", time.Now().UnixNano(), messageExt))
	if err := store.Save(path, m); err != nil {
		return err
	}
	o.waiting = append(o.waiting, &queueEntry{path: path, id: m.ID, route: m.Route})
	close(o.changed)
	o.changed = make(chan struct{})
	return o.remember(m.ID)
}

// drop removes the queued messages whose route matches.
func (o *outbox) drop(match func(route) bool) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.waiting = slices.DeleteFunc(o.waiting, func(e *queueEntry) bool {
		if match(e.route) {
			err = errors.Join(err, os.Remove(e.path))
		}
		return match(e.route)
	})
	return err
}

func (o *outbox) count(channel string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(o.waiting), func(e *queueEntry) bool { return e.route.Channel != channel }))
}

// next waits until a message of the channel is due, and returns it. Each chat's messages come in order. It returns nil
// once ctx ends.
func (o *outbox) next(ctx context.Context, channel string) *queueEntry {
	for ctx.Err() == nil {
		o.mu.Lock()
		waiting, changed := slices.Clone(o.waiting), o.changed
		o.mu.Unlock()
		held, wait := map[string]bool{}, time.Hour
		for _, e := range waiting {
			chat := comparableID(channel, e.route.ID)
			if e.route.Channel != channel || held[chat] {
				continue
			} else if !time.Now().Before(e.notBefore) {
				return e
			}
			held[chat], wait = true, min(wait, time.Until(e.notBefore))
		}
		select {
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return nil
}

// saveProgress stores a message of which more has been sent, and reports false if it was dropped meanwhile.
func (o *outbox) saveProgress(e *queueEntry, m outboxMessage) (queued bool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !slices.Contains(o.waiting, e) {
		return false, nil
	}
	return true, store.Save(e.path, m)
}

// finish removes a message from the queue. If it was not sent, its file is kept with the suffix ".failed".
func (o *outbox) finish(e *queueEntry, sent bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	i := slices.Index(o.waiting, e)
	if i < 0 {
		return nil // it was dropped while it was being sent
	}
	o.waiting = slices.Delete(o.waiting, i, i+1)
	// add has recorded the id already, unless a crash or a full disk stopped it.
	err := o.remember(e.id)
	if sent {
		return errors.Join(err, os.Remove(e.path))
	}
	return errors.Join(err, os.Rename(e.path, e.path+".failed"))
}
