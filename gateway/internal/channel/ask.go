package channel

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/approval"
	"github.com/corf-dev/corf/runtime/session"
)

// Ask sends an approval request to the chat in which the owner last wrote. It does not block.
func (h *Hub) Ask(pending api.Approval) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.links) == 0 || h.ctx.Err() != nil {
		return
	}
	h.work.Go(func() {
		if to, ok := h.ownerFor(session.Key(pending.Request.SessionKey)); ok {
			if err := h.outbox.add(approvalMessage(pending, to)); err != nil {
				slog.Error("an approval cannot be stored for its channel", "approval", pending.ID, "error", err)
			}
		}
	})
}

// remind tells the owner if their message waits behind a question. A plain "yes" is no answer to that.
func (h *Hub) remind(input runtime.Input, to route) error {
	if !h.isOwnerChat(to) {
		return nil
	}
	for _, question := range h.options.Waiting() {
		if question.Session == input.Session {
			reminder := fmt.Sprintf("A question still waits: answer `/approve %s once` or `/approve %[1]s deny`.", question.ID)
			return h.outbox.add(outboxMessage{ID: "reminder:" + input.RunID, Route: to, Text: reminder})
		}
	}
	return nil
}

// Notify sends an agent's owner a notice, once for each id, if the owner has a chat.
func (h *Hub) Notify(agent, id, notice string) error {
	to, found := h.ownerFor(session.MainOf(agent))
	for _, status := range h.Status() {
		if !found {
			to, found = h.ownerOn(status.Name)
		}
	}
	if !found {
		return nil
	}
	return h.outbox.add(outboxMessage{ID: "notice:" + id, Route: to, Text: notice})
}

// ownerFor returns the owner's direct chat for a session's approvals. It never returns a visitor's chat or a group.
func (h *Hub) ownerFor(key session.Key) (route, bool) {
	mainSession, _ := h.agents.Session(session.MainOf(key.Agent()))
	asking, _ := h.agents.Session(key)
	if to, _ := parseRoute(mainSession.Route); h.isOwnerChat(to) {
		return to, true
	}
	from, _ := parseRoute(asking.Route)
	return h.ownerOn(from.Channel)
}

// ownerOn returns the direct chat of the owner's first id on a channel.
func (h *Hub) ownerOn(channel string) (route, bool) {
	for _, id := range h.settings(channel).AllowFrom {
		if to := (route{channel, Chat{ID: cleanID(channel, id), Direct: true}}); h.isOwnerChat(to) {
			return to, true
		}
	}
	return route{}, false
}

// approvalMessage formats an approval request, with a button for each possible answer.
func approvalMessage(pending api.Approval, to route) outboxMessage {
	q := pending.Request
	shown := slices.Concat([]string{"# session " + q.SessionKey + ", target " + q.Host}, q.Env, []string{q.Command})
	if q.Cwd != "" {
		shown = slices.Insert(shown, 1, "# in "+q.Cwd)
	}
	var why []string
	for _, reason := range q.Reasons[:min(len(q.Reasons), 8)] {
		why = append(why, reason.Message)
	}
	if slices.Contains(q.AllowedDecisions, string(approval.Contained)) {
		why = append(why, "contained allows: "+approval.ContainedMeaning)
	}
	why = append(why, "always allows: "+cmp.Or(strings.Join(q.Rules, "; "), "only this once"))
	message := outboxMessage{ID: fmt.Sprint("approval:", pending.ID, pending.CreatedAtMs), Route: to}
	var words []string
	for _, decision := range q.AllowedDecisions {
		word := strings.TrimPrefix(decision, "allow-")
		words = append(words, word)
		message.Buttons = append(message.Buttons, Button{Label: strings.ToUpper(word[:1]) + word[1:], Command: "/approve " + pending.ID + " " + word})
	}
	message.Text = fmt.Sprintf("**Allow this?**\n\n%s\n\nIt asks because:\n\n%s\n\nAnswer `/approve %s` with one of: %s.", verbatim(shown), verbatim(why), pending.ID, strings.Join(words, ", "))
	return message
}

// verbatim formats lines as an indented Markdown code block. A fenced block could be closed by the text inside it.
func verbatim(lines []string) string {
	return "    " + strings.ReplaceAll(text.Visible(strings.Join(lines, "\n")), "\n", "\n    ")
}
