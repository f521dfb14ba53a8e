package output

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/corf-dev/corf/internal/secret"
	"github.com/corf-dev/corf/sandbox/guest/internal/kernel"
)

// After a command exits, its background children may hold its output open. It
// is read for this much longer, which covers all that a pipe can have buffered.
const (
	lingerTime  = 50 * time.Millisecond
	lingerBytes = 1 << 20
)

const batchPause = 200 * time.Microsecond

// Pump copies a process's output into the buffer with secrets masked, as frames of that kind.
// It returns at the end of file, or shortly after file's read deadline has passed.
func (b *Buffer) Pump(file *os.File, kind byte, secrets secret.Set) {
	buf := make([]byte, maxChunk)
	masked := secrets.Writer(b.writer(kind))
	if _, err := io.CopyBuffer(masked, &batchReader{file: file}, buf); errors.Is(err, os.ErrDeadlineExceeded) {
		linger(file, masked, buf)
	}
	_ = masked.Flush()
	go func() {
		// Background children would die of SIGPIPE if nobody read on.
		_ = file.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, file)
		file.Close()
	}()
}

// A batchReader reads heavy output in large pieces, since each piece wakes every process between here and the client.
type batchReader struct {
	file  *os.File
	total int
	short bool // the last read emptied the widened pipe, so the next one waits a little
	wide  bool
}

func (r *batchReader) Read(p []byte) (int, error) {
	if r.short {
		time.Sleep(batchPause)
	}
	n, err := r.file.Read(p)
	r.total += n
	if r.total-n < lingerBytes && r.total >= lingerBytes {
		r.wide = kernel.WidenPipe(r.file, lingerBytes)
	}
	r.short = r.wide && n < len(p)
	return n, err
}

// linger reads what is left in the pipe, and what arrives within lingerTime.
func linger(file *os.File, masked io.Writer, buf []byte) {
	_ = file.SetReadDeadline(time.Time{})
	raw, err := file.SyscallConn()
	if err != nil {
		return
	}
	giveUp := time.Now().Add(lingerTime)
	for total := 0; total < lingerBytes; {
		var n int
		if raw.Control(func(fd uintptr) { n, err = syscall.Read(int(fd), buf) }) != nil {
			return
		}
		switch {
		case n > 0:
			total += n
			_, _ = masked.Write(buf[:n])
		case errors.Is(err, syscall.EAGAIN) && time.Now().Before(giveUp):
			time.Sleep(time.Millisecond)
		default:
			return
		}
	}
}
