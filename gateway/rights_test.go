package gateway_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/fakemodel"
	"github.com/corf-dev/corf/internal/testenv/rig"
)

func TestScopesLimitATurn(t *testing.T) {
	s := serve(t, rig.Setup{Model: fakemodel.Start(t, fakemodel.Steps(fakemodel.Call("cron", fakemodel.Args{"action": "list"})))})
	reply := func(c *client, message string) string {
		id := rand.Text()
		c.call("agent", fmt.Sprintf(`{"message":%q,"idempotencyKey":%q}`, message, id))
		return c.call("agent.wait", fmt.Sprintf(`{"runId":%q}`, id))
	}
	admin, writer := s.connect(""), s.connect(`"scopes":["operator.write"],`)
	testenv.Contains(t, reply(admin, "go"), `"text":"[]`)
	testenv.Contains(t, reply(writer, "go"), `no tool \"cron\"`)
	testenv.Contains(t, reply(writer, "/reset"), "only the owner")

	// A heartbeat that the writer triggers has only the writer's rights too.
	writer.call("wake", `{"text":"add a schedule","mode":"now"}`)
	admin.next(`"event":"heartbeat"`, `no tool \"cron\"`)
}

func TestRemovedDevicesApprovalIsWithdrawn(t *testing.T) {
	s := serve(t, rig.Setup{Model: fakemodel.Start(t, fakemodel.Steps(fakemodel.Exec("eval true")))})
	admin, device := s.connect(""), s.dial()
	testenv.Contains(t, newProof("operator.write").send(device), "hello-ok")
	device.call("chat.send", `{"sessionKey":"main","message":"go","idempotencyKey":"1"}`)
	admin.next("exec.approval.requested")
	id := member(t, admin.call("device.pair.list", "{}"), "deviceId")
	testenv.Contains(t, admin.call("device.pair.remove", fmt.Sprintf(`{"deviceId":%q}`, id)), `"ok":true`)
	admin.next("exec.approval.resolved", "withdrawn")
	admin.next(`"state":"aborted"`)
}

func TestKeyLosesItsRulesEvenIfItsFilesCannotBeRemoved(t *testing.T) {
	s := serve(t, rig.Setup{})
	owner := s.connect("")
	owner.call("keys.create", `{"name":"dev"}`)
	testenv.Contains(t, owner.call("rules.add", `{"agent":"key/dev","pattern":"make"}`), `"ok":true`)
	testenv.Must(t, os.MkdirAll(s.dir.Path("api"), 0o700))
	testenv.Must(t, os.WriteFile(s.dir.Path("api", "keys"), nil, 0o600)) // where a directory belongs

	testenv.Contains(t, owner.call("keys.remove", `{"name":"dev"}`), "not a directory")
	testenv.Equal(t, strings.Contains(owner.call("rules.list", "{}"), "key/dev"), false)
	testenv.Contains(t, owner.call("audit.list", `{"kind":"key"}`), `"removed"`)
}

func TestExecTakesADirectoryAndVariables(t *testing.T) {
	s := serve(t, rig.Setup{})
	c, err := s.Dial(t.Context(), api.DialOptions{})
	testenv.Must(t, err)
	defer c.Close()
	var stdout, stderr strings.Builder
	for _, params := range []api.ExecParams{
		{Command: "mkdir sub"},
		{Command: `echo "$PWD"; echo "$TZ" >&2`, Cwd: "sub", Env: map[string]string{"TZ": "a b"}},
	} {
		_, err := c.Exec(t.Context(), params, &stdout, &stderr)
		testenv.Must(t, err)
	}
	testenv.Equal(t, [2]string{stdout.String(), stderr.String()}, [2]string{"/workspace/sub\n", "a b\n"})
	_, err = c.Exec(t.Context(), api.ExecParams{Command: "true", Env: map[string]string{"BASH_ENV": "x"}}, &stdout, &stderr)
	testenv.Fails(t, err, "refused")
}
