package methods

import (
	"cmp"
	"slices"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/cron"
	"github.com/corf-dev/corf/gateway/internal/rpc"
)

// schedules lets clients manage scheduled jobs and heartbeats.
type schedules struct{ cron *cron.Scheduler }

func (s schedules) list(_ *rpc.Call, params api.CronListParams) (api.CronList, error) {
	jobs, revision := s.cron.Jobs()
	jobs = slices.DeleteFunc(jobs, func(job api.CronJob) bool { return !*job.Enabled && !params.IncludeDisabled })
	list := api.CronList{SnapshotRevision: revision, Total: len(jobs), Offset: min(max(params.Offset, 0), len(jobs)), Limit: cmp.Or(max(params.Limit, 0), 500)}
	end := list.Offset + min(list.Limit, len(jobs)-list.Offset)
	list.Jobs, list.HasMore = jobs[list.Offset:end], end < len(jobs)
	if list.HasMore {
		list.NextOffset = &end
	}
	return list, nil
}

func (s schedules) status(*rpc.Call, api.None) (api.CronStatus, error) {
	jobs, _ := s.cron.Jobs()
	status := api.CronStatus{Enabled: true, Jobs: len(jobs)}
	for _, job := range jobs {
		if next := job.State.NextRunAtMs; next != 0 {
			status.NextWakeAtMs = min(cmp.Or(status.NextWakeAtMs, next), next)
		}
	}
	return status, nil
}

func (s schedules) add(_ *rpc.Call, spec api.CronSpec) (api.CronJob, error) {
	return orInvalid(s.cron.Add(spec, ""))
}

func (s schedules) get(_ *rpc.Call, params api.CronParams) (api.CronJob, error) {
	return orInvalid(s.cron.Job(params.Name()))
}

func (s schedules) update(_ *rpc.Call, params api.CronParams) (api.CronJob, error) {
	return orInvalid(s.cron.Update(params.Name(), params.Patch))
}

func (s schedules) remove(_ *rpc.Call, params api.CronParams) (api.CronRemoved, error) {
	return orInvalid(api.CronRemoved{OK: true, Removed: true}, s.cron.Remove(params.Name()))
}

func (s schedules) run(_ *rpc.Call, params api.CronParams) (api.CronEnqueued, error) {
	runID, err := s.cron.Run(params.Name())
	return orInvalid(api.CronEnqueued{OK: true, Enqueued: true, RunID: runID}, err)
}

func (s schedules) runs(_ *rpc.Call, params api.CronParams) (api.CronRuns, error) {
	runs := s.cron.Runs(params.Name())
	return api.CronRuns{Entries: runs[:min(len(runs), cmp.Or(max(params.Limit, 0), 50))], Total: len(runs)}, nil
}

func (s schedules) wake(c *rpc.Call, params api.WakeParams) (api.OK, error) {
	return orInvalid(api.OK{OK: true}, s.cron.Wake(params, c.Principal()))
}

func (s schedules) lastHeartbeat(*rpc.Call, api.None) (*api.Heartbeat, error) {
	return s.cron.LastHeartbeat(), nil
}
