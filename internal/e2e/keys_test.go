package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/mxschmitt/playwright-go"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/boxes"
	"github.com/corf-dev/corf/internal/testenv/fakemodel"
)

const exited = "exit status 0"

// noPool keeps a test from waiting for spares that it does not need.
const noPool = "templates: {base: {pool: 0}}"

// installAtFixedPort is install for a gateway whose address stays the same through a restart.
func installAtFixedPort(t *testing.T, s setup) *installation {
	in := install(t, s)
	in.edit("127.0.0.1:0", testenv.FreeAddress(t))
	return in
}

func TestKeyNeedsNoConfigAndIsNeverStored(t *testing.T) {
	t.Parallel()
	in := installBare(t)
	boxes.Bwrap(t, in.home)
	lines := in.ok("keys", "create", "first")
	address := in.status().URL
	testenv.Contains(t, lines, "export E2B_API_KEY='e2b_", "export E2B_API_URL='"+address+"'\n", "export E2B_SANDBOX_URL='"+address+"'\n")
	k := in.newTenant("second")
	testenv.Equal(t, k.create().run("whoami; pwd"), "user\n/home/user\n"+exited)
	testenv.Contains(t, in.ok("keys", "list"), "first", "0/100", "second", "1/100")
	testenv.Must(t, fs.WalkDir(os.DirFS(in.home), ".", func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() && strings.Contains(in.read(name), k.Key) {
			t.Errorf("%s holds the key", name)
		}
		return nil
	}))

	for message, args := range map[string][]string{
		"already": {"Second"}, "cannot name a key": {"a b"}, "none of public": {"x", "--egress", "all"}, "not a size": {"x", "--disk", "much"},
		"cannot be zero": {"x", "--sandboxes", "0"}, `no template "nope"`: {"x", "--templates", "nope"}, "not a host": {"x", "--allow", "http://x/"},
	} {
		in.fails(1, message, append([]string{"keys", "create"}, args...)...)
	}
	in.fails(1, `there is no key "third"`, "keys", "rm", "third")
}

func TestKeysAreApartAndEndWithAllThatTheyHave(t *testing.T) {
	t.Parallel()
	in := install(t, setup{target: "secrets: {TOKEN: the-owners}, env: {PLAIN: the-owners}", yaml: "templates: {base: {pool: 0, maxSandboxes: 2}}"})
	in.ok("exec", "echo private >file")
	a, b := in.newTenant("a", "--sandboxes", "1"), in.newTenant("b")
	mine, theirs := a.create(), b.create()
	testenv.Equal(t, mine.run("echo $TOKEN$PLAIN; ls /workspace /skills 2>/dev/null; echo mine >file"), "\n"+exited)
	testenv.Contains(t, theirs.inside("GET", "/files?path=file", ""), "404 ")
	testenv.Equal(t, strings.Contains(b.call("GET", "/v2/sandboxes", ""), mine.ID), false)
	for _, method := range []string{"GET", "DELETE"} {
		testenv.Contains(t, b.call(method, mine.path(), ""), "404 ")
	}
	testenv.Contains(t, apiSandbox{b, mine.ID, theirs.Token, ""}.inside("POST", "/process.Process/List", "{}"), "401 ")
	testenv.Contains(t, tenant{in, api.NewKey{Env: a.Env, Key: strings.TrimSpace(in.read("token"))}}.call("GET", "/v2/sandboxes", ""), "401 ")

	const order = `{"templateID": "base"}`
	testenv.Contains(t, a.call("POST", "/sandboxes", order), "429 ", "limit of 1 sandboxes")
	testenv.Contains(t, b.call("POST", "/sandboxes", order), "429 ", "as many sandboxes of template base as it may")
	testenv.Equal(t, mine.run("cat file"), "mine\n"+exited)
	bearer := "Bearer " + strings.TrimSpace(in.read("token"))
	testenv.Contains(t, tenant{in, api.NewKey{Env: a.Env}}.call("GET", "/metrics", "", "Authorization", bearer),
		"corf_api_keys 2\n", `corf_api_sandboxes{state="running"} 2`, `corf_api_requests_total{outcome="limited"} 2`)

	testenv.Contains(t, mine.call("POST", mine.path()+"/snapshots", "{}"), "201 ")
	running := mine.start("sleep 999")
	in.ok("keys", "rm", "a")
	testenv.Equal(t, running.rest(), "unexpected EOF")
	testenv.Contains(t, a.call("GET", "/v2/sandboxes", ""), "401 ")
	testenv.Equal(t, len(in.sandboxes()), 2)
	stores, _ := os.ReadDir(in.path("api/keys"))
	testenv.Equal(t, len(stores), 0)
	testenv.Equal(t, in.newTenant("a").call("GET", "/snapshots", ""), "200 []\n")

	in.ok("sandbox", "rm", "--all")
	testenv.Eventually(t, "the key's sandbox is gone too", func() bool { return b.call("GET", "/v2/sandboxes", "") == "200 []\n" })
}

func TestKeysLimitsOnMemoryAndRate(t *testing.T) {
	t.Parallel()
	// On Docker, the first key would have the code interpreter's image built.
	in := install(t, setup{kind: "docker", target: "pool: 0", yaml: "  light: {kind: bwrap}\ntemplates: {base: {pool: 0}, code-interpreter-v1: {target: light}}"})
	k := in.newTenant("small", "--memory", "300MiB")
	box := k.create(`"memoryMB": 200`)
	testenv.Contains(t, k.call("POST", "/sandboxes", `{"templateID": "base", "memoryMB": 200}`), "429 ", "300MiB with 200MiB in use")
	testenv.Equal(t, k.call("POST", box.path()+"/pause", `{"memory": false}`), "204 ")
	k.create(`"memoryMB": 200`)
	testenv.Contains(t, k.call("POST", box.path()+"/connect", "{}"), "429 ")
	testenv.Contains(t, k.call("GET", box.path(), ""), `"state":"paused"`)

	slow := in.newTenant("slow", "--rate", "1")
	testenv.Eventually(t, "the rate is enforced", func() bool { return strings.HasPrefix(slow.call("GET", "/v2/sandboxes", ""), "429 ") })
}

func TestKeysSandboxesOutliveACrash(t *testing.T) {
	t.Parallel()
	in := installAtFixedPort(t, setup{yaml: noPool})
	k := in.newTenant("k")
	box, frozen, parked, doomed := k.create(`"envVars": {"WORD": "kept"}`), k.create(), k.create(), k.create()
	pid := box.background(`read -r line; head -c 3M /dev/zero >&2; echo "$line $WORD" >answer`)
	testenv.Equal(t, parked.run("echo stored >file"), exited)
	testenv.Equal(t, k.call("POST", frozen.path()+"/pause", "{}")+k.call("POST", parked.path()+"/pause", `{"memory": false}`), "204 204 ")
	before := k.call("GET", box.path(), "")
	gateway := in.status().PID
	testenv.Equal(t, k.call("POST", doomed.path()+"/timeout", `{"timeout": 2}`), "204 ")
	testenv.Must(t, syscall.Kill(gateway, syscall.SIGKILL))

	testenv.Eventually(t, "a new gateway runs", func() bool { return in.run("call", "health").code == 0 })
	testenv.Equal(t, k.call("GET", box.path(), ""), before)
	testenv.Contains(t, box.inside("POST", "/process.Process/List", "{}"), fmt.Sprintf(`"pid":%d`, pid), "read -r line")
	testenv.Contains(t, box.inside("POST", "/process.Process/SendInput", fmt.Sprintf(`{"process": {"pid": %d}, "input": {"stdin": "aGkK"}}`, pid)), "200 ")
	testenv.Eventually(t, "the command ends", func() bool { return box.inside("GET", "/files?path=answer", "") == "200 hi kept\n" })
	testenv.Eventually(t, "the deadline holds", func() bool { return strings.HasPrefix(k.call("GET", doomed.path(), ""), "404 ") })
	for _, paused := range []apiSandbox{frozen, parked} {
		testenv.Contains(t, paused.inside("GET", "/health", ""), "502 ")
		testenv.Contains(t, k.call("POST", paused.path()+"/connect", "{}"), "201 ")
	}
	testenv.Equal(t, parked.run("cat file"), "stored\n"+exited)
	testenv.Eventually(t, "only its three are left", func() bool { return len(in.sandboxes()) == 3 })
}

func TestKeyWithTheAllowlistNeedsTheOwnersApproval(t *testing.T) {
	t.Parallel()
	listed, owners := serveLocally(t, echoing), serveLocally(t, echoing)
	in := install(t, setup{yaml: fmt.Sprintf("%s\negress: {allow: [%q]}", noPool, owners)})
	box := in.newTenant("guarded", "--security", "allowlist", "--egress", "off", "--allow", listed).create()
	testenv.Contains(t, box.inside("POST", "/files?path=.profile", "echo unjudged"), "200 ")
	testenv.Equal(t, box.run("echo hi | cat"), "hi\n"+exited)

	answered := func(script, decision string) string {
		output := make(chan string)
		go func() { output <- box.run(script) }()
		in.ok("approvals", "resolve", in.waiting().ID, decision)
		return <-output
	}
	testenv.Contains(t, answered("python3 -c 'print(1)'", "deny"), "permission_denied: refused", "The owner said no")
	testenv.Equal(t, answered("curl -s "+listed+"/a", "allow-always"), "GET /a 0\n"+exited)
	testenv.Contains(t, box.run("curl -s "+owners), "not a public address")
	testenv.Contains(t, in.read("audit.jsonl"), `"kind":"connect","session":"key/guarded:`+box.ID, `"by":"key guarded"`)
	testenv.Contains(t, in.ok("approvals", "rules", "list"), "key/guarded")
	in.ok("keys", "rm", "guarded")
	testenv.Equal(t, strings.Contains(in.ok("approvals", "rules", "list"), "key/guarded"), false)
}

// webSocketServer accepts one WebSocket after another on port 8000, and sends each the path that it asked for.
const webSocketServer = `python3 -c '
import base64, hashlib, http.server
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def do_GET(self):
        accept = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11").encode()).digest()
        self.send_response(101)
        for name, value in ("Upgrade", "websocket"), ("Connection", "Upgrade"), ("Sec-WebSocket-Accept", base64.b64encode(accept).decode()):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(bytes([0x81, len(self.path)]) + self.path.encode())
http.server.HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()'`

func TestPortServesWebSocketsAndIsNeverTheConsole(t *testing.T) {
	t.Parallel()
	in := install(t, setup{yaml: noPool + "\nsandboxApi: {domain: ports.example}"})
	in.edit("gateway: {", "gateway: {hosts: ['*.example'], ")
	box := in.newTenant("k").create()
	host := "8000-" + box.ID + "." + box.Domain
	testenv.Contains(t, box.call("GET", "/console/main.js", "", "Host", host), "502 ", "port is not open")
	testenv.Contains(t, box.call("GET", "/", "", "Host", "8000-unknown.ports.example"), "502 ", "was not found")
	testenv.Contains(t, box.call("GET", "/", "", "Origin", "http://"+host), "403 ", "a page that a sandbox has served")

	box.background(webSocketServer)
	var socket *websocket.Conn
	testenv.Eventually(t, "the port answers", func() bool {
		var response *http.Response
		if socket, response, _ = websocket.DefaultDialer.Dial(webSocket(box.Env["E2B_API_URL"])+"/a?b;c", http.Header{"Host": {host}}); response != nil {
			response.Body.Close()
		}
		return socket != nil
	})
	defer socket.Close()
	_, message, err := socket.ReadMessage()
	testenv.Must(t, err)
	testenv.Equal(t, string(message), "/a?b;c")
	testenv.Equal(t, box.call("DELETE", box.path(), ""), "204 ")
	_, _, err = socket.ReadMessage()
	testenv.Fails(t, err)
}

const serveDirectory = `echo from-the-sandbox >page.txt; python3 -m http.server 8000 &>/dev/null & until (: </dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.05; done`

func TestSessionsPortOpensOnlyToTheBrowserThatHasTheLink(t *testing.T) {
	t.Parallel()
	in := install(t, setup{target: "security: full"})
	in.ok("exec", serveDirectory)
	link, err := url.Parse(strings.TrimSpace(in.ok("open", "--port", "8000", "--no-browser")))
	testenv.Must(t, err)
	browser := tenant{in, api.NewKey{Env: map[string]string{"E2B_API_URL": in.status().URL}}}
	testenv.Contains(t, browser.call("GET", "/page.txt", "", "Host", link.Host), "403 ")
	opened := browser.open("GET", link.RequestURI(), nil, "Host", link.Host)
	defer opened.Body.Close()
	cookie := opened.Cookies()[0].Name + "=" + opened.Cookies()[0].Value
	testenv.Equal(t, browser.call("GET", "/page.txt", "", "Host", link.Host, "Cookie", cookie), "200 from-the-sandbox\n")
	testenv.Contains(t, browser.call("GET", link.RequestURI(), "", "Host", link.Host), "403 ")
	testenv.Contains(t, browser.call("POST", "/", "", "Host", link.Host, "Cookie", cookie, "Origin", "http://80-other.localhost"), "403 ")
	testenv.Contains(t, browser.call("GET", "/", "", "Host", strings.Replace(link.Host, "8000-", "8001-", 1), "Cookie", cookie), "502 ")
	in.fails(1, "0 is not a port", "open", "--port", "0")
}

func consoleShowsKeysAndOpensPorts(t *testing.T, open func(setup) console) {
	model := fakemodel.Start(t, fakemodel.Steps(fakemodel.Exec(serveDirectory), fakemodel.Say("See http://localhost:8000/page.txt.")))
	c := open(setup{target: "security: full", yaml: noPool, model: model})
	c.enter("Message", "go")
	page, err := c.Context().ExpectPage(func() error { return c.Locator(".markdown .link").Click() })
	c.must(err)
	c.must(page.WaitForURL("**/page.txt", playwright.PageWaitForURLOptions{}))
	tab{page, t}.sees("body", "from-the-sandbox")

	box := c.in.newTenant("acme").create()
	c.follow("Access")
	c.sees("section[aria-label='API keys']", "acme", "1 of 100 sandboxes", box.ID, "running")
	c.press("Remove key")
	c.press("Remove")
	c.sees("section[aria-label='API keys']", "No API keys")
}

func TestKeyWithAMistypedRuntimeIsRefused(t *testing.T) {
	t.Parallel()
	in := install(t, setup{kind: "docker", target: "pool: 0", yaml: noPool})
	testenv.Contains(t, in.run("keys", "create", "strict", "--runtime", "runsk").stderr, `no runtime "runsk"`)
	in.ok("keys", "create", "strict", "--runtime", "runc")
}
