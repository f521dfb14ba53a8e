package cron

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/internal/schema"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/runner"
)

const description = `Schedule turns. A job is {"name", "schedule", "payload": {"message"}, "sessionTarget"}. ` +
	`Its schedule is {"at": "2027-03-01 09:30" or "in 20m"}, {"every": "2h"} or {"expr": "0 9 * * *"}, in the user's zone unless it has a "tz". ` +
	`sessionTarget is current, main, or isolated for a fresh session whose reply is announced in main, ` +
	`or in the chat that "delivery": {"channel", "to"} names.`

type toolArgs struct {
	Action          string                      `json:"action" jsonschema:"status, list, get, add, update, remove, run, runs or wake."`
	Job             schema.Object[api.CronSpec] `json:"job,omitempty" alias:"patch" for:"add update" jsonschema:"For update, only what changes."`
	JobID           string                      `json:"jobId,omitempty" alias:"id" for:"get update remove run runs"`
	IncludeDisabled bool                        `json:"includeDisabled,omitempty"`
	Text            string                      `json:"text,omitempty" for:"wake" jsonschema:"For wake."`
	Mode            string                      `json:"mode,omitempty" for:"wake"`
}

// Tool returns the tool with which an agent manages its own jobs. It cannot reach those of other agents.
func (s *Scheduler) Tool() runtime.OwnTool {
	return runtime.NewTool("cron", description, func(_ context.Context, call runtime.ToolCall, args toolArgs) (runtime.ToolResult, error) {
		answer, err := s.act(call, args)
		if err != nil {
			return runtime.ToolResult{}, err
		}
		encoded, err := text.JSON(answer)
		return runtime.ToolResult{Text: encoded}, err
	}).For(principal.Schedules)
}

func (s *Scheduler) act(call runtime.ToolCall, args toolArgs) (any, error) {
	agent := call.Session.Agent()
	if err := checkGiven(args.Job, agent); err != nil {
		return nil, err
	}
	jobs, _ := s.Jobs()
	jobs = slices.DeleteFunc(jobs, func(job api.CronJob) bool { return job.AgentID != agent })
	switch args.Action {
	case "status":
		return map[string]any{"now": time.Now().In(s.config().Zone()).Format(time.RFC1123Z), "jobs": len(jobs)}, nil
	case "list":
		return slices.DeleteFunc(jobs, func(job api.CronJob) bool { return !*job.Enabled && !args.IncludeDisabled }), nil
	case "add":
		spec, err := s.patchedFor(agent, api.CronSpec{}, forCaller(call, args.Job, s.config().Zone().String()))
		if err != nil {
			return nil, err
		}
		return s.Add(spec, call.ID)
	case "wake":
		return api.OK{OK: true}, s.Wake(api.WakeParams{AgentID: agent, Text: args.Text, Mode: args.Mode}, call.Principal)
	}
	job, err := file{Jobs: jobs}.find(args.JobID)
	switch {
	case !slices.Contains([]string{"get", "update", "remove", "run", "runs"}, args.Action):
		return nil, fmt.Errorf("there is no action %q: see the tool's schema", args.Action)
	case err != nil || args.Action == "get":
		return job, err
	case args.Action == "update":
		patch := forCaller(call, args.Job, cmp.Or(job.Schedule.TZ, s.config().Zone().String()))
		if _, err := s.patchedFor(agent, job.CronSpec, patch); err != nil {
			return nil, err
		}
		return s.Update(job.ID, patch)
	case args.Action == "remove":
		return api.OK{OK: true}, s.Remove(job.ID)
	case args.Action == "runs":
		return s.Runs(job.ID), nil
	case !call.Stored.IsZero():
		return nil, runner.ErrInterrupted
	}
	return s.Run(job.ID)
}

// checkGiven refuses a job, or a patch, of which some member would be ignored.
func checkGiven(members map[string]any, agent string) error {
	var given api.CronSpec
	encoded, _ := json.Marshal(members)
	if err := json.Unmarshal(encoded, &given); err != nil {
		return err
	}
	when, payload := given.Schedule, given.Payload
	kinds := []bool{when.At != "", when.AtMs != 0, when.Every != "", when.EveryMs != 0, when.Expr != ""}
	switch {
	case cmp.Or(given.AgentID, agent) != agent:
		return errors.New("you can schedule only your own turns: leave agentId out")
	case len(slices.DeleteFunc(kinds, func(set bool) bool { return !set })) > 1:
		return errors.New("a schedule has only one of at, every and expr")
	case payload.Message != "" && payload.Text != "" && payload.Message != payload.Text:
		return errors.New("a payload has a message or a text, not both")
	}
	return nil
}

// patchedFor is like patched, but refuses a new chat that the agent could not write to with the message tool.
func (s *Scheduler) patchedFor(agent string, spec api.CronSpec, patch json.RawMessage) (api.CronSpec, error) {
	merged, err := patched(spec, patch)
	if err == nil && namesChannel(merged.Delivery) && merged.Delivery != spec.Delivery {
		_, err = s.chats.Recipient(channelOf(merged.Delivery), merged.Delivery.To, agent)
	}
	return merged, err
}

// forCaller encodes a job or a patch, with its agentId set to the calling agent. A schedule that names no zone gets zone.
func forCaller(call runtime.ToolCall, members map[string]any, zone string) json.RawMessage {
	own := map[string]any{}
	maps.Copy(own, members)
	own["agentId"] = call.Session.Agent()
	if own["sessionTarget"] == "current" {
		own["sessionTarget"] = "session:" + string(call.Session)
	}
	if when, given := own["schedule"].(map[string]any); given && (when["tz"] == nil || when["tz"] == "") {
		when["tz"] = zone
	}
	encoded, _ := json.Marshal(own)
	return encoded
}
