package approval

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/internal/text"
)

// object is a JSON object of the file. Edits use this form so that they keep the members that Corf does not know.
type object = map[string]any

// add stores a rule, unless it is there already. The change is undone if confirm fails.
func (r *Rules) add(rule Rule, confirm func() error) error {
	return r.edit(confirm, func(file document, agents object) error {
		if slices.ContainsFunc(file.rules, func(known Rule) bool { return known.ID() == rule.ID() && !known.obsolete() }) {
			return nil
		}
		entry := object{"id": uuid.NewString()}
		for name, value := range map[string]string{
			"pattern": rule.Pattern, "argPattern": rule.ArgPattern, "host": rule.Host, "tool": rule.Tool, "definition": rule.Definition, "target": rule.Target,
		} {
			if value != "" {
				entry[name] = value
			}
		}
		agent := child(agents, member(agents, rule.Agent))
		list := member(agent, rule.list())
		entries, _ := agent[list].([]any)
		agent[list] = append(entries, entry)
		return nil
	})
}

// remove removes the rules with that id or pattern. The change is undone if confirm fails.
func (r *Rules) remove(name string, confirm func(removed []Rule) error) (removed []Rule, err error) {
	err = r.edit(func() error { return confirm(removed) }, func(_ document, agents object) error {
		for id := range agents {
			agent := child(agents, id)
			for _, kind := range slices.Sorted(maps.Keys(lists)) {
				list := member(agent, kind)
				entries, ok := agent[list].([]any)
				if !ok {
					continue
				}
				agent[list] = slices.DeleteFunc(entries, func(entry any) bool {
					rule := asRule(entry).normalized(id, lists[kind])
					matches := name == rule.ID() || name == rule.subject()
					if matches {
						removed = append(removed, rule)
					}
					return matches
				})
			}
		}
		if len(removed) == 0 {
			return fmt.Errorf("no rule has the id or pattern %q: see `corf approvals rules`", name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return removed, nil
}

// edit applies change and rewrites the file. If confirm then fails, the old content is put back
// before any policy has seen the new. It refuses to overwrite a file that does not parse.
func (r *Rules) edit(confirm func() error, change func(file document, agents object) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	file := r.current()
	if file.problem != nil {
		return file.problem
	}
	whole := object{}
	decoder := json.NewDecoder(strings.NewReader(text.Decode(r.content)))
	decoder.UseNumber()
	if err := decoder.Decode(&whole); err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if whole == nil {
		whole = object{}
	}
	whole[member(whole, "version")] = documentVersion
	if err := change(file, child(whole, member(whole, "agents"))); err != nil {
		return err
	}
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(whole); err != nil {
		return err
	}
	if err := store.ReplaceLinked(r.path, content.Bytes()); err != nil {
		return err
	}
	if err := confirm(); err != nil {
		return errors.Join(err, store.ReplaceLinked(r.path, []byte(cmp.Or(string(r.content), "{}\n"))))
	}
	return nil
}

// member returns the key of parent that equals name in any case, or else name. Decoding
// ignores case, so adding a second spelling would hide the first.
func member[T any](parent map[string]T, name string) string {
	for spelling := range parent {
		if strings.EqualFold(spelling, name) {
			return spelling
		}
	}
	return name
}

// child returns the object under name, and creates it if it is missing.
func child(parent object, name string) object {
	if _, ok := parent[name].(object); !ok {
		parent[name] = object{}
	}
	return parent[name].(object)
}

func asRule(entry any) (rule Rule) {
	encoded, _ := json.Marshal(entry)
	_ = json.Unmarshal(encoded, &rule) // the file has parsed as a whole
	return rule
}
