package gateway_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/host"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/rig"
)

const token = "the-token-0123456789012345678901234567890123456789"

type testGateway struct {
	*host.Host
	dir state.Dir
	t   *testing.T
	url string
}

func serve(t *testing.T, setup rig.Setup) *testGateway {
	t.Parallel()
	dir := setup.Dir(t)
	testenv.Must(t, os.WriteFile(dir.TokenFile(), []byte(token), 0o600))
	corf, err := host.Open(t.Context(), host.Options{Dir: string(dir)})
	testenv.Must(t, err)
	t.Cleanup(func() {
		// A test may have closed it already, with no sandbox to remove.
		if owner, err := corf.Dial(context.Background(), api.DialOptions{}); err == nil {
			testenv.Must(t, owner.Call(context.Background(), "sandbox.remove", api.SandboxRemoveParams{All: true}, nil))
			owner.Close()
		}
		testenv.Must(t, corf.Close())
	})
	return &testGateway{corf, dir, t, corf.URL()}
}

// client sends and receives raw frames, so that the tests pin the wire format and not the Go types.
type client struct {
	*websocket.Conn
	t       *testing.T
	nonce   string
	skipped []string
	calls   int
}

// dial opens a WebSocket. headers alternates names and values.
func (s *testGateway) dial(headers ...string) *client {
	s.t.Helper()
	header := http.Header{}
	for pair := range slices.Chunk(headers, 2) {
		header.Set(pair[0], pair[1])
	}
	ws, _, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(s.url, "http"), header) //nolint:bodyclose // gorilla's needs no closing
	testenv.Must(s.t, err)
	s.t.Cleanup(func() { ws.Close() })
	testenv.Must(s.t, ws.SetReadDeadline(time.Now().Add(2*time.Minute)))
	c := &client{Conn: ws, t: s.t}
	c.nonce = member(s.t, c.next(`"event":"connect.challenge"`), "nonce")
	return c
}

// connect completes the handshake with the token. members is JSON text to add to the params.
func (s *testGateway) connect(members string) *client {
	s.t.Helper()
	return s.connectAs(`{"id":"cli"}`, members)
}

// connectAs is like connect, for a client that describes itself with the JSON object info.
func (s *testGateway) connectAs(info, members string) *client {
	s.t.Helper()
	c := s.dial()
	testenv.Contains(s.t, c.call("connect", `{"minProtocol":4,"maxProtocol":4,"auth":{"token":"`+token+`"},`+members+`"client":`+info+`}`), `"hello-ok"`)
	return c
}

func (c *client) write(frame string) {
	c.t.Helper()
	testenv.Must(c.t, c.WriteMessage(websocket.TextMessage, []byte(frame)))
}

// start sends a request, and returns the text that identifies its responses, for next.
func (c *client) start(method, params string) string {
	c.t.Helper()
	c.calls++
	c.write(fmt.Sprintf(`{"type":"req","id":"%d","method":%q,"params":%s}`, c.calls, method, params))
	return fmt.Sprintf(`"type":"res","id":"%d"`, c.calls)
}

func (c *client) call(method, params string) string {
	c.t.Helper()
	return c.next(c.start(method, params))
}

// next returns the first unread frame that contains all of parts.
func (c *client) next(parts ...string) string {
	c.t.Helper()
	for i := 0; ; i++ {
		if i == len(c.skipped) {
			_, frame, err := c.ReadMessage()
			if err != nil {
				c.t.Fatalf("no frame with %q in %q: %v", parts, c.skipped, err)
			}
			c.skipped = append(c.skipped, string(frame))
		}
		if frame := c.skipped[i]; !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(frame, part) }) {
			c.skipped = slices.Delete(c.skipped, i, i+1)
			return frame
		}
	}
}

func (c *client) closesWith(code int) {
	c.t.Helper()
	for {
		if _, _, err := c.ReadMessage(); err != nil {
			if !websocket.IsCloseError(err, code) {
				c.t.Errorf("got %v, want close code %d", err, code)
			}
			return
		}
	}
}

// member returns the value of the first string field with that name in a frame.
func member(t *testing.T, frame, name string) string {
	t.Helper()
	found := regexp.MustCompile(`"` + name + `":"([^"]+)"`).FindStringSubmatch(frame)
	if found == nil {
		t.Fatalf("no %s in %s", name, frame)
	}
	return found[1]
}

// request makes an HTTP request, and returns the response's status code and body. headers alternates names and values.
func request(t *testing.T, method, url, body string, headers ...string) string {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	testenv.Must(t, err)
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	r.Close = true
	response, err := http.DefaultClient.Do(r)
	testenv.Must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	testenv.Must(t, err)
	return fmt.Sprint(response.StatusCode, " ", string(answer))
}

func TestFailedWriteIsNotBlamedOnTheClient(t *testing.T) {
	s := serve(t, rig.Setup{})
	c := s.connect("")
	const job = `{"name":"a","schedule":{"kind":"cron","expr":%q},"payload":{"kind":"agentTurn","message":"hi"}}`
	testenv.Must(t, os.Mkdir(s.dir.Path("cron.json"), 0o700))
	testenv.Contains(t, c.call("cron.add", fmt.Sprintf(job, "0 9 1 1 *")), api.Unavailable, "cron.json")
	testenv.Contains(t, c.call("cron.add", fmt.Sprintf(job, "at nine")), api.InvalidRequest)
}
