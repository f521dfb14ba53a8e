package methods

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/feed"
	"github.com/corf-dev/corf/gateway/internal/rpc"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/runner"
	"github.com/corf-dev/corf/runtime/session"
	"github.com/corf-dev/corf/sandbox"
)

// sessions lets clients read and manage conversations.
type sessions struct {
	config  func() *config.Config
	runtime *runtime.Runtime
	feeds   *feed.Feeds
	runner  *runner.Runner
}

// rowMessages is how many of a session's last messages are searched for the size of its last request.
const rowMessages = 4

func (s sessions) rowOf(history runtime.History) api.SessionRow {
	row := api.SessionRow{
		Key: string(history.Key), SessionID: history.ID, Kind: "direct", Label: history.Label, SpawnedBy: string(history.Parent),
		UpdatedAt: history.Updated().UnixMilli(), ThinkingLevel: history.Thinking, ContextTokens: history.Window,
		InputTokens: history.Spent.Input, OutputTokens: history.Spent.Output, SpentTokens: history.Spent.TotalTokens,
		Pending: s.runtime.Pending(history.Key), Title: runtime.TitleOf(history.Session),
		Project: s.runner.ProjectOf(history.Key), Fork: s.runner.WorkspaceOf(history.Key).Kind == sandbox.ForkWorkspace,
	}
	row.ModelProvider, row.Model, _ = strings.Cut(history.Model, "/")
	if history.Key.Kind() == "group" {
		row.Kind = "group"
	}
	for _, message := range history.Messages {
		row.TotalTokens = cmp.Or(message.Usage.TotalTokens, row.TotalTokens)
	}
	return row
}

func (s sessions) load(rawKey string, before int64, limit int) (runtime.History, *api.SessionRow, error) {
	key, err := parseKey(rawKey, "")
	if err != nil {
		return runtime.History{}, nil, err
	}
	history, err := s.runtime.HistoryBefore(key, before, limit)
	if history.ID == "" || before != 0 {
		return history, nil, err
	}
	return history, new(s.rowOf(history)), err
}

func (s sessions) history(_ *rpc.Call, params api.ChatHistoryParams) (api.ChatHistory[runtime.Message], error) {
	history, row, err := s.load(params.SessionKey, max(params.Before, 0), cmp.Or(max(params.Limit, 0), 200))
	return api.ChatHistory[runtime.Message]{
		SessionKey: string(history.Key), SessionID: history.ID, Messages: history.Messages, NextBefore: history.Before, SessionInfo: row,
	}, err
}

func (s sessions) live(_ *rpc.Call, params api.SandboxRef) ([]api.LiveRun, error) {
	const maxMessage = 64 << 10
	key, err := parseKey(params.SessionKey, "")
	runs := []api.LiveRun{}
	for _, input := range s.runtime.Unended(key) {
		run := s.feeds.Live(input.RunID)
		if input.Origin == "" {
			run.Message = text.Shorten(input.Text, maxMessage)
		}
		for _, file := range input.Attachments {
			run.Files = append(run.Files, file.Name)
		}
		runs = append(runs, run)
	}
	return runs, err
}

func (s sessions) describe(_ *rpc.Call, params api.SessionParams) (api.SessionDescribed, error) {
	_, row, err := s.load(params.Key, 0, rowMessages)
	return api.SessionDescribed{Session: row}, err
}

func (s sessions) list(_ *rpc.Call, params api.SessionsListParams) (api.SessionsList, error) {
	list := api.SessionsList{TS: time.Now().UnixMilli(), Sessions: []api.SessionRow{}}
	var all []runtime.Session
	for _, id := range s.config().AgentIDs() {
		if cmp.Or(params.AgentID, id) == id {
			all = append(all, s.runtime.Sessions(id)...)
		}
	}
	if search := strings.TrimSpace(params.Search); search != "" {
		all = slices.DeleteFunc(all, func(found runtime.Session) bool { return !runtime.Mentions(found, search) })
	}
	runtime.SortLatestFirst(all)
	list.Count = min(len(all), cmp.Or(max(params.Limit, 0), 200))
	list.HasMore = list.Count < len(all)
	for _, found := range all[:list.Count] {
		// A damaged transcript must not hide the list; opening it names the damage.
		history, _ := s.runtime.History(found.Key, rowMessages)
		list.Sessions = append(list.Sessions, s.rowOf(history))
	}
	list.Defaults = sessionDefaults(s.config(), s.runtime, cmp.Or(params.AgentID, session.Main))
	return list, nil
}

func sessionDefaults(settings *config.Config, rt *runtime.Runtime, agent string) (defaults api.SessionDefaults) {
	ref := settings.Agents[agent].Model
	defaults.ModelProvider, defaults.Model, _ = strings.Cut(ref, "/")
	defaults.ContextTokens = rt.Window(ref)
	return defaults
}

func (s sessions) subscribe(c *rpc.Call, _ api.None) (api.Subscribed, error) {
	c.Subscribe()
	return api.Subscribed{Subscribed: true}, nil
}

func (s sessions) changed(key session.Key) api.SessionChanged {
	s.feeds.SessionChanged(key)
	found, _ := s.runtime.Session(key)
	changed := api.SessionChanged{OK: true, Key: string(key)}
	changed.Entry.SessionID = found.ID
	return changed
}

func (s sessions) patch(_ *rpc.Call, params api.SessionPatchParams) (none api.SessionChanged, err error) {
	key, err := parseKey(params.Key, "")
	if err != nil {
		return none, err
	}
	if _, err := s.runtime.Choose(key, runtime.Choices{Label: params.Label, Model: params.Model, Thinking: params.ThinkingLevel, Queue: params.QueueMode}); err != nil {
		return none, asInvalid(err)
	}
	return s.changed(key), nil
}

// command runs a slash command in a session's lane, and returns its reply.
func (s sessions) command(c *rpc.Call, key session.Key, text string) (string, error) {
	run, _, err := s.runtime.Submit(runtime.Input{RunID: rand.Text(), Session: key, Principal: c.Principal(), Text: text}, nil)
	if err != nil {
		return "", err
	}
	outcome, err := run.Wait(c.Context())
	if outcome.Error != "" {
		err = errors.New(outcome.Error)
	}
	return outcome.Reply, err
}

func (s sessions) reset(c *rpc.Call, params api.SessionParams) (none api.SessionChanged, err error) {
	key, err := parseKey(params.Key, "")
	if err != nil {
		return none, err
	}
	s.runtime.Abort(c.Context(), key, "")
	_, err = s.command(c, key, "/reset")
	return s.changed(key), err
}

func (s sessions) compact(c *rpc.Call, params api.SessionParams) (none api.SessionChanged, err error) {
	key, err := parseKey(params.Key, "")
	if err != nil {
		return none, err
	}
	reply, err := s.command(c, key, "/compact")
	changed := s.changed(key)
	changed.Compacted = new(strings.HasPrefix(reply, "Compacted"))
	return changed, err
}

func (s sessions) delete(c *rpc.Call, params api.SessionDeleteParams) (none api.SessionDeleted, err error) {
	key, err := parseKey(params.Key, "")
	if err != nil {
		return none, err
	} else if params.Key == "" {
		return none, rpc.Invalid("key is missing: name the session to delete")
	}
	if !params.Force {
		if err := s.runtime.CheckMerged(c.Context(), runner.Place{Session: key, Principal: c.Principal()}); err != nil {
			return none, err
		}
	}
	archived, err := s.runtime.Delete(c.Context(), key)
	s.feeds.SessionChanged(key)
	result := api.SessionDeleted{OK: true, Key: string(key), Archived: []string{}}
	if archived != "" {
		result.Deleted, result.Archived = true, []string{archived}
	}
	return result, err
}
