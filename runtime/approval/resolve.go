package approval

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/corf-dev/corf/runtime/audit"
)

// Resolve answers a request. The first answer wins.
func (b *Broker) Resolve(id string, decision Decision, by string) (Approval, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.byID(id)
	switch {
	case e == nil:
		return Approval{}, ErrNotFound
	case e.Answer != nil:
		return e.Approval, fmt.Errorf("%w: %s, by %s", ErrResolved, e.Answer.Decision, e.Answer.By)
	case !slices.Contains(e.Decisions(), decision):
		return e.Approval, fmt.Errorf("%w: choose from %v", errDecision, e.Decisions())
	}
	answer := Answer{Decision: decision, By: by}
	switch decision {
	case Contained:
		if err := b.AddRule(Rule{Action: ActionContained, Agent: EveryAgent, Target: e.Target}, by); err != nil {
			answer.Note = noRuleStored + err.Error()
		}
	case Always:
		answer.Note = b.storeRules(e.Request, by)
	}
	b.settle(e, answer)
	if e.Answer.Decision == Session {
		// Grants for the session's earlier sandboxes have lapsed.
		b.grants = append(slices.DeleteFunc(b.grants, func(g Grant) bool {
			return g.Session == e.Session && g.Target == e.Target && g.Sandbox != e.Sandbox
		}), grantFor(e.Request))
	}
	if e.Durable || decision == Session {
		if err := b.save(); err != nil {
			slog.Error("an answer may not survive a restart", "approval", id, "error", err)
		}
	}
	return e.Approval, nil
}

const noRuleStored = "allowed once only, since no rule could be stored: "

// storeRules stores the request's rules. If the same script would still need consent, it returns a note that says why.
func (b *Broker) storeRules(request Request, by string) (note string) {
	for _, rule := range request.Rules {
		if err := b.AddRule(rule, by); err != nil {
			return noRuleStored + err.Error()
		}
	}
	for _, reason := range request.Reasons {
		if reason.Rule == nil && request.Host+request.Tool == "" {
			return "this will ask again, since no rule can allow it: " + reason.Message
		}
	}
	if len(request.Rules) == 0 {
		return "allowed once only, since no rule fits it"
	}
	return ""
}

// AddRule stores a rule, and writes to the audit log who added it. If that cannot be written, the rule is not stored.
func (b *Broker) AddRule(rule Rule, by string) error {
	return b.Rules.add(rule, func() error { return b.auditRules("added", by, rule) })
}

// RemoveRules is like [Broker.AddRule], but removes and returns the rules with that id or pattern.
func (b *Broker) RemoveRules(name, by string) ([]Rule, error) {
	return b.Rules.remove(name, func(removed []Rule) error { return b.auditRules("removed", by, removed...) })
}

func (b *Broker) auditRules(outcome, by string, rules ...Rule) error {
	for _, rule := range rules {
		if err := b.audit.Record(audit.Event{Kind: audit.Rule, Target: rule.Target, Subject: rule.String(), Outcome: outcome, By: by}); err != nil {
			return err
		}
	}
	return nil
}

// settle gives a request its answer, which becomes a denial if it cannot be audited.
func (b *Broker) settle(e *entry, answer Answer) {
	answer.At = time.Now()
	if err := b.RecordAnswer(e.Request, answer); err != nil {
		answer.Decision, answer.Note = Deny, err.Error()
	}
	e.Answer = &answer
	e.expiry.Stop()
	close(e.settled)
	b.observe(e.Approval)
}

// RecordAnswer writes an answer to the audit log. Call it only for answers given in advance; the broker records all others.
func (b *Broker) RecordAnswer(request Request, answer Answer) error {
	return b.audit.Record(audit.Event{
		Kind: audit.Answer, Session: request.Session, Target: request.Target, ID: request.Call,
		Subject: request.subject(), Outcome: string(answer.Decision), By: answer.By, Detail: answer.Note,
	})
}
