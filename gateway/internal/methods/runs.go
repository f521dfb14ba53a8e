package methods

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/feed"
	"github.com/corf-dev/corf/gateway/internal/rpc"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/config"
)

// runs lets clients send messages to agents, and wait for or stop the runs that follow.
type runs struct {
	config  func() *config.Config
	runtime *runtime.Runtime
	feeds   *feed.Feeds
}

// submit hands a message to the runtime. A new one is answered with accepted, once it is on disk.
func (rs runs) submit(c *rpc.Call, input runtime.Input, accepted api.RunStatus) (run *runtime.Run, isNew bool, err error) {
	input.Principal = c.Principal()
	run, isNew, err = rs.runtime.Submit(input, func(run *runtime.Run) {
		rs.feeds.SetStarter(input.RunID, input.Session, c.Conn)
		accepted.RunID, accepted.AcceptedAt = input.RunID, run.Accepted().UnixMilli()
		c.Respond(accepted, nil)
	})
	if errors.Is(err, runtime.ErrInvalid) {
		err = asInvalid(err)
	}
	return run, isNew, err
}

func (rs runs) agent(c *rpc.Call, params api.AgentParams) (none api.RunStatus, err error) {
	if params.AgentID == "" && params.Channel+params.AccountID+params.To != "" && !strings.HasPrefix(params.SessionKey, "agent:") {
		from := config.Origin{Channel: params.Channel, AccountID: params.AccountID}
		from.Peer.Kind, from.Peer.ID = "direct", params.To
		params.AgentID = rs.config().Route(from)
	}
	key, err := parseKey(params.SessionKey, params.AgentID)
	if err != nil {
		return none, err
	}
	input := runtime.Input{RunID: params.IdempotencyKey, Session: key, Text: params.Message, Timeout: api.Duration(params.Timeout * 1000)}
	if input.Attachments, err = decodeAttachments(params.Attachments); err != nil {
		return none, err
	}
	run, isNew, err := rs.submit(c, input, api.RunStatus{Status: "accepted", SessionKey: string(key), AgentID: key.Agent()})
	if err != nil {
		return none, err
	}
	if _, ended := run.Outcome(); !isNew && !ended {
		return api.RunStatus{RunID: input.RunID, Status: "in_flight"}, nil
	}
	c.Go(func() {
		if outcome, err := run.Wait(c.Context()); err == nil {
			status, err := finalStatus(input.RunID, outcome)
			c.Respond(status, err)
		}
	})
	return none, rpc.ErrAnswered
}

func decodeAttachments(attachments []api.Attachment) (files []runtime.Attachment, err error) {
	for i, attachment := range attachments {
		// Browsers send data URLs.
		content := attachment.Content[strings.LastIndexByte(attachment.Content, ',')+1:]
		data, err := base64.StdEncoding.DecodeString(content)
		if err != nil {
			return nil, rpc.Invalid("the content of attachment %d is not base64", i+1)
		}
		files = append(files, runtime.Attachment{Name: cmp.Or(attachment.FileName, "file"), Data: data})
	}
	return files, nil
}

func finalStatus(runID string, outcome runtime.Outcome) (api.RunStatus, error) {
	if outcome.Error != "" {
		return api.RunStatus{RunID: runID, Status: "error", Summary: outcome.Error}, errors.New(outcome.Error)
	}
	status := api.RunStatus{RunID: runID, Status: "ok", Summary: "completed", Result: &api.RunResult{Payloads: []api.Text{}}}
	if outcome.Reply != "" {
		status.Result.Payloads = []api.Text{{Text: outcome.Reply}}
	}
	status.Result.Meta.DurationMs = outcome.Ended.Sub(outcome.Started).Milliseconds()
	if outcome.StopReason == "aborted" {
		status.Summary, status.Result.Meta.Aborted = "aborted", true
	}
	return status, nil
}

func (rs runs) send(c *rpc.Call, params api.ChatSendParams) (none api.RunStatus, err error) {
	key, err := parseKey(params.SessionKey, "")
	if err != nil {
		return none, err
	}
	input := runtime.Input{RunID: params.IdempotencyKey, Session: key, Text: params.Message}
	if input.Attachments, err = decodeAttachments(params.Attachments); err != nil {
		return none, err
	}
	run, isNew, err := rs.submit(c, input, api.RunStatus{Status: "started"})
	if err != nil || isNew {
		return none, cmp.Or(err, rpc.ErrAnswered)
	}
	if _, ended := run.Outcome(); ended {
		return api.RunStatus{RunID: input.RunID, Status: "ok"}, nil
	}
	return api.RunStatus{RunID: input.RunID, Status: "in_flight"}, nil
}

func (rs runs) wait(c *rpc.Call, params api.AgentWaitParams) (api.AgentWaited, error) {
	waited := api.AgentWaited{RunID: params.RunID, Status: "timeout"}
	run := rs.runtime.Find(params.RunID)
	if run == nil {
		return waited, rpc.Invalid("unknown run id")
	}
	ctx, cancel := context.WithTimeout(c.Context(), api.Duration(*cmp.Or(params.TimeoutMs, new(int64(30_000)))))
	defer cancel()
	_, _ = run.Wait(ctx)
	if outcome, ended := run.Outcome(); ended {
		waited.Status, waited.Error, waited.TerminalReply = "ok", outcome.Error, &api.Text{Text: outcome.Reply}
		waited.StartedAt, waited.EndedAt = outcome.Started.UnixMilli(), outcome.Ended.UnixMilli()
	}
	if waited.Error != "" {
		waited.Status = "error"
	}
	return waited, nil
}

func (rs runs) abort(c *rpc.Call, params api.ChatAbortParams) (api.ChatAborted, error) {
	key, err := parseKey(params.SessionKey, "")
	if err != nil {
		return api.ChatAborted{}, err
	}
	stopped := rs.runtime.Stop(c.Context(), key, params.RunID)
	return api.ChatAborted{
		OK: true, Aborted: len(stopped.Runs)+len(stopped.Killed) > 0, RunIDs: stopped.Runs,
		JobsKilled: jobIDs(stopped.Killed), JobsLeft: jobIDs(stopped.Left),
	}, stopped.Err
}

func jobIDs(all []runtime.Job) (ids []string) {
	for _, job := range all {
		ids = append(ids, job.ID)
	}
	return ids
}
