package openclawimport

import (
	"cmp"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	_ "modernc.org/sqlite" // the driver

	"github.com/corf-dev/corf/gateway"
	"github.com/corf-dev/corf/internal/lazy"
	"github.com/corf-dev/corf/runtime/config"
)

const stateDatabase = "state/openclaw.sqlite"

// addSenders puts an account's owners in its allowFrom, and returns the other senders whom OpenClaw lets write to it.
// An owner shares the main session and workspace.
func (p *planner) addSenders(settings object, a account) (visitors []string) {
	var named, owners []string
	for _, owner := range p.settings.at("commands.ownerAllowFrom").texts() {
		named = append(named, senderID(a.channel, owner))
	}
	listed := a.at("allowFrom").or(a.at("dm.allowFrom")).texts()
	sharedSession := cmp.Or(p.settings.at("session.dmScope").text(), "main") == "main"
	listedAreOwners := len(named) == 0 && (sharedSession || len(listed) == 1)
	for _, sender := range slices.Concat(listed, p.pairedSenders(a)) {
		switch id := senderID(a.channel, sender); {
		case sender == "*" && slices.Contains(listed, sender):
			owners = appendNew(owners, sender)
		case id == "":
			p.leave("the sender "+sender+" on "+a.name(), "Corf knows senders by their ids: pair this one again")
		case slices.Contains(named, id) || listedAreOwners && slices.Contains(listed, sender):
			owners = appendNew(owners, id)
		case !slices.Contains(owners, id):
			visitors = appendNew(visitors, id)
		}
	}
	if len(owners) > 0 {
		settings["allowFrom"] = owners
	}
	if len(visitors) > 0 && settings["dmPolicy"] == "allowlist" {
		p.change("in Corf an allowlist admits only the owner: set the dmPolicy of %s to pairing to admit its visitors", a.name())
	}
	return visitors
}

func (p *planner) importVisitors(channel string, ids []string) {
	for _, id := range ids {
		what := "the visitor " + id + " on " + channel
		if store, err := gateway.ImportVisitor(p.to, channel, id); err != nil {
			p.leave(what, err)
		} else if store != nil {
			p.carry(store, "%s", what)
			p.change("a visitor has a workspace of their own, and none of your notes: if one is you, add the id to that channel's allowFrom")
		}
	}
}

var (
	senderPrefix = lazy.Regexp(`(?i)^(tg|user|uuid):`)
	phoneNumber  = lazy.Regexp(`^\+?\d[\d ()-]*$`)
	nonDigits    = lazy.Regexp(`\D`)
	// senderForms matches each service's ids, other than phone numbers.
	senderForms = map[string]func() *regexp.Regexp{
		"telegram": lazy.Regexp(`^\d+$`),
		"discord":  lazy.Regexp(`^\d+$`),
		"slack":    lazy.Regexp(`^[UW][A-Z\d]+$`),
		"whatsapp": lazy.Regexp(`^\d+@lid$`),
		"signal":   lazy.Regexp(`^[\da-f]{8}-[\da-f-]{27}$`),
		"imessage": lazy.Regexp(`^[^@:\s]+@[^@\s]+$`),
	}
)

// senderID returns a sender's id in the form in which Corf's adapter reports it, or "" if what is written is no id.
func senderID(channel, written string) string {
	service := serviceOf(channel)
	id := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(written)), channel+":")
	id = strings.TrimSuffix(strings.Trim(senderPrefix().ReplaceAllString(id, ""), "<>"), "@s.whatsapp.net")
	switch service {
	case "slack":
		id = strings.ToUpper(strings.TrimPrefix(id, "@"))
	case "discord":
		id = strings.TrimLeft(id, "@!")
	case "whatsapp", "signal", "imessage":
		if phoneNumber().MatchString(id) {
			return "+" + nonDigits().ReplaceAllString(id, "")
		}
	}
	return senderForms[service]().FindString(id)
}

// pairedSenders returns the senders who were approved for an account by a pairing code.
func (p *planner) pairedSenders(a account) (senders []string) {
	if exists(p.path(stateDatabase)) {
		rows, err := p.queryPaired(a)
		if err != nil {
			p.leave("the paired senders in "+p.path(stateDatabase), err)
		}
		senders = rows
	}
	names := []string{a.channel + "-" + a.id}
	if a.id == config.DefaultAccount || p.isOld() { // the old generation has one list for all accounts
		names = append(names, a.channel)
	}
	for _, name := range names {
		var file object
		if err := readJSON(p.path("credentials/"+name+"-allowFrom.json"), &file); err != nil {
			p.leave("paired senders", err)
		}
		senders = append(senders, value{source: p.source, key: name, raw: file["allowFrom"]}.texts()...)
	}
	return senders
}

// queryPaired reads a copy of OpenClaw's database, since SQLite writes beside a database even to read it.
func (p *planner) queryPaired(a account) (senders []string, err error) {
	copied := p.draft.scratch.Path("openclaw.sqlite")
	if !exists(copied) {
		for _, suffix := range []string{"-wal", ""} {
			content, err := os.ReadFile(p.path(stateDatabase + suffix))
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return nil, err
			} else if err := os.WriteFile(copied+suffix, content, 0o600); err != nil {
				return nil, err
			}
		}
	}
	db, err := sql.Open("sqlite", copied)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := db.Query(`SELECT entry FROM channel_pairing_allow_entries WHERE channel_key = ? AND account_id = ? ORDER BY sort_order`, a.channel, a.id)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var sender string
		if err := rows.Scan(&sender); err != nil {
			return nil, err
		}
		senders = append(senders, sender)
	}
	return senders, rows.Err()
}
