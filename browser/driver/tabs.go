package driver

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mxschmitt/playwright-go"

	"github.com/corf-dev/corf/browser/internal/tree"
	"github.com/corf-dev/corf/internal/text"
)

const (
	maxTabs    = 20
	maxConsole = 200 // messages that a tab keeps
)

var errNoTab = errors.New("no tab is open: open a page first")

type tab struct {
	page    playwright.Page
	number  int
	title   string
	shown   time.Time
	loading bool
	crashed bool
	watched bool // its changes to local storage are reported
	console []tree.Line
	chooser playwright.FileChooser

	document string // the id that the reader gave it
	refs     map[string]int
	elements map[int]*element
	baseline []tree.Line // the page as last shown, which changes are compared with
}

func (t *tab) String() string {
	return fmt.Sprintf("Tab %d: %s at %s", t.number, tree.Quote(t.title, 150), tree.Quote(t.page.URL(), 400))
}

func (b *browser) watchPages() {
	b.watchRequests()
	b.context.OnPage(func(page playwright.Page) {
		t := &tab{page: page}
		b.post(func() { b.addTab(t) })
		go func() {
			_ = b.watchStorage(page) // fails if the tab has closed
			b.post(func() { t.watched = true })
		}()
		page.OnClose(func(playwright.Page) { b.post(func() { b.dropTab(t) }) })
		page.OnCrash(func(playwright.Page) { b.post(func() { t.crashed = true }) })
		page.OnDownload(func(download playwright.Download) { b.post(func() { b.receive(download) }) })
		page.OnFileChooser(func(chooser playwright.FileChooser) { b.post(func() { b.offerChooser(t, chooser) }) })
		page.OnPageError(func(err error) { b.post(func() { t.log("uncaught", err.Error()) }) })
		page.OnConsole(func(message playwright.ConsoleMessage) { b.post(func() { t.log(message.Type(), message.Text()) }) })
	})
	b.context.OnDialog(func(dialog playwright.Dialog) {
		if dialog.Type() == "beforeunload" {
			go func() { _ = dialog.Accept() }() // the caller has asked to leave the page
			return
		}
		b.post(func() { b.dialogs = append(b.dialogs, dialog) })
	})
}

// addTab records a new tab. If an act has opened it, it becomes the current one, as in a person's browser.
func (b *browser) addTab(t *tab) {
	b.finish(newTab{})
	// A link's new tab has no URL if it has led to a download.
	if len(b.tabs) >= maxTabs || t.page.URL() == "" {
		go func() { _ = t.page.Close() }()
		return
	}
	b.saved.counters.Value.Tab++
	t.number = b.saved.counters.Value.Tab
	b.tabs = append(b.tabs, t)
	if b.call == nil || b.current != nil && b.call.Action != "open" {
		b.note("Tab %d has opened.", t.number)
	}
	if b.call != nil && b.call.Act.Kind != "" || b.current == nil {
		b.current = t
	}
}

func (b *browser) dropTab(t *tab) {
	if !slices.Contains(b.tabs, t) {
		return
	}
	b.note("Tab %d has closed.", t.number)
	b.tabs = slices.DeleteFunc(b.tabs, func(other *tab) bool { return other == t })
	b.dialogs = slices.DeleteFunc(b.dialogs, func(dialog playwright.Dialog) bool { return dialog.Page() == t.page })
	if b.current == t {
		b.current = nil
		if len(b.tabs) > 0 {
			b.current = b.tabs[len(b.tabs)-1]
		}
	}
}

func (b *browser) closeTab(t *tab) {
	if t == nil {
		return
	}
	b.dropTab(t)
	go func() { _ = t.page.Close() }()
}

func (b *browser) chooseTab() error {
	number, err := b.call.TargetID.Number()
	if number == 0 {
		return err
	}
	i := slices.IndexFunc(b.tabs, func(t *tab) bool { return t.number == number })
	if i < 0 {
		return fmt.Errorf("there is no tab %d: list them with the tabs action", number)
	}
	b.current = b.tabs[i]
	return nil
}

// openTab opens a tab. At maxTabs it first closes the one that has gone unread the longest.
func (b *browser) openTab() error {
	if len(b.tabs) >= maxTabs {
		b.closeTab(slices.MinFunc(b.tabs, func(x, y *tab) int { return x.shown.Compare(y.shown) }))
	}
	page, err := await(b, b.context.NewPage)
	if i := slices.IndexFunc(b.tabs, func(t *tab) bool { return t.page == page }); i >= 0 {
		opened := b.tabs[i]
		b.current = opened
		return b.until(func() bool { return opened.watched }, 0)
	}
	return err
}

func (b *browser) listTabs() (string, error) {
	if len(b.tabs) == 0 {
		return "No tab is open.\n", nil
	}
	var list strings.Builder
	for _, t := range b.tabs {
		list.WriteString(t.String())
		if t == b.current {
			list.WriteString(" (current)")
		}
		list.WriteString("\n")
	}
	return list.String(), nil
}

func (b *browser) closeCurrent() (string, error) {
	if b.current == nil {
		return "", errNoTab
	}
	b.closeTab(b.current)
	return b.listTabs()
}

func (t *tab) log(kind, message string) {
	t.console = append(t.console[max(len(t.console)+1-maxConsole, 0):], tree.Line{Role: kind, Value: text.Shorten(message, 1000)})
}

func (b *browser) console() (string, error) {
	return b.current.show(tree.Page(b.current.console, b.call.Query, b.call.Offset, b.call.MaxChars)), nil
}
