// Package openclawimport imports the plain files of an OpenClaw installation, old or new, into Corf.
package openclawimport

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corf-dev/corf/internal/paths"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/runtime/config"
)

// Machine supplies the settings that Corf's first run would choose, for when it has not run yet.
type Machine struct {
	// Kind returns the kind of sandbox that is available.
	Kind func() string
	// Listen returns wanted, or another address if that is taken.
	Listen func(wanted string) string
}

// Plan is what an import will do. No line of it holds a secret.
type Plan struct {
	// Carried lists what is imported, Changed what works differently in Corf, and Left what is not imported.
	Carried, Changed, Left []string

	writes []func() error
}

// Apply performs the import. No gateway may be running. After a failure, a new plan covers what is left.
func (p *Plan) Apply() error {
	for _, write := range p.writes {
		if err := write(); err != nil {
			return err
		}
	}
	return nil
}

// planner builds a Plan.
type planner struct {
	Plan
	*source
	to      state.Dir
	machine Machine

	draft      *draft
	workspaces map[string]string // OpenClaw's, by agent
	planned    map[string]bool   // Corf's files that will be copied to
}

// Prepare reads OpenClaw's state directory and Corf's, and writes to neither.
func Prepare(from string, to state.Dir, machine Machine) (*Plan, error) {
	source, err := openSource(from)
	if err != nil {
		return nil, err
	} else if paths.Contains(source.dir, string(to)) {
		return nil, fmt.Errorf("Corf's state would be in %s, which is to stay untouched: set CORF_HOME to another directory", source.dir) //nolint:staticcheck // a name
	}
	p := &planner{source: source, to: to, machine: machine, workspaces: map[string]string{}, planned: map[string]bool{}}
	p.draft, err = newDraft()
	if err != nil {
		return nil, err
	}
	defer p.draft.close()
	for _, step := range []func() error{p.importConfig, p.importAllowlist, p.importFiles, p.importJobs, p.importSessions, p.listTheRest} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return &p.Plan, nil
}

func (p *planner) carry(write func() error, format string, args ...any) {
	p.writes, p.Carried = append(p.writes, write), append(p.Carried, fmt.Sprintf(format, args...))
}

func (p *planner) change(format string, args ...any) {
	p.Changed = appendNew(p.Changed, fmt.Sprintf(format, args...))
}

func (p *planner) leave(what string, why any) {
	p.Left = appendNew(p.Left, fmt.Sprintf("%s: %v", what, why))
}

// addFile plans to write a file in Corf's state directory. If a different file
// has that name, the new one gets ".imported" in its name.
func (p *planner) addFile(name string, content []byte) {
	extension := filepath.Ext(name)
	imported := strings.TrimSuffix(name, extension) + ".imported" + extension
	for _, candidate := range []string{name, imported} {
		path := p.to.Path(candidate)
		present, _ := os.ReadFile(path)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			p.carry(func() error { return store.Replace(path, content) }, "%s", candidate)
		} else if string(present) != string(content) {
			continue
		}
		if candidate == imported {
			p.change("Corf keeps its own %s, so nothing in %s is in effect: merge the two, or rename that", name, imported)
		}
		return
	}
	p.leave(name, fmt.Sprintf("Corf has its own, and a different %s: remove that, and import again", imported))
}

// current returns Corf's own config, if it has one that loads.
func (p *planner) current() *config.Config {
	if !exists(p.to.Config()) {
		return nil
	}
	settings, _ := config.Load(p.to)
	return settings
}

// listTheRest reports the entries of OpenClaw's directory that no other step has handled.
func (p *planner) listTheRest() error {
	if exists(p.path(stateDatabase)) {
		for _, export := range []struct{ what, command, file string }{
			{"the allowlist", "openclaw approvals get --json", exportedAllowlist},
			{"scheduled jobs", "openclaw cron list --all --json", exportedJobs},
		} {
			if !exists(p.path(export.file)) {
				p.leave(export.what+", in SQLite", fmt.Sprintf("save what `%s` prints as %s, and import again", export.command, p.path(export.file)))
			}
		}
		p.leave("paired devices, in SQLite", "pair them again")
	}
	entries, err := os.ReadDir(p.dir)
	for _, entry := range entries {
		if name := entry.Name(); !p.visited[name] && !strings.HasPrefix(name, p.configName) && name != "state" {
			p.leave(p.path(name), cmp.Or(reasons[name], "Corf has no use for it"))
		}
	}
	return err
}

// reasons explains why a key of OpenClaw's config, or an entry of its directory, is not imported.
var reasons = map[string]string{
	"credentials":  "paired senders are imported with their channels; log in and link WhatsApp again",
	"devices":      "pair them again",
	"nodes":        "pair them again",
	"memory":       "Corf indexes the notes again",
	"plugins":      "Corf runs no plug-ins",
	"extensions":   "Corf runs no plug-ins",
	"gateway.bind": "Corf listens on loopback until you set gateway.listen",

	"tools.elevated": "no command leaves the sandbox unless you add a target of kind host",
	"skills.entries": "every skill is on, and its variables belong under targets.sandbox.secrets",
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
