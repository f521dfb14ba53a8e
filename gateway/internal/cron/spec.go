package cron

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/schedule"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/session"
)

const (
	maxMessage = 64 << 10
	isolated   = "isolated"
	nextBeat   = "next-heartbeat"
	// justNow is how far in the past a one-time job's time may be, and still be accepted.
	justNow = time.Minute
)

// prepare validates a job, fills in its defaults and computes its next run.
func (s *Scheduler) prepare(job *api.CronJob, now time.Time) (err error) {
	job.Schedule.TZ = cmp.Or(job.Schedule.TZ, s.config().Timezone)
	job.Schedule, err = job.Schedule.Settle(now)
	if err != nil {
		return err
	}
	payload, once := &job.Payload, job.Schedule.Kind == "at"
	said := strings.TrimSpace(cmp.Or(payload.Message, payload.Text))
	if payload.Message != "" {
		job.SessionTarget = cmp.Or(job.SessionTarget, isolated)
	}
	job.SessionTarget = cmp.Or(job.SessionTarget, session.Main)
	payload.Kind, payload.Message, payload.Text = "agentTurn", said, ""
	if job.SessionTarget == session.Main {
		payload.Kind, payload.Message, payload.Text = "systemEvent", "", said
	}
	job.Name, job.AgentID = text.Shorten(cmp.Or(strings.TrimSpace(job.Name), said), 100), cmp.Or(job.AgentID, session.Main)
	job.Enabled, job.DeleteAfterRun = cmp.Or(job.Enabled, new(true)), cmp.Or(job.DeleteAfterRun, &once)
	job.WakeMode, job.UpdatedAtMs = cmp.Or(job.WakeMode, "now"), now.UnixMilli()
	if job.SessionTarget == isolated || namesChannel(job.Delivery) {
		job.Delivery.Mode = cmp.Or(job.Delivery.Mode, "announce")
	}

	next := job.Schedule.Next(now)
	if once { // a run that is under way has used up any time before its start
		next = job.Schedule.Next(time.UnixMilli(max(now.Add(-justNow).UnixMilli(), job.State.RunningAtMs)))
	}
	setNextRun(job, next)
	switch {
	case said == "" || len(said) > maxMessage:
		return fmt.Errorf("payload needs a message of up to %d KiB", maxMessage>>10)
	case next.IsZero() && *job.Enabled:
		return fmt.Errorf("%s has passed: give a later time, and a tz if it was not meant in UTC", job.Schedule.At)
	case job.WakeMode != "now" && job.WakeMode != nextBeat:
		return errors.New("wakeMode is now or " + nextBeat)
	}
	return errors.Join(checkDelivery(job.Delivery), s.resolveChat(job), checkSession(s.config(), *job))
}

func namesChannel(delivery api.CronDelivery) bool { return cmp.Or(delivery.Channel, "last") != "last" }

func channelOf(delivery api.CronDelivery) string {
	return config.ChannelName(delivery.Channel, delivery.AccountID)
}

// sendsToChat reports whether a job's reply goes straight to a chat that it names.
func sendsToChat(delivery api.CronDelivery) bool {
	return delivery.Mode == "announce" && namesChannel(delivery)
}

// resolveChat checks the chat that a job names, and fills in the owner's if it names only a channel.
func (s *Scheduler) resolveChat(job *api.CronJob) (err error) {
	if namesChannel(job.Delivery) {
		job.Delivery.Channel, job.Delivery.AccountID = channelOf(job.Delivery), ""
	}
	_, configured := s.config().Channels.Configured()[job.Delivery.Channel]
	switch {
	case !sendsToChat(job.Delivery):
	case job.WakeMode == nextBeat:
		err = errors.New("a job that names a channel cannot wait for the next heartbeat")
	case s.chats != nil:
		job.Delivery.To, err = s.chats.Recipient(job.Delivery.Channel, job.Delivery.To, "")
	case job.Delivery.To == "" || !configured:
		err = errors.New("it names no chat on a channel that is set up")
	}
	return err
}

func setNextRun(job *api.CronJob, next time.Time) {
	job.State.NextRunAtMs, job.State.NextRun = 0, ""
	if *job.Enabled && !next.IsZero() {
		job.State.NextRunAtMs, job.State.NextRun = next.UnixMilli(), job.Schedule.Show(next)
	}
}

func checkDelivery(delivery api.CronDelivery) error {
	switch to, err := url.Parse(delivery.To); {
	case !slices.Contains([]string{"", "announce", "webhook", "none"}, delivery.Mode):
		return errors.New("delivery.mode is announce, webhook or none")
	case delivery.Mode == "webhook" && (err != nil || to.Host == "" || to.Scheme != "http" && to.Scheme != "https"):
		return errors.New("a webhook needs a URL in delivery.to")
	case cmp.Or(delivery.Mode, "announce") == "announce" && delivery.To != "" && delivery.Channel == "":
		return errors.New("delivery.to needs a delivery.channel, or the mode webhook")
	}
	return nil
}

func checkSession(settings *config.Config, job api.CronJob) (err error) {
	_, err = sessionOf(job)
	if err == nil {
		_, err = settings.Agent(job.AgentID)
	}
	switch payload := job.Payload; {
	case err != nil:
	case payload.Model+payload.Thinking != "" && job.SessionTarget != isolated:
		err = errors.New("only an isolated job has a model or thinking of its own")
	case payload.Thinking != "" && !slices.Contains(config.ThinkingLevels, payload.Thinking):
		err = fmt.Errorf("thinking is one of %v", config.ThinkingLevels)
	case payload.Model != "":
		_, _, err = settings.Model(payload.Model)
	}
	return err
}

func sessionOf(job api.CronJob) (session.Key, error) {
	switch name, named := strings.CutPrefix(job.SessionTarget, "session:"); {
	case named || name == session.Main:
		return session.ParseKey(name, job.AgentID)
	case name == isolated:
		return session.ParseKey("cron:"+job.ID, job.AgentID)
	}
	return "", errors.New("sessionTarget is main, isolated or session:KEY")
}

// patched merges patch into a copy of spec. A schedule or a message in patch replaces the old one entirely.
func patched(spec api.CronSpec, patch json.RawMessage) (merged api.CronSpec, err error) {
	var given api.CronSpec
	if err := json.Unmarshal(patch, &given); err != nil {
		return spec, fmt.Errorf("patch is not an object with a job's members: %w", err)
	}
	if given.Schedule != (schedule.Schedule{}) {
		spec.Schedule, spec.DeleteAfterRun = schedule.Schedule{TZ: spec.Schedule.TZ}, nil
	}
	if given.Payload.Text+given.Payload.Message != "" {
		spec.Payload.Text, spec.Payload.Message = "", ""
	}
	whole, _ := json.Marshal(spec)
	return merged, errors.Join(json.Unmarshal(whole, &merged), json.Unmarshal(patch, &merged))
}
