package fleet

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/corf-dev/corf/internal/backoff"
)

const (
	// diskInterval is the pause between two rounds of measuring. A measurement walks a sandbox's files,
	// so each is followed by a rest of diskRest times its length.
	diskInterval = 5 * time.Second
	diskRest     = 10
)

func (s *Sandbox) setDisk(size int64) { s.account.disk.Add(size - s.disk.Swap(size)) }

func (s *Sandbox) diskLeft() int64 { return s.key.DiskBytes - s.account.disk.Load() }

func (s *Sandbox) diskFull() error { return diskFull(s.key.Name, s.key.DiskBytes) }

func diskFull(key string, limit int64) error {
	return Refuse(ErrDiskFull, "the key %s has used up its %s of disk: remove files, sandboxes or snapshots", key, formatSize(limit))
}

func (s *Sandbox) measureDisk(ctx context.Context) error {
	files, err := s.Files(ctx)
	if err != nil {
		return err
	}
	defer files.Release()
	size, err := files.MeasureChanges(ctx)
	if err != nil {
		return err
	}
	s.countDisk(func(int64) int64 { return min(max(size, 0), 1<<50) }) // no answer of a guest may make the sum wrap
	return nil
}

// countDisk changes the sandbox's share of its key's disk, unless its files have gone meanwhile.
func (s *Sandbox) countDisk(change func(old int64) int64) {
	s.fleet.mu.Lock()
	defer s.fleet.mu.Unlock()
	if s.visible.Load() && !s.Record().Parked() {
		s.setDisk(change(s.disk.Load()))
	}
}

// watchDisk measures the sandboxes that may have written, and ends the processes of one that grows past its key's limit.
func (f *Fleet) watchDisk() {
	for backoff.Sleep(f.ctx, diskInterval) == nil {
		f.pruneCatalogs()
		for _, s := range f.all() {
			if !s.visible.Load() || s.Record().Paused || !s.touched.Swap(false) {
				continue
			}
			started := time.Now()
			if s.hasProcesses() {
				s.touched.Store(true)
			}
			s.enforceDisk()
			_ = backoff.Sleep(f.ctx, min(diskRest*time.Since(started), diskInterval))
		}
	}
}

// hasProcesses reports whether anything may run in the sandbox, including what an ended command has left behind.
func (s *Sandbox) hasProcesses() bool {
	usage, err := s.fleet.runner.Measure(s.fleet.ctx, s.Place())
	return err != nil || usage.Processes > 0
}

func (s *Sandbox) enforceDisk() {
	const slack = 1 << 20 // for what a command that clears up may write
	before := s.disk.Load()
	if err := s.measureDisk(s.fleet.ctx); err != nil {
		logFailure(err, s.id)
		return
	}
	if s.diskLeft() >= 0 || s.disk.Load() <= before+slack {
		return
	}
	slog.Warn("ending a sandbox's processes", "sandbox", s.id, "error", s.diskFull())
	for _, p := range s.followed() {
		p.stopped.Store(new(s.diskFull()))
	}
	logFailure(s.fleet.runner.KillAll(s.fleet.ctx, s.Place(), s.diskFull()), s.id)
}

// Metered returns a reader of content for a new file, which fails with [ErrDiskFull] once the key's disk is used up.
func (s *Sandbox) Metered(ctx context.Context, content io.Reader) io.Reader {
	return &meter{content, func(n int) error {
		// Until it is measured, the sum still counts what has been removed or replaced.
		if int64(n) > s.diskLeft() && (s.measureDisk(ctx) != nil || int64(n) > s.diskLeft()) {
			return s.diskFull()
		}
		s.countDisk(func(old int64) int64 { return old + int64(n) })
		return nil
	}}
}

// A meter asks charge about the bytes of each read.
type meter struct {
	source io.Reader
	charge func(n int) error
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	if n == 0 {
		return 0, err
	}
	if err := m.charge(n); err != nil {
		return 0, err
	}
	return n, err
}
