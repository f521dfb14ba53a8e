package gateway

import (
	"context"
	"time"

	"github.com/corf-dev/corf/internal/api"
	"github.com/corf-dev/corf/internal/config"
)

// usageTimeout keeps one sandbox that is away from hiding the others.
const usageTimeout = 2 * time.Second

func (s *Server) sandboxUsage(c *call, _ api.None) ([]api.SandboxUsage, error) {
	ctx, cancel := context.WithTimeout(c.ctx, usageTimeout)
	defer cancel()
	list := []api.SandboxUsage{}
	for lease, usage := range s.options.Runner.Sandboxes.Usage(ctx) {
		row := api.SandboxUsage{Name: lease.Name, MemoryBytes: usage.Memory, CPUMs: usage.CPU.Milliseconds(), Processes: usage.Processes, TS: time.Now().UnixMilli()}
		switch name, isBrowser := config.CommandTarget(lease.Target); {
		case !s.config().Targets[name].Contained():
		case isBrowser:
			row.MemoryLimit = int64(s.config().Browser.Memory)
		default:
			row.MemoryLimit = int64(s.config().Targets[name].Memory)
		}
		list = append(list, row)
	}
	return list, nil
}

func (s *Server) jobList(_ *call, params api.Place) ([]api.Job, error) {
	key, err := parseKey(params.SessionKey, "")
	jobs := []api.Job{}
	for _, j := range s.options.Runtime.Jobs(key) {
		row := api.Job{ID: j.ID, Target: j.Target, Script: j.Script, Terminal: j.Terminal, StartedAtMs: j.Started.UnixMilli(), Running: j.Running()}
		if j.Exit != nil {
			row.ExitCode = &j.Exit.Code
		}
		jobs = append(jobs, row)
	}
	return jobs, err
}

func (s *Server) jobScreen(c *call, params api.JobParams) (screen api.Text, err error) {
	place, err := c.place(api.Place{SessionKey: params.SessionKey})
	if err == nil {
		screen.Text, err = s.options.Runtime.JobScreen(c.ctx, place, params.ID)
	}
	return screen, err
}

func (s *Server) jobInput(c *call, params api.JobInputParams) (api.OK, error) {
	place, err := c.place(api.Place{SessionKey: params.SessionKey})
	if err != nil {
		return api.OK{}, err
	}
	return api.OK{OK: true}, s.options.Runtime.TypeIntoJob(c.ctx, place, params.ID, params.Text, params.Keys)
}

func (s *Server) jobKill(c *call, params api.JobParams) (api.OK, error) {
	place, err := c.place(api.Place{SessionKey: params.SessionKey})
	if err != nil {
		return api.OK{}, err
	}
	return api.OK{OK: true}, s.options.Runtime.KillJob(c.ctx, place, params.ID)
}

func (s *Server) browserView(c *call, params api.Place) (none api.BrowserView, err error) {
	key, err := parseKey(params.SessionKey, "")
	if err != nil {
		return none, err
	}
	view, err := s.options.Runtime.BrowserView(c.ctx, key)
	return api.BrowserView(view), err
}
