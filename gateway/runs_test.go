package gateway_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/fakemodel"
	"github.com/corf-dev/corf/internal/testenv/rig"
)

func TestAgentAnswersTwiceAndEveryoneSeesTheRun(t *testing.T) {
	s := serve(t, rig.Setup{Model: fakemodel.Start(t, fakemodel.Steps(fakemodel.Exec("echo hi"), fakemodel.Say("all done")))})
	// A client in any other mode would cause a presence event, which could take the first seq.
	const info, caps = `{"id":"cli","mode":"cli"}`, `"caps":["tool-events"],`
	starter, watcher := s.connectAs(info, caps), s.connectAs(info, caps)
	const params = `{"message":"go","idempotencyKey":"../run","sessionKey":"../work"}`
	response := starter.start("agent", params)
	testenv.Contains(t, starter.next(response), `"runId":"../run"`, `"status":"accepted"`, `"sessionKey":"agent:main:../work"`)
	testenv.Contains(t, starter.next(response), `"status":"ok"`, `"payloads":[{"text":"all done"}]`)
	starter.next(`"stream":"tool"`, `"phase":"start"`, `"args":{"command":"echo hi"}`)
	starter.next(`"stream":"tool"`, `"phase":"update"`, `"delta":"hi\n"`)
	starter.next(`"stream":"tool"`, `"phase":"result"`, `"isError":false`, `"text":"hi\n"`)

	watcher.next(`"stream":"lifecycle"`, `"phase":"start"`, `"seq":1}`)
	watcher.next(`"event":"chat"`, `"state":"delta"`, `"deltaText":"all `)
	watcher.next(`"event":"chat"`, `"state":"final"`, `"text":"all done"`)
	testenv.Equal(t, strings.Contains(strings.Join(watcher.skipped, ""), `"stream":"tool"`), false)

	testenv.Contains(t, watcher.call("agent", params), `"status":"ok"`, "all done")
	testenv.Contains(t, watcher.call("chat.history", `{"sessionKey":"../work"}`), `"role":"user"`, `"role":"toolResult"`, `"totalTokens":15`)
	testenv.Contains(t, watcher.call("chat.history", `{"sessionKey":"unknown"}`), `"messages":[]`)
}

func TestRunOutlivesItsConnectionUntilAborted(t *testing.T) {
	s := serve(t, rig.Setup{Model: fakemodel.Start(t, func(r fakemodel.Request) fakemodel.Answer {
		<-r.Done
		return fakemodel.Answer{}
	})})
	const params = `{"sessionKey":"main","message":"go","idempotencyKey":"run"}`
	first, second := s.connect(""), s.connect("")
	testenv.Contains(t, first.call("chat.send", params), `"status":"started"`)
	first.Close()
	testenv.Contains(t, second.call("chat.send", params), `"status":"in_flight"`)
	testenv.Contains(t, second.call("chat.send", strings.Replace(params, "go", "other", 1)), "INVALID_REQUEST")
	testenv.Contains(t, second.call("agent.wait", `{"runId":"run","timeoutMs":1}`), `"status":"timeout"`)
	testenv.Contains(t, second.call("chat.abort", `{"sessionKey":"main"}`), `"aborted":true`, `"runIds":["run"]`)
	second.next(`"event":"chat"`, `"state":"aborted"`)
}

func TestFailedRunSaysWhy(t *testing.T) {
	c := serve(t, rig.Setup{YAML: "providers: {down: {baseUrl: 'http://127.0.0.1:0/v1'}}", Agent: "model: down/m"}).connect("")
	response := c.start("agent", `{"message":"go","idempotencyKey":"run"}`)
	c.next(response, "accepted")
	c.next(response, `"ok":false`, "UNAVAILABLE", `"status":"error"`, "check that the server runs")
	c.next(`"event":"chat"`, `"state":"error"`, `"errorMessage":`)
}

func TestSlowClientIsDroppedAndHoldsNothingUp(t *testing.T) {
	answer := strings.Repeat("x", 256<<10)
	s := serve(t, rig.Setup{Model: fakemodel.Start(t, fakemodel.Steps(fakemodel.Say(answer)))})
	deaf, sender := s.connect(""), s.connect(`"caps":["quiet"],`)
	for i := range 60 {
		response := sender.start("agent", fmt.Sprintf(`{"message":"go","idempotencyKey":"%d","sessionKey":"%[1]d"}`, i))
		sender.next(response, `"status":"ok"`)
	}
	finals := 0
	for _, frame, err := deaf.ReadMessage(); err == nil; _, frame, err = deaf.ReadMessage() {
		if bytes.Contains(frame, []byte(`"state":"final"`)) {
			finals++
			if finals == 60 {
				t.Fatal("all was kept for a client that read nothing")
			}
		}
	}
}

func TestSessionsAreManagedAndFollowed(t *testing.T) {
	s := serve(t, rig.Setup{Model: fakemodel.Start(t, fakemodel.Steps(fakemodel.Answer{Text: "I see", Calls: fakemodel.Exec("true").Calls}, fakemodel.Say("done")))})
	c, follower := s.connect(""), s.connect(`"caps":["tool-events"],`)
	follower.call("sessions.subscribe", "{}")
	first := member(t, c.call("sessions.create", `{"key":"work","label":"Work"}`), "sessionId")
	testenv.Contains(t, c.call("sessions.patch", `{"key":"work","model":"nobody/x"}`), "INVALID_REQUEST")
	c.next(c.start("agent", `{"message":"go","idempotencyKey":"run","sessionKey":"work"}`), `"status":"ok"`)
	follower.next("sessions.changed", "agent:main:work")
	follower.next("session.message", `"role":"user"`, `"text":"go"`)
	follower.next(`"stream":"tool"`, `"phase":"result"`)

	testenv.Contains(t, c.call("sessions.list", "{}"), `"count":1`, `"label":"Work"`, `"model":"scripted"`, `"spentTokens":30`)
	testenv.Contains(t, c.call("sessions.compact", `{"key":"work"}`), `"compacted":true`)
	testenv.Equal(t, member(t, c.call("sessions.reset", `{"key":"work"}`), "sessionId") == first, false)
	testenv.Contains(t, c.call("sessions.delete", `{"key":"work"}`), `"deleted":true`, `.jsonl"]`)
	testenv.Contains(t, c.call("sessions.describe", `{"key":"work"}`), `"session":null`)
	testenv.Contains(t, c.call("sandbox.list", "{}"), `"payload":[]`)
}

func TestBindingsRouteToTheMostExactAgent(t *testing.T) {
	c := serve(t, rig.Setup{Agent: "}, work: {}, boss: {", YAML: `bindings:
  - {agentId: work, match: {channel: Slack}}
  - {agentId: boss, match: {channel: slack, peer: {kind: direct, id: 7}}}`}).connect("")
	for origin, want := range map[string]string{`"channel":"slack","to":"7"`: "boss", `"channel":"slack","to":"8"`: "work", `"channel":"sms","to":"7"`: "main"} {
		testenv.Equal(t, member(t, c.call("agent", `{"message":"/help","idempotencyKey":"`+want+`",`+origin+`}`), "agentId"), want)
	}
}

func TestWebhookStartsATurnWithItsOwnToken(t *testing.T) {
	const secret = "a-secret-of-its-own"
	model := fakemodel.Start(t, fakemodel.Steps(fakemodel.Call("sessions_history", fakemodel.Args{"sessionKey": "main"})))
	s := serve(t, rig.Setup{Model: model, YAML: "hooks: {token: " + secret + "}"})
	post := func(bearer, body string) string {
		return request(t, http.MethodPost, s.url+"/hooks/agent", body, "Authorization", "Bearer "+bearer, "Idempotency-Key", "once")
	}
	const body = `{"message":"/reset","sessionKey":"agent:main:main"}`
	testenv.Contains(t, post(token, body), "401")
	testenv.Contains(t, post(secret, "text"), "400", `send {"message"`)
	testenv.Contains(t, post(secret, strings.Repeat(" ", 1<<20)), "413")
	for range 2 {
		testenv.Contains(t, post(secret, body), "202", `"runId":"hook-once"`, `"sessionKey":"agent:main:hook:agent:main:main"`)
	}
	testenv.Contains(t, s.connect("").call("agent.wait", `{"runId":"hook-once"}`), `there is no tool \"sessions_history\"`)
	testenv.Equal(t, len(model.Requests()), 2)
	testenv.Contains(t, s.dial().signIn(`"token":"`+secret+`"`), "AUTH_TOKEN_MISMATCH")
}
