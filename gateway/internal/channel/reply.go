package channel

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/corf-dev/corf/internal/api"
	"github.com/corf-dev/corf/internal/runner"
	"github.com/corf-dev/corf/internal/session"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime"
)

const typingInterval = 4 * time.Second

// Observe shows that a run is at work, and stores its reply before the run counts as ended.
func (h *Hub) Observe(event runtime.Event) error {
	to, routed := parseRoute(event.Route)
	if !routed || event.Kind != runtime.Started && event.Kind != runtime.Ended {
		return nil
	} else if event.Origin != "" && !event.Session.Guest() && !h.isOwners(to) {
		h.setTyping(event.RunID, to, false)
		return nil // whoever last wrote to the session is no longer its owner
	}
	h.setTyping(event.RunID, to, event.Kind == runtime.Started && event.Origin != runtime.Heartbeat)
	reply := event.Outcome.Reply
	switch failure := event.Outcome.Error; {
	case failure != "" && event.Session.Guest() && !event.Command:
		reply = "I could not answer that. My owner can see why."
	case failure != "" && event.Origin != runtime.Heartbeat:
		reply = strings.TrimSpace(reply + "\n\nThat failed: " + failure)
	}
	if reply == "" || event.Outcome.Joined {
		return nil
	}
	return h.write(h.ctx, event.RunID, to, event.Session, reply)
}

func (h *Hub) setTyping(runID string, to route, on bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if stop := h.typing[runID]; stop != nil {
		stop()
		delete(h.typing, runID)
	}
	l := h.links[to.Channel]
	if !on || l == nil || l.adapter == nil || h.ctx.Err() != nil {
		return
	}
	ctx, stop := context.WithCancel(h.ctx)
	h.typing[runID] = stop
	h.work.Go(func() {
		for ticks := time.Tick(typingInterval); ctx.Err() == nil; {
			l.adapter.Typing(ctx, to.Chat)
			select {
			case <-ticks:
			case <-ctx.Done():
			}
		}
	})
}

// write queues a text. A line "MEDIA:path" attaches that file, from the session's workspace only.
func (h *Hub) write(ctx context.Context, id string, to route, key session.Key, markdown string) error {
	limit := h.settings(to.Channel).MaxBytes()
	l := letter{ID: id, Route: to}
	var kept strings.Builder
	for line := range strings.Lines(markdown) {
		if name, isFile := strings.CutPrefix(strings.TrimSpace(line), "MEDIA:"); isFile && len(l.Files) < maxFiles {
			name = strings.Trim(name, " `\"'")
			data, err := h.runner.ReadWorkspace(ctx, runner.Place{Session: key}, name, limit)
			if line = ""; err != nil {
				line = fmt.Sprintf("(%s could not be attached: %v)\n", name, err)
			} else {
				l.Files, limit = append(l.Files, File{path.Base(name), data}), limit-int64(len(data))
			}
		}
		kept.WriteString(line)
	}
	l.Text = kept.String()
	return h.outbox.add(l)
}

// Ask puts an approval to the owner, in the chat in which they last wrote. It does not block.
func (h *Hub) Ask(approval api.Approval) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.links) == 0 || h.ctx.Err() != nil {
		return
	}
	h.work.Go(func() {
		if to, ok := h.ownerFor(session.Key(approval.Request.SessionKey)); ok {
			if err := h.outbox.add(question(approval, to)); err != nil {
				slog.Error("an approval cannot be stored for its channel", "approval", approval.ID, "error", err)
			}
		}
	})
}

// ownerFor never names a guest's chat or a group.
func (h *Hub) ownerFor(key session.Key) (route, bool) {
	main, _ := session.ParseKey("", key.Agent())
	owners, _ := h.agents.Session(main)
	asking, _ := h.agents.Session(key)
	if to, _ := parseRoute(owners.Route); h.isOwners(to) {
		return to, true
	}
	from, _ := parseRoute(asking.Route)
	for _, id := range h.settings(from.Channel).AllowFrom {
		if to := (route{from.Channel, Chat{ID: address(from.Channel, id), Direct: true}}); h.isOwners(to) {
			return to, true
		}
	}
	return route{}, false
}

func question(approval api.Approval, to route) letter {
	q := approval.Request
	shown := slices.Concat([]string{"# session " + q.SessionKey + ", target " + q.Host}, q.Env, []string{q.Command})
	if q.Cwd != "" {
		shown = slices.Insert(shown, 1, "# in "+q.Cwd)
	}
	var why []string
	for _, reason := range q.Reasons[:min(len(q.Reasons), 8)] {
		why = append(why, reason.Message)
	}
	why = append(why, "always allows: "+cmp.Or(strings.Join(q.Rules, "; "), "only this once"))
	l := letter{ID: fmt.Sprint("approval:", approval.ID, approval.CreatedAtMs), Route: to}
	var words []string
	for _, decision := range q.AllowedDecisions {
		word := strings.TrimPrefix(decision, "allow-")
		words, l.Buttons = append(words, word), append(l.Buttons, Button{Label: strings.ToUpper(word[:1]) + word[1:], Command: "/approve " + approval.ID + " " + word})
	}
	l.Text = fmt.Sprintf("**Allow this?**\n\n%s\n\nIt asks because:\n\n%s\n\nAnswer `/approve %s` with one of: %s.", verbatim(shown), verbatim(why), approval.ID, strings.Join(words, ", "))
	return l
}

// verbatim indents lines as code, which unlike a fence nothing in them can end.
func verbatim(lines []string) string {
	return "    " + strings.ReplaceAll(text.Visible(strings.Join(lines, "\n")), "\n", "\n    ")
}
