package gateway_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/fakechat"
	"github.com/corf-dev/corf/internal/testenv/fakemodel"
	"github.com/corf-dev/corf/internal/testenv/rig"
)

const owner, stranger = fakechat.Owner, fakechat.Stranger

var services = map[string]func(testing.TB) *fakechat.Service{
	"telegram": fakechat.Telegram, "slack": fakechat.Slack, "discord": fakechat.Discord,
	"whatsapp": whatsApp, "signal": fakechat.Signal, "imessage": fakechat.IMessage,
}

// chat is a gateway with one channel.
type chat struct {
	*fakechat.Service
	t     *testing.T
	name  string
	dir   state.Dir
	api   *client
	model *fakemodel.Server
}

// runOrEcho is a model that runs the text after "run " as a script, and echoes any other message.
func runOrEcho(r fakemodel.Request) fakemodel.Answer {
	if _, script, found := strings.Cut(r.Question(), "run "); found {
		return fakemodel.Steps(fakemodel.Exec(script))(r)
	} else if _, target, found := strings.Cut(r.Question(), "inform "); found {
		target, thread, _ := strings.Cut(target, " in ")
		return fakemodel.Steps(fakemodel.Call("message", fakemodel.Args{"action": "send", "target": target, "threadId": thread, "message": "psst"}))(r)
	}
	return fakemodel.Say(r.Question())
}

func openChat(t *testing.T, name, keys string) *chat {
	c := &chat{Service: services[name](t), t: t, name: name, model: fakemodel.Start(t, runOrEcho)}
	ears := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		audio, header, _ := r.FormFile("file")
		words, _ := io.ReadAll(audio)
		fmt.Fprintf(w, `{"text": %q}`, fmt.Sprintf("%s in %s", words, header.Filename))
	}))
	t.Cleanup(ears.Close)
	s := serve(t, rig.Setup{
		Model: c.model, Providers: fmt.Sprintf("ears: {baseUrl: %q}", ears.URL), Target: "secrets: {KEY: hunter2}",
		YAML: fmt.Sprintf("channels: {transcriptionModel: ears/m, %s: {%s, allowFrom: ['*', '+1 11', %s], mediaMaxMb: 1, %s}}", name, c.Keys, owner, keys),
	})
	c.dir, c.api = s.dir, s.connect(`"caps":["quiet"],`)
	c.awaitStatus(`"state":"connected"`)
	return c
}

func (c *chat) awaitStatus(want string) (status string) {
	c.t.Helper()
	testenv.Eventually(c.t, "the channel has "+want, func() bool {
		status = c.api.call("channels.status", "{}")
		return strings.Contains(status, want)
	})
	return status
}

// expect checks the agent's next message to a chat. It ignores the backslashes that Discord's markup adds.
func (c *chat) expect(to string, wants ...string) fakechat.Message {
	c.t.Helper()
	m := c.Next()
	testenv.Equal(c.t, m.To, to)
	testenv.Contains(c.t, strings.ReplaceAll(m.Text, `\`, ""), wants...)
	return m
}

func (c *chat) exchange(from, text string, wants ...string) fakechat.Message {
	c.t.Helper()
	c.Say(fakechat.Message{From: from, Text: text})
	return c.expect(from, wants...)
}

func (c *chat) pairVisitor() {
	c.t.Helper()
	code := regexp.MustCompile(`\b[A-HJ-NP-Z2-9]{8}\b`).FindString(c.exchange(stranger, "let me in", "pairing code").Text)
	c.api.call("guests.approve", fmt.Sprintf(`{"channel":%q,"name":%q}`, c.name, strings.ToLower(code)))
	c.expect(stranger, "let in")
}

var conformance = map[string]func(*testing.T, *chat){
	"a message that comes twice is answered once": func(t *testing.T, c *chat) {
		for range 2 {
			c.Say(fakechat.Message{ID: 7, From: owner, Text: "run sleep 0.2; echo once"})
		}
		c.expect(owner, "once")
		c.exchange(owner, "next @everyone <!channel>", "next")
		testenv.Contains(t, c.api.call("chat.history", `{"sessionKey":"main"}`), "next")
		testenv.Equal(t, c.Typed.Load() > 0, c.name != "slack")
	},
	"a stranger never reaches the model, and a visitor has nothing of the owner's": func(t *testing.T, c *chat) {
		c.exchange(owner, "run echo secret > MEMORY.md; echo written", "written")
		c.pairVisitor()
		testenv.Equal(t, len(c.model.Requests()), 2)
		c.exchange(stranger, "run ls; echo key:$KEY.", "key:.")
		request := c.model.Requests()[3]
		testenv.Equal(t, regexp.MustCompile(`secret|MEMORY.md\\n|"(memory|sessions)_`).FindString(request.Body), "")
		c.exchange(stranger, "inform "+owner, "may not write there")
		c.exchange(stranger, "/model test/dear", "only the owner")
		c.exchange(stranger, "/new test/dear", "only the owner")
	},
	"a removed visitor's work ends, and they get no more replies": func(t *testing.T, c *chat) {
		c.pairVisitor()
		c.Say(fakechat.Message{From: stranger, Text: "run eval echo first"})
		c.expect(owner, "eval echo first")
		c.Say(fakechat.Message{From: stranger, Text: "run echo second"})
		c.exchange(stranger, "/status", "2 running or waiting")

		_, listed, _ := strings.Cut(c.api.call("guests.list", "{}"), "payload")
		testenv.Contains(t, c.api.call("guests.remove", fmt.Sprintf(`{"channel":%q,"name":%q}`, c.name, member(t, listed, "id"))), `"ok":true`)
		testenv.Contains(t, c.api.call("exec.approval.list", "{}"), `"payload":[]`)
		c.exchange(owner, "anything else?", "anything else?")
		testenv.Equal(t, len(c.model.Requests()), 2)
	},
	"a schedule delivers to the chat that it names": func(t *testing.T, c *chat) {
		c.exchange(owner, "hello", "hello")
		add := func(name, target, delivery string) string {
			return c.api.call("cron.add", fmt.Sprintf(`{"name":%q,"schedule":{"at":"in 1s"},"payload":{"message":%[1]q},"sessionTarget":%q,"delivery":%s}`, name, target, delivery))
		}
		testenv.Contains(t, add("for a friend", "main", fmt.Sprintf(`{"channel":%q,"to":%q}`, c.name, stranger)), `"ok":true`)
		c.expect(stranger, "for a friend")
		c.exchange(owner, "nothing came here", "nothing came here")
		testenv.Contains(t, add("lost", "isolated", `{"channel":"pigeon","to":"1"}`), "no channel")
	},
	"only the owner approves": func(t *testing.T, c *chat) {
		c.pairVisitor()
		c.Say(fakechat.Message{From: stranger, Text: "run eval echo allowed # ``` \u202e"})
		question := c.expect(owner, "eval echo allowed", "U+202E", "/approve")
		command := regexp.MustCompile(`/approve \w+`).FindString(question.Text) + " once"
		testenv.Equal(t, slices.Contains(question.Buttons, command), c.HasButtons)
		c.exchange(stranger, command, "only the owner")
		c.Say(fakechat.Message{From: owner, Text: command, Press: c.HasButtons})
		answers := map[string]string{}
		for range 2 {
			m := c.Next()
			answers[m.To] = m.Text
		}
		testenv.Equal(t, answers[stranger], "allowed")
	},
	"a plain yes is no answer, and the owner is told so": func(_ *testing.T, c *chat) {
		c.exchange(owner, "run eval echo allowed", "Allow this?")
		c.exchange(owner, "yes", "A question still waits", "/approve")
	},
	"a group is answered when the agent is mentioned, in its own session": func(t *testing.T, c *chat) {
		c.exchange(owner, "run touch mine; echo done", "done")
		c.Say(fakechat.Message{From: owner, InGroup: true, Text: "chatter"})
		c.Say(fakechat.Message{From: stranger, InGroup: true, Mentions: true, Text: "unwelcome"})
		c.Say(fakechat.Message{From: owner, InGroup: true, Mentions: true, Text: "run echo files: *"})
		testenv.Equal(t, strings.Contains(c.expect(fakechat.Group, "files:").Text, "mine"), false)
	},
	"files come and go through the workspace": func(t *testing.T, c *chat) {
		c.Say(fakechat.Message{From: owner, Text: "see", FileName: "../a b.txt", File: []byte("hello")})
		c.expect(owner, "attachments/2cf24dba-a_b.txt")
		c.Say(fakechat.Message{From: owner, Voice: true, FileName: "converted.caf", File: []byte("ID3 spoken words")})
		c.expect(owner, "spoken words in voice.mp3")
		c.Say(fakechat.Message{From: owner, FileName: "large", File: make([]byte, 1<<20+100)})
		c.expect(owner, "was not taken", "mediaMaxMb")

		c.exchange(owner, "MEDIA:/etc/hostname\nMEDIA: /workspace/attachments/2cf24dba-a_b.txt", "not in the workspace")
		file := c.expect(owner)
		testenv.Equal(t, file.FileName+" "+string(file.File), "2cf24dba-a_b.txt hello")

		c.exchange(owner, fmt.Sprint("run touch empty; head -c ", fakechat.MaxFile+1, " /dev/zero >big; echo x >small; printf 'MEDIA:%s\\n' empty big small"), "it is empty")
		c.expect(owner, "big could not be attached")
		testenv.Equal(t, c.expect(owner).FileName, "small")
	},
	"a quote, a bare mention and a sticker reach the agent": func(_ *testing.T, c *chat) {
		c.Say(fakechat.Message{From: owner, Text: "why?", Quote: "it rains"})
		c.expect(owner, "why?", "it rains")
		c.Say(fakechat.Message{From: owner, InGroup: true, Mentions: true})
		c.expect(fakechat.Group, "Only a mention")
		if c.name != "slack" && c.name != "imessage" { // where a sticker is a file
			c.Say(fakechat.Message{From: owner, Sticker: true})
			c.expect(owner, "A sticker")
		}
	},
	"a long reply waits out a rate limit, and comes whole and in order": func(t *testing.T, c *chat) {
		var code, got strings.Builder
		for i := range 300 {
			fmt.Fprintf(&code, "if a<b {😀 n%03d}\n", i)
		}
		c.Throttle.Store(1)
		c.Say(fakechat.Message{From: owner, Text: "**Code**\n```go\n" + code.String() + "```\nend"})
		for !strings.HasSuffix(got.String(), "end") {
			part := c.expect(owner).Text
			testenv.Equal(t, strings.Count(part, "```")%2, 0)
			got.WriteString(part)
		}
		numbers := regexp.MustCompile(`n\d{3}`)
		testenv.Equal(t, fmt.Sprint(numbers.FindAllString(got.String(), -1)), fmt.Sprint(numbers.FindAllString(code.String(), -1)))
	},
	"an outage loses nothing and shows no token": func(t *testing.T, c *chat) {
		c.exchange(owner, "before", "before")
		c.awaitStatus(`"queued":0`)
		c.Down.Store(true)
		for _, params := range []string{`"to":"404","message":"undeliverable","idempotencyKey":"0"`, `"to":"111","body":"first","idempotencyKey":"1"`, `"to":"111","body":"first","idempotencyKey":"1"`} {
			testenv.Contains(t, c.api.call("send", "{"+params+"}"), `"ok":true`)
		}
		c.awaitStatus(`"state":"reconnecting"`)
		testenv.Equal(t, strings.Contains(c.awaitStatus(`"queued":2`), fakechat.Token), false)
		c.Say(fakechat.Message{From: owner, Text: "second"})
		c.Down.Store(false)
		c.expect(owner, "first")
		c.expect(owner, "second")
		c.awaitStatus(`"queued":0`)
	},
}

func TestChannelConformance(t *testing.T) {
	for name := range services {
		for title, test := range conformance {
			t.Run(name+"/"+title, func(t *testing.T) { test(t, openChat(t, name, "")) })
		}
	}
}

func TestEachServiceGetsItsOwnMarkup(t *testing.T) {
	const markdown = "😀 **b** [t](https://example.com) `a<*b*`"
	for name, want := range map[string]string{
		"telegram": `😀 <b>b</b> <a href="https://example.com">t</a> <code>a&lt;*b*</code>[]`,
		"slack":    "😀 *b* <https://example.com|t> `a&lt;*b*`[]",
		"discord":  "😀 **b** [t](<https://example.com>) `a<*b*`[]",
		"whatsapp": "😀 *b* t (https://example.com) `a<*b*`[]",
		"signal":   "😀 b t (https://example.com) a<*b*[3:1:BOLD 29:5:MONOSPACE]",
		"imessage": "😀 b t (https://example.com) a<*b*[]",
	} {
		t.Run(name, func(t *testing.T) {
			m := openChat(t, name, "").exchange(owner, markdown)
			testenv.Equal(t, fmt.Sprint(m.Text, m.Styles), want)
		})
	}
}

func TestTelegramsPlainFallbackFitsToo(t *testing.T) {
	c := openChat(t, "telegram", "")
	c.exchange(owner, strings.Repeat("**unparsable** [a](https://example.com) ", 140), "unparsable a (https://example.com)")
}

func TestTelegramMakesNoMentionOfAName(t *testing.T) {
	c := openChat(t, "telegram", "")
	c.exchange(owner, "@someone a@b.example https://example.com/@page", "<code>@someone</code> a@b.example https://example.com/@page")
	c.exchange(owner, "@someone unparsable", "@someone unparsable")
}

func TestSignalsLongTextComesWhole(t *testing.T) {
	c := openChat(t, "signal", "")
	c.exchange(owner, strings.Repeat("x", 3000)+" run echo whole", "whole")
}

func TestSignalsLostNetworkLosesNoReply(t *testing.T) {
	c := openChat(t, "signal", "")
	c.Offline.Store(1)
	c.exchange(owner, "hello", "hello")
}

func TestOwnersAgentWritesToKnownChatsAndItsJobsReachTheLastOne(t *testing.T) {
	c := openChat(t, "telegram", "")
	c.exchange(owner, "inform "+stranger, "may not write there")
	c.pairVisitor()
	c.Say(fakechat.Message{From: owner, Text: "inform " + stranger})
	c.expect(stranger, "psst")
	c.expect(owner, "on its way")
	c.exchange(stranger, "hello", "hello")
	c.api.call("guests.remove", `{"channel":"telegram","name":"222"}`)
	c.exchange(owner, "inform "+stranger, "may not write there")
	c.api.next(c.api.start("agent", `{"message":"from the terminal","idempotencyKey":"k"}`), `"status":"ok"`)
	c.api.call("cron.add", `{"schedule":{"at":"+1s"},"payload":{"text":"tea time"}}`)
	c.expect(owner, "tea time")
}

func TestGroupRules(t *testing.T) {
	for keys, accepted := range map[string]bool{
		"":                  false,
		"groupPolicy: open": true,
		"groups: {333: {}}": true,
		"groups: {444: {}}, groupAllowFrom: [222]": false,
		"groups: {'*': {}}, groupAllowFrom: [555]": false,
		"groupAllowFrom: ['telegram:222']":         true,
		"groupPolicy: disabled, groups: {333: {}}": false,
	} {
		t.Run(keys, func(t *testing.T) {
			c := openChat(t, "telegram", keys)
			c.Say(fakechat.Message{From: stranger, InGroup: true, Mentions: true, Text: "hello"})
			testenv.Eventually(t, "it is confirmed", func() bool { return c.Confirmed.Load() == 1 })
			testenv.Equal(t, strings.Contains(c.api.call("agent.wait", `{"runId":"telegram:333:999-1000"}`), "hello"), accepted)
		})
	}
}

func TestPairingRequestIsNotListedOnceItsSenderIsAnOwner(t *testing.T) {
	c := openChat(t, "telegram", "")
	c.exchange(stranger, "hello", "pairing code")
	isListed := func() bool { return strings.Contains(c.api.call("guests.list", "{}"), `"id":"`+stranger+`"`) }
	testenv.Equal(t, isListed(), true)

	settings, err := os.ReadFile(c.dir.Config())
	testenv.Must(t, err)
	edited := strings.Replace(string(settings), "allowFrom: [", "allowFrom: ["+stranger+", ", 1)
	testenv.Must(t, store.Replace(c.dir.Config(), []byte(edited)))
	testenv.Eventually(t, "the request is gone", func() bool { return !isListed() })
}

func TestSMSSenderIsNeverTheOwner(t *testing.T) {
	for _, carrier := range []string{"SMS", "RCS"} {
		t.Run(carrier, func(t *testing.T) {
			c := openChat(t, "imessage", "")
			c.Say(fakechat.Message{From: owner, Carrier: carrier, Text: "it is me"})
			c.expect(owner, "pairing code", "sms:+"+owner)
		})
	}
}

func TestThreadHasItsGroupsRulesAndCannotAddressOtherChats(t *testing.T) {
	c := openChat(t, "discord", "groups: {333: {}}")
	c.Say(fakechat.Message{From: stranger, InGroup: true, InThread: true, Mentions: true, Text: "inform group:333 in D" + owner})
	c.expect(fakechat.Thread, "may not write there")
	c.exchange(owner, "inform group:333 in D"+stranger, "may not write there")
}

func TestDiscordRoleMentionCountsAsAMention(t *testing.T) {
	c := openChat(t, "discord", "groups: {333: {}}, historyLimit: 0")
	for _, role := range []string{"1", "2", fakechat.BotRole} {
		c.Say(fakechat.Message{From: owner, InGroup: true, MentionsRole: role, Text: "to role " + role})
	}
	testenv.Equal(t, strings.Contains(c.expect(fakechat.Group, "to role "+fakechat.BotRole).Text, "@&"), false)
	testenv.Equal(t, len(c.model.Requests()), 1)
}

func TestBlueBubblesLateErrorRepeatsNothingAndDropsNothing(t *testing.T) {
	c := openChat(t, "imessage", "textChunkLimit: 100")
	c.Unconfirmed.Store(true)
	c.exchange(owner, strings.Repeat("x", 100)+" the rest", "xxx")
	c.expect(owner, "the rest")
	c.exchange(owner, "next", "next")
	c.awaitStatus("may have arrived")
}

func TestChannelSplitsAtItsTextChunkLimit(t *testing.T) {
	c := openChat(t, "telegram", "textChunkLimit: 100")
	testenv.Equal(t, c.exchange(owner, strings.Repeat("x", 101)).Text, strings.Repeat("x", 100))
	c.expect(owner, "x")
}

func TestPromptStaysSmallWithEveryTool(t *testing.T) {
	c := openChat(t, "telegram", "")
	c.exchange(owner, "hello", "hello")
	request := c.model.Requests()[0]
	tools, _ := json.Marshal(request.Tools)
	testenv.Contains(t, string(tools), `"message"`, `"nodes"`, `"cron"`, `"browser"`)
	if size := len(request.Messages[0].Content) + len(tools); size >= 16_000 {
		t.Errorf("the prompt has %d bytes, which is over 16 kB", size)
	} else {
		t.Log(size)
	}
}
