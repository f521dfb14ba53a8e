package gateway_test

import (
	"fmt"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/fakechat"
	"github.com/corf-dev/corf/internal/testenv/fakemodel"
	"github.com/corf-dev/corf/internal/testenv/rig"
)

func TestEachAccountHasItsOwnChatsAndVisitors(t *testing.T) {
	for _, name := range []string{"telegram", "slack", "discord", "signal", "imessage"} {
		t.Run(name, func(t *testing.T) {
			model := fakemodel.Start(t, runOrEcho)
			home, work := &chat{Service: services[name](t), t: t, name: name}, &chat{Service: services[name](t), t: t, name: name + "/work"}
			api := serve(t, rig.Setup{Model: model, YAML: fmt.Sprintf(
				"channels: {%s: {%s, allowFrom: ['%[1]s:%[3]s'], accounts: {work: {%[4]s}}}}", name, home.Keys, owner, work.Keys,
			)}).connect(`"caps":["quiet"],`)
			home.api, work.api = api, api
			for _, c := range []*chat{home, work} {
				c.awaitStatus(fmt.Sprintf(`"name":%q,"state":"connected"`, c.name))
			}
			// Both services give their first message the same id.
			home.exchange(owner, "at home", "at home")
			work.exchange(owner, "at work", "at work")

			work.pairVisitor()
			work.exchange(stranger, "/status", name+"/work:direct:")
			home.exchange(stranger, "hello", "pairing code")

			api.call("send", fmt.Sprintf(`{"channel":%q,"accountId":"work","to":%q,"message":"sent","idempotencyKey":"1"}`, name, owner))
			work.expect(owner, "sent")
			api.call("cron.add", fmt.Sprintf(`{"schedule":{"at":"+1s"},"payload":{"message":"due"},"sessionTarget":"isolated","delivery":{"channel":%q,"accountId":"work"}}`, name))
			work.expect(owner, "due")
		})
	}
}

func TestABindingChoosesTheAgentOfAnAccount(t *testing.T) {
	c := &chat{Service: fakechat.Telegram(t), t: t}
	api := serve(t, rig.Setup{Model: fakemodel.Start(t, runOrEcho), Agents: "clerk: {}", YAML: fmt.Sprintf(
		"channels: {telegram: {allowFrom: [%s], accounts: {work: {%s}}}}\nbindings: [{agentId: clerk, match: {channel: telegram, accountId: work}}]", owner, c.Keys,
	)}).connect(`"caps":["quiet"],`)
	c.exchange(owner, "/status", "agent:clerk:main")
	testenv.Contains(t, api.call("send", `{"channel":"telegram","to":"1","message":"x","idempotencyKey":"1"}`), "corf.yaml enables telegram/work")
}
