package runtime

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/internal/window"
	"github.com/corf-dev/corf/runtime/session"
)

// reset is /reset.
func (t *turn) reset(ctx context.Context, _ string) (string, error) { return t.startAfresh(ctx, "") }

// startAfresh gives the session a new transcript, and keeps the old one on disk.
// Nothing that the old conversation started may start a turn in the new one. The reply includes note.
func (t *turn) startAfresh(ctx context.Context, note string) (string, error) {
	key := t.session.Key
	left := t.jobs.Running(key)
	for _, child := range t.activeChildren(key) {
		left = append(left, t.Stop(ctx, child, "").Left...)
		t.muteJobs(child)
	}
	t.muteJobs(key)
	for _, j := range left { // those of sub-agents at any depth
		t.jobs.Mute(j)
	}
	t.cancel(slices.DeleteFunc(t.unended(key), func(run *Run) bool { return !run.record.FollowsUp }), dropped)
	_, err := t.update(key, func(s *Session) { s.ID = "" })
	return strings.TrimSpace("This is a new conversation. "+note) + describeJobsLeft(key, "started in the last one, and go on", left), err
}

func (r *Runtime) muteJobs(key session.Key) {
	for _, j := range r.jobs.List(key) {
		r.jobs.Mute(j)
	}
}

// summarizeAndReset is /new.
func (t *turn) summarizeAndReset(ctx context.Context, model string) (string, error) {
	if _, err := t.pick(t.run, model, Choices{Model: &model}); err != nil {
		return "", err
	}
	saved, err := t.saveSummary(ctx)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	} else if err != nil {
		saved = fmt.Sprintf("No summary of the last one could be saved (%v), but its transcript is kept.", err)
	}
	return t.startAfresh(ctx, saved)
}

// saveSummary writes a summary of the conversation to the agent's memory. If the model fails, it writes the last messages instead.
func (t *turn) saveSummary(ctx context.Context) (saved string, err error) {
	earlier, entries := t.transcript.Context()
	if len(entries) == 0 {
		return "", nil
	}
	summary, _, err := t.summarize(ctx, earlier, entries, "")
	if err != nil {
		summary = strings.TrimSpace(earlier + "\n\nIts end:\n" + text.Tail(window.Render(entries), 16<<10))
	}
	ended := t.transcript.Entries[len(t.transcript.Entries)-1].Timestamp.In(t.config().Zone())
	name := fmt.Sprintf("memory/%s-%s.md", ended.Format("2006-01-02-1504"), text.Head(t.session.ID, 4))
	note := fmt.Sprintf("# A conversation that ended on %s\n\n%s\n", ended.Format(time.DateTime), summary)
	return "A summary of the last one is in " + name + ".", t.runner.WriteFile(ctx, t.place(), t.runner.OwnPath(t.session.Key, name), []byte(note))
}
