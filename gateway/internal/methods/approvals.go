package methods

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/rpc"
	"github.com/corf-dev/corf/runtime/approval"
	"github.com/corf-dev/corf/shellguard"
)

// approvals lets clients see and answer the questions that wait for the owner.
type approvals struct{ broker *approval.Broker }

// AnnounceApproval tells every approver of a request, or of its answer.
func AnnounceApproval(clients *rpc.Clients, a approval.Approval) {
	if a.Answer == nil {
		clients.Broadcast(api.ScopeApprovals, api.EventRequested, DescribeApproval(a.Request))
		return
	}
	clients.Broadcast(api.ScopeApprovals, api.EventResolved, api.Resolved{
		ID: a.ID, Decision: string(a.Answer.Decision), ResolvedBy: a.Answer.By, TS: a.Answer.At.UnixMilli(), Note: a.Answer.Note,
	})
}

// DescribeApproval returns a request as the API shows it.
func DescribeApproval(r approval.Request) api.Approval {
	question := api.Question{
		Command: cmp.Or(r.Use, r.Script.Text), Cwd: r.Script.Dir, Env: r.Script.Env, Connect: r.Host, Use: r.Use, Reasons: r.Reasons,
		Host: r.Target, AgentID: r.Session.Agent(), SessionKey: string(r.Session),
	}
	if r.Host != "" {
		question.Command = "connect to " + r.Host
	}
	for _, decision := range r.Decisions() {
		question.AllowedDecisions = append(question.AllowedDecisions, string(decision))
	}
	for _, rule := range r.Rules {
		question.Rules = append(question.Rules, rule.String())
	}
	return api.Approval{ID: r.ID, ApprovalKind: "exec", Request: question, CreatedAtMs: r.Created.UnixMilli(), ExpiresAtMs: r.Expires.UnixMilli()}
}

func (a approvals) list(*rpc.Call, api.None) ([]api.Approval, error) {
	waiting := []api.Approval{}
	for _, request := range a.broker.Waiting() {
		waiting = append(waiting, DescribeApproval(request))
	}
	return waiting, nil
}

// noApprovals answers for the kinds of approval that OpenClaw's client asks for and Corf does not have.
func noApprovals(*rpc.Call, api.None) ([]api.Approval, error) { return []api.Approval{}, nil }

func (a approvals) settle(c *rpc.Call, params api.Decision) (approval.Approval, error) {
	settled, err := a.broker.Resolve(params.ID, approval.Decision(params.Decision), c.Name())
	return settled, approvalError(err)
}

func approvalError(err error) error {
	for reason, cause := range map[string]error{"APPROVAL_NOT_FOUND": approval.ErrNotFound, "APPROVAL_ALREADY_RESOLVED": approval.ErrResolved} {
		if errors.Is(err, cause) {
			return &api.Error{Code: api.InvalidRequest, Message: err.Error(), Details: map[string]any{"reason": reason}}
		}
	}
	return asInvalid(err)
}

func (a approvals) resolveExec(c *rpc.Call, params api.Decision) (api.Answered, error) {
	settled, err := a.settle(c, params)
	if err != nil {
		return api.Answered{}, err
	}
	return api.Answered{OK: true, Note: settled.Answer.Note}, nil
}

func (a approvals) resolve(c *rpc.Call, params api.Decision) (api.ApprovalView, error) {
	settled, err := a.settle(c, params)
	view := viewOf(settled)
	view.Applied = true
	return view, err
}

func (a approvals) get(_ *rpc.Call, params api.ApprovalID) (api.ApprovalView, error) {
	found, _, err := a.broker.Get(params.ID)
	return viewOf(found), approvalError(err)
}

func viewOf(a approval.Approval) (view api.ApprovalView) {
	v, described := &view.Approval, DescribeApproval(a.Request)
	v.ID, v.Status, v.CreatedAtMs, v.ExpiresAtMs = a.ID, "pending", described.CreatedAtMs, described.ExpiresAtMs
	v.Presentation.Kind, v.Presentation.CommandText = described.ApprovalKind, described.Request.Command
	v.Presentation.AllowedDecisions = described.Request.AllowedDecisions
	if a.Answer == nil {
		return view
	}
	v.Status, v.Decision, v.Reason, v.ResolvedAtMs = "denied", string(a.Answer.Decision), "user", a.Answer.At.UnixMilli()
	v.Resolver.Kind, v.Resolver.ID = "runtime", a.Answer.By
	if a.Answer.Allowed() {
		v.Status = "allowed"
	} else if a.Answer.By == approval.ByTimeout {
		v.Reason = "timeout"
	}
	return view
}

// request puts a client's own question to the owner. The answer makes Corf run nothing.
func (a approvals) request(c *rpc.Call, params api.ApprovalRequestParams) (none api.Decision, err error) {
	key, err := parseKey(params.SessionKey, "")
	if err != nil {
		return none, err
	} else if len(params.Command) > shellguard.MaxScript {
		return none, rpc.Invalid("the command is over %d MiB", shellguard.MaxScript>>20)
	}
	request, err := a.broker.Post(approval.Request{
		ID: params.ID, Session: key, Target: cmp.Or(params.Host, c.Name()),
		Script:  shellguard.Script{Text: params.Command, Dir: params.Cwd},
		Expires: time.Now().Add(min(cmp.Or(api.Duration(params.TimeoutMs), approval.Timeout), approval.Timeout)),
	})
	if err != nil {
		return none, approvalError(err)
	}
	if params.TwoPhase {
		c.Respond(map[string]string{"status": "accepted", "id": request.ID}, nil)
	}
	return a.wait(c, api.ApprovalID{ID: request.ID})
}

func (a approvals) wait(c *rpc.Call, params api.ApprovalID) (none api.Decision, err error) {
	for {
		found, settled, err := a.broker.Get(params.ID)
		if err != nil {
			return none, approvalError(err)
		} else if found.Answer != nil {
			return api.Decision{ID: found.ID, Decision: string(found.Answer.Decision)}, nil
		}
		select {
		case <-settled:
		case <-c.Context().Done():
			return none, context.Cause(c.Context())
		}
	}
}
