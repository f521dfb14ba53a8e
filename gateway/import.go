package gateway

import (
	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/channel"
	"github.com/corf-dev/corf/gateway/internal/cron"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/runtime/config"
)

// ImportJob checks a scheduled job of OpenClaw's. It returns a function that stores the job, or nil if the
// state directory has the job already. Do not call that function while a gateway runs.
func ImportJob(dir state.Dir, settings *config.Config, job api.CronJob) (store func() error, err error) {
	return cron.Import(dir, settings, job)
}

// ImportVisitor is like [ImportJob], for a sender whom OpenClaw lets write on a channel.
func ImportVisitor(dir state.Dir, channelName, id string) (store func() error, err error) {
	return channel.ImportVisitor(dir, channelName, id)
}
