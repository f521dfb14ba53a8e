// Package cron starts turns on a schedule: those of scheduled jobs, and each agent's heartbeat.
package cron

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/runner"
	"github.com/corf-dev/corf/runtime/session"
)

const (
	version = 1
	maxJobs = 500
)

// Chats is what a scheduler needs of the channels.
type Chats interface {
	// Recipient checks a chat's name, and returns it in full. If agent is set, that agent must know the chat.
	Recipient(channel, to, agent string) (string, error)
	Send(ctx context.Context, key session.Key, params api.SendParams) (api.Sent, error)
}

// Options configure a Scheduler.
type Options struct {
	Dir     state.Dir
	Config  func() *config.Config
	Runtime *runtime.Runtime
	// Dialer is [runner.Runner.Dialer]. It applies the egress rules to a job's webhook.
	Dialer func(context.Context, runner.Place) func(address string) (net.Conn, error)
	// Chats delivers to the chats that jobs name. It may be nil in a scheduler that runs nothing.
	Chats Chats
	// Emit tells clients of an event. It must neither block nor call the scheduler.
	Emit func(event string, payload any)
}

// Scheduler keeps the jobs, which run with the owner's rights, since only the owner may add one. It is safe for concurrent use.
type Scheduler struct {
	agents *runtime.Runtime
	config func() *config.Config
	dialer func(context.Context, runner.Place) func(address string) (net.Conn, error)
	chats  Chats
	emit   func(event string, payload any)

	ctx  context.Context
	stop context.CancelFunc
	work sync.WaitGroup

	mu        sync.Mutex
	file      *store.Document[file]
	revision  string
	following map[string]bool // the jobs whose run a goroutine is waiting for
	beats     map[string]time.Time
	lastBeat  *api.Heartbeat
}

type file struct {
	Jobs []api.CronJob `json:"jobs"`
	Runs []api.CronRun `json:"runs"` // oldest first
	// Notes wait for their agent's next heartbeat.
	Notes []note `json:"notes"`
}

// Open reads the jobs. Nothing runs before the first Tick.
func Open(options Options) (*Scheduler, error) {
	document, err := store.OpenDocument[file](options.Dir.Path("cron.json"), version)
	if err != nil {
		return nil, err
	}
	s := &Scheduler{
		agents: options.Runtime, config: options.Config, dialer: options.Dialer, chats: options.Chats, emit: options.Emit,
		file: document, revision: rand.Text(), following: map[string]bool{}, beats: map[string]time.Time{},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s, nil
}

// Close stops waiting for runs. The next scheduler resumes waiting for them.
func (s *Scheduler) Close() {
	s.stop()
	s.work.Wait()
}

// change updates the file, and gives the jobs a new revision. The caller holds s.mu.
func (s *Scheduler) change(change func(*file) error) error {
	err := s.file.Update(change)
	if err == nil {
		s.revision = rand.Text()
	}
	return err
}

// find returns the job with that id, or the only job with that name.
func (f file) find(name string) (*api.CronJob, error) {
	var found []int
	for i, job := range f.Jobs {
		if job.ID == name {
			return &f.Jobs[i], nil
		} else if job.Name == name {
			found = append(found, i)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%q is neither a job's id nor its name: list the jobs", name)
	} else if len(found) > 1 {
		return nil, fmt.Errorf("%d jobs have the name %q: give one's id, as `corf cron` lists it", len(found), name)
	}
	return &f.Jobs[found[0]], nil
}

// Jobs returns the jobs, and a revision that changes whenever they do.
func (s *Scheduler) Jobs() (jobs []api.CronJob, revision string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]api.CronJob{}, s.file.Get().Jobs...), s.revision
}

// Job looks a job up.
func (s *Scheduler) Job(name string) (api.CronJob, error) {
	job, err := s.file.Get().find(name)
	return *cmp.Or(job, &api.CronJob{}), err
}

// Runs returns the runs of the jobs with an id or a name, latest first, or all if name is empty. Runs are kept after their job is removed.
func (s *Scheduler) Runs(name string) []api.CronRun {
	job, _ := s.Job(name)
	runs := slices.DeleteFunc(append([]api.CronRun{}, s.file.Get().Runs...), func(run api.CronRun) bool {
		return name != "" && run.JobID != cmp.Or(job.ID, name) && run.JobName != name
	})
	slices.Reverse(runs)
	return runs
}

// Add stores a job. A key that is not empty makes Add idempotent.
func (s *Scheduler) Add(spec api.CronSpec, key string) (api.CronJob, error) {
	now := time.Now()
	job := api.CronJob{ID: uuid.NewSHA1(uuid.Nil, []byte(cmp.Or(key, rand.Text()))).String(), CronSpec: spec, CreatedAtMs: now.UnixMilli()}
	if known, err := s.Job(job.ID); err == nil {
		return known, nil
	} else if err := s.prepare(&job, now); err != nil {
		return job, err
	}
	return job, s.add(job)
}

func (s *Scheduler) add(job api.CronJob) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.announce(job.ID, "added", s.change(func(f *file) error {
		f.Jobs = append(f.Jobs, job)
		if len(f.Jobs) > maxJobs {
			return fmt.Errorf("there are %d jobs already: remove some", maxJobs)
		}
		return nil
	}))
}

// Update changes the members of a job that are present in patch.
func (s *Scheduler) Update(name string, patch json.RawMessage) (api.CronJob, error) {
	return s.edit(name, "updated", func(job *api.CronJob) error {
		spec, err := patched(job.CronSpec, patch)
		if err != nil {
			return err
		}
		job.CronSpec, job.State.ConsecutiveErrors = spec, 0
		return s.prepare(job, time.Now())
	})
}

// Remove drops a job. A run that has begun goes on.
func (s *Scheduler) Remove(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	job, err := s.Job(name)
	if err != nil {
		return err
	}
	return s.announce(job.ID, "removed", s.change(func(f *file) error {
		f.remove(job.ID)
		return nil
	}))
}

func (f *file) remove(id string) {
	f.Jobs = slices.DeleteFunc(f.Jobs, func(job api.CronJob) bool { return job.ID == id })
}

// edit changes one job, and tells clients of the action.
func (s *Scheduler) edit(name, action string, change func(*api.CronJob) error) (edited api.CronJob, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.change(func(f *file) error {
		job, err := f.find(name)
		if err == nil {
			err = change(job)
			edited = *job
		}
		return err
	})
	return edited, s.announce(edited.ID, action, err)
}

// announce tells clients of an action on a job, unless err is set. It returns err.
func (s *Scheduler) announce(id, action string, err error) error {
	if err == nil {
		s.emit("cron", api.CronEvent{JobID: id, Action: action})
	}
	return err
}
