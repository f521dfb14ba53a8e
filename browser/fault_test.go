package browser_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/corf-dev/corf/browser"
	"github.com/corf-dev/corf/internal/testenv"
)

func TestFaults(t *testing.T) {
	share(t, map[string]func(*visit){
		"a click starts an endless loop":   endlessLoopOnClick,
		"a page loops while it loads":      endlessLoopOnLoad,
		"a server never answers":           silentServer,
		"a script never comes":             stalledScript,
		"a tab crashes":                    crashedTab,
		"Chromium is killed":               killed("Chromium", "KILL"),
		"Playwright is killed":             killed("Playwright", "KILL"),
		"Playwright freezes":               killed("Playwright", "STOP"),
		"the driver is killed":             killed("driver", "KILL"),
		"the driver freezes":               killed("driver", "STOP"),
		"a call is given up":               callIsGivenUp,
		"another client goes on":           anotherClientGoesOn,
		"it stops when idle, and restarts": stopsWhenIdle,
	})
}

// processes are patterns for the command lines of the browser's parts.
var processes = map[string]string{
	"driver":     "corf-guest.browser",
	"Playwright": "cli.js.run-driver",
	"Chromium":   "remote-debugging-pipe",
	"renderer":   "type=rendere[r]",
}

// signal sends a signal to a part of the browser, in its sandbox, and returns how many processes that has.
func (v *visit) signal(part, signal string) int {
	v.t.Helper()
	return strings.Count(v.inside(fmt.Sprintf(`for p in /proc/[0-9]*; do
		[ $p != /proc/$$ ] && [[ $(tr '\0' ' ' <$p/cmdline) =~ %s ]] && ! grep -q /proc/ $p/cmdline && kill -%s ${p#/proc/} && echo signalled
	done`, processes[part], signal)), "signalled")
}

func (v *visit) stillWorks() {
	v.t.Helper()
	v.page("well.test/", `<button onclick="this.after('well')">Check</button>`)
	v.do(`{"action":"navigate","url":"http://well.test/"}`)
	v.click("Check", `new: "well"`)
}

func endlessLoopOnClick(v *visit) {
	v.open(`<button onclick="for (;;);">Spin</button>`)
	v.fails(`{"action":"click","ref":@(Spin),"timeoutMs":5000}`, "the page stopped responding")
	v.stillWorks()
}

func endlessLoopOnLoad(v *visit) {
	v.page("/spin", `<script>for (;;);</script>`)
	v.fails(`{"action":"open","url":"http://site.test/spin","timeoutMs":5000}`, "the page stopped responding")
	v.stillWorks()
}

func silentServer(v *visit) {
	v.site.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	v.open(`<a href=/silent>Wait</a>`)
	v.fails(`{"action":"click","ref":@(Wait),"timeoutMs":5000}`, "the server did not answer in time")
	v.do(`{"action":"snapshot"}`, `link "Wait"`)
}

func stalledScript(v *visit) {
	v.site.HandleFunc("/stalled.js", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	testenv.Contains(v.t, v.open(`<h1>So far</h1><script src=/stalled.js></script>`), `heading "So far"`, "still loading")
}

func crashedTab(v *visit) {
	v.open(`<button>Go</button>`)
	testenv.Equal(v.t, v.signal("renderer", "KILL") > 0, true)
	v.fails(`{"action":"click","ref":@(Go),`+forever+`}`, "the tab crashed")
	v.stillWorks()
}

func killed(part, signal string) func(*visit) {
	return func(v *visit) {
		v.open(`<button>Go</button>`)
		testenv.Equal(v.t, v.signal(part, signal) > 0, true)
		v.fails(`{"action":"click","ref":@(Go),"timeoutMs":2000}`, "its tabs are lost: open the page again")
		testenv.Equal(v.t, v.signal("Chromium", "0"), 0)
		v.stillWorks()
		v.fails(`{"action":"click","ref":@(Go)}`, "take a new snapshot")
	}
}

func callIsGivenUp(v *visit) {
	v.open(`<a href="http://other.test/">Away</a>`)
	ctx, giveUp := context.WithCancel(v.t.Context())
	v.consent = func(context.Context, string) error {
		giveUp()
		return ctx.Err()
	}
	_, err := v.client.Do(ctx, v, browser.Request{Action: "act", Act: browser.Act{Kind: "click", Ref: browser.Ref(v.ref("Away"))}})
	testenv.Fails(v.t, err, "canceled")
	v.consent = nil
	v.do(`{"action":"snapshot"}`, `link "Away"`)
}

func anotherClientGoesOn(v *visit) {
	v.open(`<button onclick="this.after('clicked')">Go</button>`)
	v.client = &browser.Client{}
	v.click("Go", `new: "clicked"`)
}

func stopsWhenIdle(v *visit) {
	v.do(`{"action":"stop"}`)
	v.do(`{"action":"status"}`, "not running")
	v.client.Idle = func() time.Duration { return 100 * time.Millisecond }
	v.open(`<h1>Brief</h1>`)
	v.client.Idle = nil
	testenv.Eventually(v.t, "the browser has stopped", func() bool { return v.signal("driver", "0")+v.signal("Chromium", "0") == 0 })
	v.fails(`{"action":"snapshot"}`, "not running", "open a page")
	v.stillWorks()
}

func TestFailedResetDoesNotSayThatTheCookiesAreGone(t *testing.T) {
	v := newRig(t).visit(t)
	v.do(`{"action":"reset"}`, "are gone")
	v.inside("mkdir -p cookies.json/kept")
	result, err := v.try(`{"action":"reset"}`)
	testenv.Fails(t, err, "cookies.json")
	testenv.Equal(t, result.Text, "")
}
