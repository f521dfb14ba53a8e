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
	"slices"
	"sync"
)

// Log is a file of JSON lines that only grows. It is safe for concurrent use.
type Log struct {
	file *os.File

	mu            sync.Mutex
	size          int64
	failure       error // set once an fsync has failed
	closed        bool
	syncScheduled bool

	syncMu sync.Mutex
	synced int64
}

// OpenLog opens or creates the log at path, and fails if the log's version is above newest.
// A last line that a crash cut short was never acknowledged, and is moved to path + ".torn".
// Other lines at the end that are not JSON are set aside as damaged.
func OpenLog(path string, newest int) (*Log, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, WriteError{err}
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, WriteError{err}
	}
	l := &Log{file: file}
	if err := l.prepare(newest); err != nil {
		file.Close()
		return nil, err
	}
	return l, nil
}

func (l *Log) prepare(newest int) (err error) {
	l.size, err = l.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if l.size == 0 {
		return syncPath(filepath.Dir(l.file.Name()))
	}
	// A log gives its version in a header, or in every line.
	if err := cmp.Or(l.refuseNewer(l.Forward(), newest), l.refuseNewer(l.Backward(), newest)); err != nil {
		return err
	}
	if err := l.repairTornLine(); err != nil {
		return err
	}
	return l.trimDamagedLines()
}

// refuseNewer fails if the first of lines that parses has a version above newest.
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

// repairTornLine makes sure that the log ends with a newline.
func (l *Log) repairTornLine() error {
	for last, err := range l.Backward() {
		switch {
		case err != nil || bytes.HasSuffix(last, []byte("\n")):
			return err
		case json.Valid(last): // as an editor may save it
			return l.AppendLine([]byte("\n"))
		}
		// A full disk tears lines, so it must not prevent the repair.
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

// trimDamagedLines sets aside the lines after the log's last JSON line.
func (l *Log) trimDamagedLines() error {
	var damaged []byte
	for line, err := range l.Backward() {
		if err != nil {
			return err
		} else if json.Valid(line) {
			break
		}
		damaged = append(slices.Clone(line), damaged...)
	}
	if len(damaged) == 0 {
		return nil
	}
	if len(bytes.TrimSpace(damaged)) > 0 {
		if err := SetAside(l.file.Name(), damaged, errors.New("the last line is not JSON")); err != nil {
			return err
		}
	}
	l.size -= int64(len(damaged))
	return l.file.Truncate(l.size)
}

// Append adds record as a line. The line survives a killed process and, after Sync, a power cut.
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
	if l.failure != nil {
		return l.failure
	}
	if _, err := l.file.Write(line); err != nil {
		return errors.Join(WriteError{err}, l.file.Truncate(l.size))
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

// Close syncs and closes the log.
func (l *Log) Close() error {
	err := l.Sync()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	failedLogs.Delete(l)
	return errors.Join(err, l.file.Close())
}

// Forward yields the log's lines, oldest first.
func (l *Log) Forward() iter.Seq2[[]byte, error] {
	return Lines(io.NewSectionReader(l.file, 0, l.Size()))
}

// Backward yields the log's lines, newest first.
func (l *Log) Backward() iter.Seq2[[]byte, error] { return Backward(l.file, l.Size()) }
