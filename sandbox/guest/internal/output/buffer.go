// Package output keeps the output of a sandbox's process, so that the gateway can read it from any offset.
package output

import (
	"context"
	"io"
	"sort"
	"sync"

	"github.com/corf-dev/corf/sandbox/internal/wire"
)

const (
	maxChunk  = 128 << 10
	headSize  = 24 << 10  // the start of merged output that is always kept; longer output also goes to a file
	tailSize  = 256 << 10 // the end of merged output that is kept
	maxUnsent = 1 << 20   // how much lossless output may be unread before the process has to wait
	maxChunks = 16 << 10  // bounds lossless output that alternates between descriptors
)

type chunk struct {
	kind   byte
	offset int64
	data   []byte
}

func (c chunk) end() int64 { return c.offset + int64(len(c.data)) }

// Buffer holds what a process wrote, addressed by byte offset, in bounded memory.
type Buffer struct {
	lossless bool

	mu      sync.Mutex
	changed sync.Cond
	head    []byte
	recent  []chunk
	file    outputFile
	size    int64
	sent    int64 // the furthest offset given to a reader
	exited  bool
	closed  bool
}

// New returns an empty buffer. Unless it is lossless, it keeps long output in a file at path.
func New(lossless bool, path string) *Buffer {
	b := &Buffer{lossless: lossless, file: outputFile{path: path}}
	b.changed.L = &b.mu
	return b
}

type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

func (b *Buffer) writer(kind byte) io.Writer {
	return writerFunc(func(data []byte) { b.append(kind, data) })
}

func (b *Buffer) append(kind byte, data []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.lossless && !b.exited && b.size-b.sent > maxUnsent {
		b.changed.Wait()
	}
	if !b.lossless {
		b.keepForLater(data)
	}
	if last := len(b.recent) - 1; last >= 0 && b.recent[last].kind == kind && len(b.recent[last].data)+len(data) <= maxChunk/4 {
		b.recent[last].data = append(b.recent[last].data, data...)
	} else {
		b.recent = append(b.recent, chunk{kind, b.size, append([]byte(nil), data...)})
	}
	b.size += int64(len(data))
	b.trim()
	b.changed.Broadcast()
}

func (b *Buffer) keepForLater(data []byte) {
	if b.size+int64(len(data)) > headSize {
		if b.size <= headSize {
			b.file.create(b.head)
		}
		b.file.append(data)
	}
	b.head = append(b.head, data[:min(len(data), headSize-len(b.head))]...)
}

// trim drops old chunks. Lossless output keeps what may still be in flight,
// which a reader asks for again after its stream broke.
func (b *Buffer) trim() {
	keepFrom := b.size - tailSize
	if b.lossless {
		keepFrom = b.sent - wire.Window - 2*maxChunk
	}
	for b.recent[0].end() <= keepFrom || len(b.recent) > maxChunks && b.recent[0].end() <= b.sent {
		b.recent[0] = chunk{}
		b.recent = b.recent[1:]
	}
}

// next waits for output at or after offset, and returns the first that is kept.
// It reports false if the buffer is closed, or ctx ends, before there is any.
func (b *Buffer) next(ctx context.Context, offset int64) (chunk, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for offset >= b.size {
		if b.closed || ctx.Err() != nil {
			return chunk{}, false
		}
		b.changed.Wait()
	}
	if offset < int64(len(b.head)) {
		return chunk{wire.KindStdout, offset, b.head[offset:]}, true
	}
	c := b.recent[sort.Search(len(b.recent), func(i int) bool { return b.recent[i].end() > offset })]
	if c.offset < offset {
		c.offset, c.data = offset, c.data[offset-c.offset:]
	}
	b.sent = max(b.sent, c.end())
	b.changed.Broadcast()
	return c, true
}

// Wake makes waiting readers look at their contexts.
func (b *Buffer) Wake() { b.update(func() {}) }

// StopWaiting keeps writes from waiting for a reader, once the process has exited.
func (b *Buffer) StopWaiting() { b.update(func() { b.exited = true }) }

// Close marks the output as complete.
func (b *Buffer) Close() {
	b.update(func() {
		b.closed = true
		b.file.close()
	})
}

func (b *Buffer) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	b.changed.Broadcast()
}

// Extent returns how much was written, and the file that holds it, if any.
func (b *Buffer) Extent() (size int64, file string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.file.size > 0 {
		file = b.file.path
	}
	return b.size, file
}

// Send writes the output from offset on as frames, until it reaches until, the buffer is closed, or ctx ends.
func (b *Buffer) Send(ctx context.Context, stream io.Writer, offset, until int64) error {
	for offset < until {
		c, ok := b.next(ctx, offset)
		if !ok {
			break
		}
		if c.offset > offset {
			if err := wire.Send(stream, wire.Event{Skipped: c.offset - offset}); err != nil {
				return err
			}
		}
		if err := wire.WriteFrame(stream, c.kind, c.data); err != nil {
			return err
		}
		offset = c.end()
	}
	return nil
}
