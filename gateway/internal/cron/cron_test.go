package cron

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/boxes"
	"github.com/corf-dev/corf/internal/testenv/fakemodel"
	"github.com/corf-dev/corf/internal/testenv/rig"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/config"
)

func TestMain(m *testing.M) { boxes.Main(m) }

// clock is a scheduler whose time the test controls.
type clock struct {
	*Scheduler
	t     *testing.T
	rig   *rig.Rig
	model *fakemodel.Server
}

// echo answers with the last line that it was sent, but refuses "fail".
func echo(r fakemodel.Request) fakemodel.Answer {
	if strings.HasSuffix(r.Last(), "fail") {
		return fakemodel.Answer{Refusal: "not today"}
	}
	return fakemodel.Say(r.Last()[strings.LastIndexByte(r.Last(), '\n')+1:])
}

func start(t *testing.T, agent string, answer func(fakemodel.Request) fakemodel.Answer) *clock {
	t.Parallel()
	c := &clock{t: t, model: fakemodel.Start(t, answer)}
	c.rig = rig.New(t, rig.Setup{Model: c.model, Agent: agent})
	c.open()
	t.Cleanup(c.shut)
	return c
}

func (c *clock) open() {
	agents := c.rig.Runtime(c.t)
	var err error
	c.Scheduler, err = Open(Options{Dir: c.rig.Dir, Config: c.rig.Config, Runtime: agents, Dialer: c.rig.Dialer, Emit: func(string, any) {}})
	testenv.Must(c.t, err)
	agents.AddTools(c.Tool())
	agents.Start(func(runtime.Event) error { return nil })
}

func (c *clock) shut() {
	c.Close()
	testenv.Must(c.t, c.agents.Close())
}

func (c *clock) add(spec string) api.CronJob {
	c.t.Helper()
	var parsed api.CronSpec
	testenv.Must(c.t, json.Unmarshal([]byte(spec), &parsed))
	job, err := c.Add(parsed, "")
	testenv.Must(c.t, err)
	return job
}

// after calls Tick with a time that much later than now, and waits for the runs that this starts.
func (c *clock) after(wait time.Duration) {
	c.Tick(time.Now().Add(wait))
	c.work.Wait()
	testenv.Eventually(c.t, "the main session is idle", func() bool { return c.agents.Pending("agent:main:main") == 0 })
}

func (c *clock) history(id string) (runs string) {
	for _, run := range c.Runs(id) {
		runs += run.Status + " " + run.Summary + "; "
	}
	return runs
}

func TestMissedJobRunsOnceInAFreshSessionAndIsAnnounced(t *testing.T) {
	c := start(t, "", echo)
	job := c.add(`{"schedule": {"every": "1h"}, "payload": {"message": "news", "model": "test/small"}}`)
	c.after(59 * time.Minute)
	c.shut()
	c.open()
	c.after(50 * time.Hour)
	c.after(50*time.Hour + time.Minute)
	testenv.Equal(t, c.history(job.ID), "ok news; ")
	c.after(52 * time.Hour)
	var asked string
	for _, request := range c.model.Requests() {
		asked += fmt.Sprint(request.Model, len(request.Messages), " ")
	}
	testenv.Equal(t, asked, "small2 scripted2 small2 scripted4 ")
	testenv.Contains(t, c.model.Requests()[1].Last(), "Pass its result on", "\nnews")
}

func TestRunUnderWayIsNotRepeatedAfterARestart(t *testing.T) {
	c := start(t, "", fakemodel.Steps(fakemodel.Exec("echo ran >> log; until test -e go; do sleep 0.02; done; cat log")))
	job := c.add(`{"schedule": {"at": "in 1h"}, "payload": {"text": "work"}}`)
	c.Tick(time.Now().Add(2 * time.Hour))
	workspace := c.rig.Config().Agents["main"].Workspace
	testenv.Eventually(t, "it runs", func() bool {
		_, err := os.Stat(workspace + "/log")
		return err == nil
	})
	c.shut()
	c.open()
	testenv.Must(t, os.WriteFile(workspace+"/go", nil, 0o600))
	c.after(3 * time.Hour)
	testenv.Equal(t, c.history(job.ID), "ok ran\n; ")
	_, err := c.Job(job.ID)
	testenv.Fails(t, err, "neither a job's id")
	testenv.Equal(t, job.Name != "" && c.history(job.Name) == c.history(job.ID), true)
}

func TestARunThatStopEndsIsRecordedAsStopped(t *testing.T) {
	c := start(t, "", fakemodel.Steps(fakemodel.Exec("echo > started; sleep 600")))
	job := c.add(`{"schedule": {"every": "1h"}, "payload": {"text": "work"}, "sessionTarget": "main"}`)
	c.Tick(time.Now().Add(2 * time.Hour))
	testenv.Eventually(t, "it runs", func() bool {
		_, err := os.Stat(c.rig.Config().Agents["main"].Workspace + "/started")
		return err == nil
	})
	_, _, err := c.agents.Submit(runtime.Input{RunID: "stop", Session: "agent:main:main", Principal: principal.Owner("test"), Text: "/stop"}, nil)
	testenv.Must(t, err)
	c.work.Wait()
	testenv.Equal(t, c.history(job.ID), "stopped ; ")
	job, err = c.Job(job.ID)
	testenv.Must(t, err)
	testenv.Equal(t, job.State.LastRunStatus, "stopped")
	testenv.Equal(t, job.State.LastError, "")
}

func TestEditDoesNotRepeatAOneTimeJobThatIsRunning(t *testing.T) {
	release := make(chan struct{})
	c := start(t, "", func(r fakemodel.Request) fakemodel.Answer {
		<-release
		return echo(r)
	})
	job := c.add(`{"schedule": {"at": "in 1h"}, "payload": {"text": "pay"}}`)
	c.Tick(time.Now().Add(2 * time.Hour))
	_, err := c.Update(job.ID, []byte(`{"name": "renamed"}`))
	close(release)
	c.work.Wait()
	c.after(3 * time.Hour)
	testenv.Equal(t, c.history(job.ID), "ok pay; ")
	testenv.Fails(t, err, "has passed")
}

func TestFailuresBackOff(t *testing.T) {
	c := start(t, "", echo)
	often, once := c.add(`{"schedule": {"every": "1s"}, "payload": {"message": "fail"}}`), c.add(`{"schedule": {"at": "+1s"}, "payload": {"text": "fail"}}`)
	var waits string
	for i := range 9 {
		c.after(time.Duration(i+1) * 2 * time.Hour)
		job, _ := c.Job(often.ID)
		waits += fmt.Sprint((time.Duration(job.State.NextRunAtMs-job.State.LastRunAtMs) * time.Millisecond).Truncate(30*time.Second), " ")
	}
	testenv.Equal(t, waits, "30s 1m0s 2m0s 4m0s 8m0s 16m0s 32m0s 1h0m0s 1h0m0s ")
	job, _ := c.Job(once.ID)
	testenv.Equal(t, fmt.Sprint(*job.Enabled, len(c.Runs(once.ID))), "false 3")
	testenv.Contains(t, job.State.LastError, "not today")

	_, err := c.Update(often.ID, []byte(`{"payload": {"message": "mended"}}`))
	testenv.Must(t, err)
	c.after(time.Minute)
	testenv.Contains(t, c.history(often.ID), "ok mended; error")
}

func TestWebhookPassesTheEgressRules(t *testing.T) {
	c := start(t, "", echo)
	bodies := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer server.Close()
	job := c.add(`{"schedule": {"every": "1h"}, "payload": {"message": "news"}, "delivery": {"mode": "webhook", "to": "` + server.URL + `"}}`)
	for i, allow := range [][]string{nil, {server.Listener.Addr().String()}} {
		testenv.Must(t, c.rig.Reconfigure(&config.Config{Egress: config.Egress{Mode: "off", Allow: allow}}, nil))
		c.after(time.Duration(i+1) * 2 * time.Hour)
	}
	testenv.Contains(t, c.history(job.ID), "ok news; error it ran, but its reply was not delivered: Corf refused")
	testenv.Contains(t, string(<-bodies), `"reply":"news"`)
}

func TestHeartbeatFollowsItsChecklistAndHours(t *testing.T) {
	reply := "All is well. HEARTBEAT_OK"
	hour := time.Now().UTC().Hour()
	hours := fmt.Sprintf("heartbeat: {every: 1m, activeHours: {start: '%d:00', end: '%d:00', timezone: UTC}}", hour, (hour+3)%24)
	c := start(t, hours, func(fakemodel.Request) fakemodel.Answer { return fakemodel.Say(reply) })
	checklist := filepath.Join(c.rig.Config().Agents["main"].Workspace, "HEARTBEAT.md")
	testenv.Must(t, os.MkdirAll(filepath.Dir(checklist), 0o700))
	c.after(0)
	beat := func(wait time.Duration, content string) string {
		testenv.Must(t, os.WriteFile(checklist, []byte(content), 0o600))
		c.after(wait)
		last := c.LastHeartbeat()
		return last.Status + " " + last.Reason + last.Preview
	}
	testenv.Equal(t, beat(2*time.Minute, "\uFEFF# Checks\r\n\r\n- [ ] \r\n<!-- add\r\nsome -->\r\n"), "skipped empty-heartbeat-file")
	testenv.Equal(t, beat(4*time.Minute, "- the disk"), "ok-token ")
	reply = "The disk is full."
	testenv.Must(t, c.Wake(api.WakeParams{Mode: nextBeat, Text: "the backup"}, principal.Gateway()))
	testenv.Equal(t, beat(6*time.Minute, ""), "sent The disk is full.")
	testenv.Equal(t, beat(5*time.Hour, "- the disk"), "skipped quiet-hours")
	requests := c.model.Requests()
	testenv.Equal(t, len(requests), 2)
	testenv.Contains(t, requests[0].Messages[0].Content+requests[1].Last(), "- the disk", "the backup")
}

func TestAgentKeepsOnlyItsOwnJobs(t *testing.T) {
	c := start(t, "}, other: {", func(r fakemodel.Request) fakemodel.Answer {
		var args fakemodel.Args
		_ = json.Unmarshal([]byte(r.Question()), &args)
		return fakemodel.Steps(fakemodel.Call("cron", args))(r)
	})
	theirs := c.add(`{"agentId": "other", "schedule": {"every": "1h"}, "payload": {"message": "theirs"}}`)
	for _, step := range [][2]string{
		{`{"action": "add", "job": {"AgentID": "other", "schedule": {"every": "1h"}, "payload": {"message": "tea"}}}`, "only your own"},
		{`{"action": "add", "every": "1h", "expr": "0 9 * * *", "message": "tea"}`, "only one of"},
		{`{"action": "add", "every": "1h", "message": "tea", "mode": "none"}`, "does not use mode"},
		{`{"action": "add", "job": {"name": "tea", "sessionTarget": "current", "schedule": {"expr": "0 9 * * *", "tz": "Asia/Shanghai"}, "payload": {"message": "tea"}}}`, `09:00:00 +08:00 Asia/Shanghai"`},
		{`{"action": "list"}`, `"agentId":"main"`},
		{`{"action": "update", "id": "tea", "patch": {"schedule": {"expr": "0 8 * * *"}}}`, `08:00:00 +08:00`},
		{`{"action": "get", "id": "tea"}`, `"sessionTarget":"session:agent:main:work"`},
		{`{"action": "remove", "jobId": "` + theirs.ID + `"}`, "neither a job's id"},
		{`{"action": "add", "job": {"schedule": {"at": "2020-01-01"}, "payload": {"message": "late"}}}`, "has passed"},
		{`{"action": "remove", "id": "tea"}`, `"ok":true`},
		{`{"action": "list"}`, "[]"},
	} {
		reply, err := c.submitAndWait(runtime.Input{RunID: rand.Text(), Session: "agent:main:work", Principal: principal.Gateway(), Text: step[0]})
		testenv.Must(t, err)
		testenv.Contains(t, reply, step[1])
	}
}

func TestDevicesNoteGetsAHeartbeatOfItsOwnAndGoesWithTheDevice(t *testing.T) {
	c := start(t, "", echo)
	for _, id := range []string{"kept", "removed"} {
		device := principal.Device(id, id, principal.All&^principal.Schedules)
		testenv.Must(t, c.Wake(api.WakeParams{Text: "from " + id, Mode: nextBeat}, device))
	}
	testenv.Must(t, c.Revoke(principal.Device("removed", "", 0)))
	testenv.Must(t, c.Wake(api.WakeParams{Text: "from the owner"}, principal.Gateway()))
	testenv.Eventually(t, "both heartbeats have run", func() bool { return len(c.model.Requests()) == 2 && c.agents.Pending("agent:main:main") == 0 })
	for i, want := range []string{"from kept false", "from the owner true"} {
		request := c.model.Requests()[i]
		_, notes, _ := strings.Cut(request.Last(), "Also see to this:\n")
		testenv.Equal(t, fmt.Sprint(notes, " ", strings.Contains(request.Body, `"name":"cron"`)), want)
	}
}
