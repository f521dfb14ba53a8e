package driver

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mxschmitt/playwright-go"

	"github.com/corf-dev/corf/browser/internal/tree"
	"github.com/corf-dev/corf/browser/internal/wire"
)

// call is the state of the call being answered.
type call struct {
	wire.Params
	id       string
	deadline time.Time
	// grace is the part of the timeout that is kept for each step of recovery.
	grace         time.Duration
	ignoreDialogs bool

	pending   map[any]bool // requests, pop-ups and downloads that are worth a short wait
	activity  int          // how many entries have been added to pending
	refusal   error
	downloads int
}

// An action returns the body of its reply.
type action func(b *browser) (string, error)

// browserActions need no tab, and work while a dialog is open.
var browserActions = map[string]action{
	"start":  (*browser).listTabs,
	"status": (*browser).listTabs,
	"tabs":   (*browser).listTabs,
	"close":  (*browser).closeCurrent,
	"dialog": (*browser).answerDialog,
}

var tabActions = map[string]action{
	"open":       (*browser).navigate,
	"navigate":   (*browser).navigate,
	"back":       (*browser).back,
	"focus":      (*browser).snapshot,
	"snapshot":   (*browser).snapshot,
	"text":       (*browser).text,
	"console":    (*browser).console,
	"act":        (*browser).act,
	"upload":     (*browser).upload,
	"download":   (*browser).download,
	"screenshot": (*browser).screenshot,
	"pdf":        (*browser).pdf,
}

func (b *browser) answer(request *wire.Call) (reply wire.Reply) {
	if request.Version != wire.Version {
		return wire.Reply{Error: "this browser is from another version of Corf: remove its sandbox with `corf sandbox rm`"}
	}
	grace := min(request.Timeout/8, 3*time.Second)
	b.call = &call{
		Params: request.Request, id: request.ID,
		deadline: time.Now().Add(request.Timeout - 2*grace), grace: grace, pending: map[any]bool{},
	}
	defer func() { b.call = nil }()
	b.askAboutWaiting()
	body, err := b.perform()
	if b.call.refusal != nil {
		body, err = "", b.call.refusal
	}
	if errors.Is(err, errDialog) {
		err = nil
	}
	b.call.ignoreDialogs = true
	if err != nil {
		err = b.recoverFrom(err)
	}
	b.refuseUnanswered()
	if lost := b.readCookies(); lost != nil {
		reply.Broken, err = true, errors.New("the browser stopped working, and its tabs are lost: open the page again")
	}
	err = errors.Join(err, b.saved.save())
	if err != nil {
		reply.Error = err.Error()
	}
	reply.Text = b.heading() + body
	reply.Files, b.files, b.notes = b.files, nil, nil
	return reply
}

func (b *browser) perform() (string, error) {
	if err := b.chooseTab(); err != nil {
		return "", err
	}
	if act, ok := browserActions[b.call.Action]; ok {
		return act(b)
	}
	if len(b.dialogs) > 0 {
		if b.call.Action == "snapshot" {
			return "", errDialog
		}
		return "", errors.New("nothing was done, since a dialog is open")
	}
	if b.call.Action == "open" || b.call.Action == "navigate" && b.current == nil {
		if err := b.openTab(); err != nil {
			return "", err
		}
	}
	if b.current == nil {
		return "", errNoTab
	}
	return tabActions[b.call.Action](b)
}

// readCookies fetches the cookies to save. An error means that the browser no longer answers.
func (b *browser) readCookies() error {
	// Extend the deadline, so that a slow action does not make the browser look broken.
	b.addGrace()
	cookies, err := await(b, func() ([]playwright.Cookie, error) { return b.context.Cookies() })
	if err == nil {
		b.saved.cookies.Value = cookies
	} else if errors.Is(err, errAbandoned) {
		return nil
	}
	return err
}

// addGrace gives the call the time for one step of recovery.
func (b *browser) addGrace() {
	b.call.deadline = time.Now().Add(max(time.Until(b.call.deadline), 0) + b.call.grace)
}

// heading is what comes before the body of every reply.
func (b *browser) heading() string {
	var heading strings.Builder
	for _, note := range b.notes {
		heading.WriteString(note + "\n")
	}
	if len(b.dialogs) > 0 {
		dialog := b.dialogs[0]
		fmt.Fprintf(&heading, "A dialog is open: %s %s. Answer it with the dialog action.\n", dialog.Type(), tree.Quote(dialog.Message(), 1000))
	}
	return heading.String()
}
