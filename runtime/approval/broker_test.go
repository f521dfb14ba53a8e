package approval

import (
	"context"
	"errors"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/runtime/audit"
	"github.com/corf-dev/corf/shellguard"
)

func open(t *testing.T, dir state.Dir) *Broker {
	t.Helper()
	log, err := audit.Open(dir, nil)
	testenv.Must(t, err)
	broker, err := Open(dir, log)
	testenv.Must(t, err)
	t.Cleanup(func() {
		broker.Close()
		log.Close()
	})
	return broker
}

var request = Request{ID: "id", Session: "agent:main:main", Target: "sandbox", Sandbox: "box", Call: "call", Script: shellguard.Script{Text: "make"}}

// ask calls Ask in the background, and returns once the request waits. The channel gets the zero Answer if Ask fails.
func ask(ctx context.Context, b *Broker, r Request) <-chan Answer {
	answered := make(chan Answer, 1)
	go func() {
		answer, _ := b.Ask(ctx, r)
		answered <- answer
	}()
	synctest.Wait()
	return answered
}

func inBubble(t *testing.T, test func(t *testing.T, dir state.Dir, b *Broker)) {
	dir := state.Dir(t.TempDir())
	synctest.Test(t, func(t *testing.T) { test(t, dir, open(t, dir)) })
}

func resolve(t *testing.T, b *Broker, decision Decision) Answer {
	t.Helper()
	approval, err := b.Resolve("id", decision, "owner")
	testenv.Must(t, err)
	return *approval.Answer
}

func TestFirstAnswerWinsAndIsSeenByAll(t *testing.T) {
	inBubble(t, func(t *testing.T, _ state.Dir, b *Broker) {
		var seen []Approval
		b.Observe(func(a Approval) { seen = append(seen, a) })
		answered := ask(t.Context(), b, request)
		resolve(t, b, Deny)
		_, err := b.Resolve("id", Once, "latecomer")
		testenv.Fails(t, err, "already answered: deny, by owner")
		testenv.Equal(t, (<-answered).Decision, Deny)
		if len(seen) != 2 || seen[0].Answer != nil || seen[1].Answer.By != "owner" {
			t.Errorf("observed %+v", seen)
		}
	})
}

func TestAnswerForOneTargetDoesNotReleaseAnother(t *testing.T) {
	inBubble(t, func(t *testing.T, _ state.Dir, b *Broker) {
		first := Request{ID: "id", Session: "agent:main:main", Target: "sandbox", Sandbox: "box", Host: "example.org"}
		again, elsewhere := first, first
		again.ID, elsewhere.ID, elsewhere.Target, elsewhere.Sandbox = "", "", "build", "other box"
		answers := []<-chan Answer{ask(t.Context(), b, first), ask(t.Context(), b, again), ask(t.Context(), b, elsewhere)}
		testenv.Equal(t, len(b.Waiting()), 2)
		resolve(t, b, Once)
		testenv.Equal(t, [3]Decision{(<-answers[0]).Decision, (<-answers[1]).Decision, (<-answers[2]).Decision}, [3]Decision{Once, Once, Deny})
	})
}

func TestDamagedGrantAllowsNothing(t *testing.T) {
	dir := state.Dir(t.TempDir())
	// Without its host, this grant would allow every script.
	const damaged = `{"version": 1, "grants": [{"session": "agent:main:main", "target": "sandbox", "sandbox": "box", "host": 7}]}`
	testenv.Must(t, os.WriteFile(dir.Path("approvals.json"), []byte(damaged), 0o600))
	testenv.Equal(t, open(t, dir).Granted(request), false)
	testenv.Equal(t, len(store.Faults(string(dir), ".")), 1)
}

func TestSilenceIsADenial(t *testing.T) {
	inBubble(t, func(t *testing.T, _ state.Dir, b *Broker) {
		start := time.Now()
		answer := <-ask(t.Context(), b, request)
		if answer.Allowed() || answer.By != ByTimeout || time.Since(start) != 10*time.Minute {
			t.Errorf("got %+v after %v", answer, time.Since(start))
		}
	})
}

func TestAnAbandonedAskIsWithdrawn(t *testing.T) {
	inBubble(t, func(t *testing.T, _ state.Dir, b *Broker) {
		ctx, cancel := context.WithCancel(t.Context())
		answered := ask(ctx, b, request)
		cancel()
		testenv.Equal(t, (<-answered).Allowed(), false)
		testenv.Equal(t, len(b.Waiting()), 0)
	})
}

func TestOneOnceServesOneCallOnOneTargetThroughRestarts(t *testing.T) {
	inBubble(t, func(t *testing.T, dir state.Dir, b *Broker) {
		durable := request
		durable.Durable = true
		ctx, stop := context.WithCancelCause(t.Context())
		answered := ask(ctx, b, durable)
		stop(state.ErrStopping)
		<-answered

		resolve(t, open(t, dir), Once)
		elsewhere := durable
		elsewhere.Target = "another"
		_, err := open(t, dir).Ask(t.Context(), elsewhere)
		testenv.Fails(t, err, "asked about sandbox", "go to another")
		testenv.Equal(t, (<-ask(t.Context(), open(t, dir), durable)).Decision, Once)
		testenv.Equal(t, open(t, dir).Holds("call"), false)
	})
}

func TestSessionAnswerHoldsForThatSandboxOnly(t *testing.T) {
	inBubble(t, func(t *testing.T, dir state.Dir, b *Broker) {
		ask(t.Context(), b, request)
		resolve(t, b, Session)
		replaced, otherSession, connection := request, request, request
		replaced.Sandbox, otherSession.Session, connection.Host = "new box", "agent:main:other", "example.org"
		b = open(t, dir)
		testenv.Equal(t, [4]bool{b.Granted(request), b.Granted(replaced), b.Granted(otherSession), b.Granted(connection)}, [4]bool{true})
	})
}

func TestSessionAnswerIsNotOfferedWithoutIsolation(t *testing.T) {
	inBubble(t, func(t *testing.T, _ state.Dir, b *Broker) {
		onHost := request
		onHost.Sandbox = ""
		ask(t.Context(), b, onHost)
		for _, decision := range []Decision{Session, "yes", ""} {
			_, err := b.Resolve("id", decision, "owner")
			testenv.Equal(t, errors.Is(err, errDecision), true)
		}
	})
}

func TestAlwaysSaysWhatItCouldNotStore(t *testing.T) {
	inBubble(t, func(t *testing.T, _ state.Dir, b *Broker) {
		partly := request
		partly.Rules = []Rule{{Rule: shellguard.Rule{Pattern: "/usr/bin/make"}, Agent: "main", Target: "sandbox"}}
		partly.Reasons = []shellguard.Reason{{Rule: &partly.Rules[0].Rule}, {Message: "eval runs text"}}
		ask(t.Context(), b, partly)
		testenv.Contains(t, resolve(t, b, Always).Note, "will ask again", "eval runs text")
		stored, err := b.Rules.List()
		testenv.Must(t, err)
		testenv.Equal(t, stored[0], partly.Rules[0])
	})
}

func TestAskFromBeforeARestartIsWithdrawnOnceNeedless(t *testing.T) {
	inBubble(t, func(t *testing.T, dir state.Dir, b *Broker) {
		durable := request
		durable.Durable = true
		ctx, stop := context.WithCancelCause(t.Context())
		ask(ctx, b, durable)
		stop(state.ErrStopping)
		synctest.Wait()
		testenv.Fails(t, open(t, dir).Withdraw(ctx, "call"), "stopping")
		testenv.Equal(t, open(t, dir).Holds("call"), true)
		testenv.Must(t, open(t, dir).Withdraw(t.Context(), "call"))
		testenv.Equal(t, open(t, dir).Holds("call"), false)
	})
}

func TestAnAnswerThatCannotBeAuditedAllowsNothingLater(t *testing.T) {
	for _, decision := range []Decision{Session, Always, Contained} {
		inBubble(t, func(t *testing.T, _ state.Dir, b *Broker) {
			asked := request
			asked.Rules, asked.Containable = []Rule{gitRule}, true
			ask(t.Context(), b, asked)
			testenv.Must(t, b.audit.Close())
			testenv.Equal(t, resolve(t, b, decision).Decision, Deny)
			if rules, err := b.Rules.List(); err != nil || len(rules) > 0 || b.Granted(asked) {
				t.Errorf("%s has left the rules %v (%v) and the grants %v", decision, rules, err, b.Grants())
			}
		})
	}
}

func TestARuleIsNotRemovedWithoutAnAuditLine(t *testing.T) {
	b := open(t, state.Dir(t.TempDir()))
	denial := gitRule
	denial.Action = ActionDeny
	testenv.Must(t, b.AddRule(denial, "owner"))
	testenv.Must(t, b.audit.Close())
	_, err := b.RemoveRules(denial.ID(), "owner")
	testenv.Fails(t, err)
	rules, _ := b.Rules.List()
	testenv.Equal(t, len(rules), 1)
}
