package fleet

import (
	"context"
	"runtime"
	"slices"
	"time"
)

const (
	maxSamples     = 720
	sampleInterval = time.Second
)

// Sample is what a sandbox used at one time.
type Sample struct {
	Time time.Time
	// CPUPercent is the share of the sandbox's CPUs that it has used since the sample before.
	CPUPercent   float64
	Memory, Disk int64
	cpu          time.Duration
}

// Samples measures a running sandbox, and returns that with the samples of earlier calls, oldest first.
func (s *Sandbox) Samples(ctx context.Context) ([]Sample, error) {
	s.mu.Lock()
	samples, record := s.samples, s.Record()
	s.mu.Unlock()
	last := Sample{Time: record.Resumed}
	if len(samples) > 0 {
		last = samples[len(samples)-1]
	}
	if record.Paused || len(samples) > 0 && time.Since(last.Time) < sampleInterval {
		return samples, nil
	}
	usage, err := s.fleet.runner.Measure(ctx, s.Place())
	if err == nil {
		err = s.measureDisk(ctx)
	}
	if err != nil {
		return nil, s.Explain(err)
	}
	sample := Sample{Time: time.Now(), Memory: usage.Memory, Disk: s.disk.Load(), cpu: usage.CPU}
	share := float64(usage.CPU-last.cpu) / float64(sample.Time.Sub(last.Time)) / record.Cores()
	sample.CPUPercent = 100 * min(max(share, 0), 1)
	samples = append(slices.Clone(samples[max(len(samples)-maxSamples+1, 0):]), sample)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.samples = samples
	return samples, nil
}

// Cores returns how many CPUs the sandbox may use.
func (r Record) Cores() float64 {
	if r.CPUs == 0 {
		return float64(runtime.NumCPU())
	}
	return r.CPUs
}
