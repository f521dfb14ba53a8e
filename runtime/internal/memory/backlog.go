package memory

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"
)

const (
	batchSize    = 32
	batchTimeout = 2 * time.Minute
	// A search waits up to embedWait if at most fewChunks are still to be embedded, and otherwise not at all.
	embedWait = time.Second
	fewChunks = 2 * batchSize
)

// A backlog is one background run that embeds the pending chunks.
type backlog struct {
	started time.Time
	done    chan struct{}
	// These are guarded by the index's mutex.
	ended bool
	err   error
}

// prepare updates the index, embeds the query, and starts embedding the chunks that
// lack vectors. If no model answers, the returned vector is nil.
func (ix *index) prepare(ctx context.Context, query string) (queryVector *vector, notices []string, err error) {
	m, embedded, failure := ix.embedder.query(ctx, ix.ctx, query)
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	} else if failure != nil {
		notices, err = ix.use(func(*store) error { return nil })
		return nil, append(notices, "keyword search only: "+failure.Error()), err
	}
	var work *backlog
	var pending int
	notices, err = ix.use(func(s *store) error {
		if err := s.useModel(m); err != nil {
			return err
		}
		work, pending = ix.embedPending(), len(s.space.pending)
		return nil
	})
	if work == nil {
		return &embedded, notices, err
	}
	if pending <= fewChunks {
		select {
		case <-work.done:
		case <-ctx.Done():
		case <-time.After(time.Until(work.started.Add(embedWait))):
		}
	}
	return &embedded, append(notices, ix.backlogNotices(work)...), err
}

func (ix *index) backlogNotices(work *backlog) []string {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if ix.store == nil || len(ix.store.space.pending) == 0 {
		return nil
	}
	notice := fmt.Sprintf("keyword search only for the passages that are not embedded yet (%d)", len(ix.store.space.pending))
	if work.err != nil {
		notice += ": " + work.err.Error()
	}
	return []string{notice}
}

// embedPending starts embedding the chunks that lack vectors, unless that is under
// way. It returns nil if there are none. The caller holds ix.mu.
func (ix *index) embedPending() *backlog {
	if len(ix.store.space.pending) == 0 || !ix.embedder.serves(ix.store.space.model) {
		return nil
	}
	if last := ix.embedding; last == nil || last.ended {
		work := &backlog{started: time.Now(), done: make(chan struct{})}
		if last != nil {
			work.err = last.err
		}
		ix.embedding = work
		ix.workers.Go(func() { ix.drain(work) })
	}
	return ix.embedding
}

// drain embeds until nothing is pending or something fails. The next search or change starts it again.
func (ix *index) drain(work *backlog) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	for ix.store != nil && len(ix.store.space.pending) > 0 {
		work.err = ix.embedBatch()
		if work.err != nil {
			if ix.ctx.Err() == nil {
				slog.Warn("notes are not embedded", "error", work.err)
			}
			break
		}
	}
	work.ended = true
	close(work.done)
}

// embedBatch embeds one batch. The caller holds ix.mu, which is released during the request.
func (ix *index) embedBatch() error {
	s, m := ix.store, ix.store.space.model
	meanings, texts, err := s.nextBatch()
	if err != nil {
		ix.discard()
		return err
	}
	ix.mu.Unlock()
	vectors, err := ix.embedder.passages(ix.ctx, m, texts)
	ix.mu.Lock()
	if err != nil || ix.store != s || s.space.model != m {
		return err
	}
	err = s.putVectors(meanings, vectors)
	if err != nil {
		ix.discard()
	}
	return err
}

func (s *store) nextBatch() (meanings []digest, texts []string, err error) {
	for meaning := range s.space.pending {
		var headings, text string
		if err := s.db.QueryRow(`SELECT headings, text FROM chunks WHERE meaning = ?`, meaning).Scan(&headings, &text); err != nil {
			return nil, nil, err
		}
		meanings, texts = append(meanings, meaning), append(texts, strings.TrimSpace(headings+"\n"+text))
		if len(texts) == batchSize {
			break
		}
	}
	return meanings, texts, nil
}

func (s *store) putVectors(meanings []digest, vectors []vector) error {
	u, err := s.begin()
	if err != nil {
		return err
	}
	for i, meaning := range meanings {
		// The chunk may have gone meanwhile, or the model refused it.
		if _, wanted := s.space.pending[meaning]; wanted && vectors[i].values != nil {
			s.space.vectors[meaning] = vectors[i]
			u.exec(`REPLACE INTO vectors VALUES (?, ?, ?)`, meaning, s.space.model.ref, vectors[i].values)
		}
		delete(s.space.pending, meaning)
	}
	return u.commit()
}
