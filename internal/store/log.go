package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const syncDelay = 100 * time.Millisecond

// Log is a file of JSON lines that only grows. It is safe for concurrent use.
type Log struct {
	file *os.File

	mu      sync.Mutex
	size    int64
	waiting []func() // for the timer's sync
	timer   *time.Timer

	flushMu sync.Mutex // makes Close wait for a flush that is under way

	syncMu sync.Mutex
	synced int64
}

// OpenLog opens or creates the log at path, unless its version is above newest. A last line
// that a crash cut short was never acknowledged; it is moved to path + ".torn" and reported.
func OpenLog(path string, newest int) (*Log, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, explain(err)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, explain(err)
	}
	l := &Log{file: file}
	if err := l.prepare(newest); err != nil {
		file.Close()
		return nil, err
	}
	return l, nil
}

func (l *Log) prepare(newest int) (err error) {
	if l.size, err = l.file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	if l.size == 0 {
		return flush(filepath.Dir(l.file.Name()))
	}
	// A log gives its version in a header, or in every line.
	if err := cmp.Or(l.refuseNewer(l.Forward(), newest), l.refuseNewer(l.Backward(), newest)); err != nil {
		return err
	}
	return l.mend()
}

// refuseNewer goes by the first of lines that parses. Damage is for whoever reads the log to name.
func (l *Log) refuseNewer(lines iter.Seq2[[]byte, error], newest int) error {
	for line, err := range lines {
		var header struct{ Version int }
		switch {
		case err != nil:
			return err
		case json.Unmarshal(line, &header) != nil:
		case header.Version > newest:
			return TooNew(l.file.Name(), header.Version, newest)
		default:
			return nil
		}
	}
	return nil
}

func (l *Log) mend() error {
	for last, err := range l.Backward() {
		switch {
		case err != nil || bytes.HasSuffix(last, []byte("\n")):
			return err
		case json.Valid(last): // as an editor may save it
			return l.AppendLine([]byte("\n"))
		}
		// A full disk is one way in which lines are torn, and must not keep them from being mended.
		torn := l.file.Name() + ".torn"
		if err := Replace(torn, last); IsFull(err) {
			torn = "nowhere, since the disk is full"
		} else if err != nil {
			return err
		}
		slog.Warn("removed an unfinished last line", "file", l.file.Name(), "keptIn", torn)
		l.size -= int64(len(last))
		return l.file.Truncate(l.size)
	}
	return nil
}

// Append adds record as a line. That survives a killed process, and after Sync a power cut.
func (l *Log) Append(record any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(record); err != nil {
		return err
	}
	return l.AppendLine(line.Bytes())
}

// AppendLine adds an encoded line, with its newline, whole or not at all.
func (l *Log) AppendLine(line []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, err := l.file.Write(line); err != nil {
		return errors.Join(explain(err), l.file.Truncate(l.size))
	}
	l.size += int64(len(line))
	return nil
}

// Size returns the log's length in bytes.
func (l *Log) Size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.size
}

// Sync returns once all that was appended before the call is on disk.
// Callers that wait together share one fsync.
func (l *Log) Sync() error {
	wanted := l.Size()
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	if l.synced >= wanted {
		return nil
	}
	covered := l.Size()
	if err := l.file.Sync(); err != nil {
		return err
	}
	l.synced = covered
	return nil
}

// SyncSoon syncs in the background and then, if that worked, calls each of done.
// It waits a moment first, so that one fsync serves many lines and delays no urgent Sync.
func (l *Log) SyncSoon(done ...func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = append(l.waiting, done...)
	if l.timer == nil {
		l.timer = time.AfterFunc(syncDelay, l.Flush)
	}
}

// Flush does now what SyncSoon has put off.
func (l *Log) Flush() {
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	l.mu.Lock()
	waiting, timer := l.waiting, l.timer
	l.waiting, l.timer = nil, nil
	l.mu.Unlock()
	if timer == nil {
		return
	}
	timer.Stop()
	if err := l.Sync(); err != nil {
		slog.Error("cannot sync", "error", err)
		return
	}
	// Side by side, so that one slow guest holds up no other.
	var calls sync.WaitGroup
	for _, done := range waiting {
		calls.Go(done)
	}
	calls.Wait()
}

// Close syncs and closes the log.
func (l *Log) Close() error {
	l.Flush()
	return errors.Join(l.Sync(), l.file.Close())
}

// Forward yields the log's lines, oldest first.
func (l *Log) Forward() iter.Seq2[[]byte, error] {
	return Lines(io.NewSectionReader(l.file, 0, l.Size()))
}

// Backward yields the log's lines, newest first.
func (l *Log) Backward() iter.Seq2[[]byte, error] { return Backward(l.file, l.Size()) }
