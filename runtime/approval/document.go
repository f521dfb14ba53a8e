package approval

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/session"
)

const (
	documentVersion = 1
	legacyMain      = "default" // OpenClaw's earlier id of the main agent
)

// document holds the members of exec-approvals.json that Corf uses.
type document struct {
	Version  json.Number           `json:"version"` // with or without quotes
	Defaults settings              `json:"defaults"`
	Agents   map[string]agentEntry `json:"agents"`

	rules   []Rule
	problem error
}

type agentEntry struct {
	settings
	Allowlist []Rule `json:"allowlist"`
	Hosts     []Rule `json:"hosts"`
	Tools     []Rule `json:"tools"`
	Asklist   []Rule `json:"asklist"`
	Denylist  []Rule `json:"denylist"`
	Contained []Rule `json:"contained"`
}

// rules returns the agent's rules, each with the action of its list. It refuses a rule that would not do what it seems to say.
func (a agentEntry) rules(id string) (rules []Rule, err error) {
	for _, list := range []struct {
		action Action
		rules  []Rule
	}{{ActionAllow, slices.Concat(a.Allowlist, a.Hosts, a.Tools)}, {ActionAsk, a.Asklist}, {ActionDeny, a.Denylist}, {ActionContained, a.Contained}} {
		for _, rule := range list.rules {
			if written, err := ParseAction(string(rule.Action)); err != nil || rule.Action != "" && written != list.action {
				return nil, fmt.Errorf("a rule with the action %q is in the wrong list: use allowlist, asklist or denylist", rule.Action)
			}
			rule = rule.normalized(id, list.action)
			switch {
			case rule.Action != ActionAllow && rule.Host+rule.Tool != "":
				return nil, fmt.Errorf("the rule for %q must allow, as every rule for a host or a tool does", rule.subject())
			case rule.Action == ActionContained && rule.Pattern != "":
				return nil, fmt.Errorf(`%q cannot be in "contained": write {"target": "NAME"}`, rule.Pattern)
			case rule.subject() != "":
				rules = append(rules, rule)
			}
		}
	}
	return rules, nil
}

type settings struct {
	Security string `json:"security"`
	Ask      string `json:"ask"`
}

func parseDocument(path string, content []byte) document {
	source := text.Decode(content)
	var file document
	if strings.TrimSpace(source) == "" {
		return file
	}
	if err := text.CheckEncoding(content); err != nil {
		return broken(strings.ReplaceAll(source, "\x00", ""), fmt.Errorf("%s: %w; it allows nothing until then", path, err))
	} else if line, err := file.decode(source); err != nil {
		return broken(source, fmt.Errorf("%s:%d: %w: it allows nothing until line %[2]d is mended", path, line, err))
	} else if version, _ := file.Version.Float64(); version > documentVersion {
		return broken(source, store.TooNew(path, int(version), documentVersion))
	}
	for _, id := range slices.Sorted(maps.Keys(file.Agents)) {
		rules, err := file.Agents[id].rules(id)
		if err != nil {
			return broken(source, fmt.Errorf("%s: %w; it allows nothing until then", path, err))
		}
		file.rules = append(file.rules, rules...)
	}
	return file
}

// decode parses and validates source. With an error, it returns the number of the faulty line.
func (d *document) decode(source string) (line int, err error) {
	lineAt := func(offset int) int { return 1 + strings.Count(source[:min(max(offset, 0), len(source))], "\n") }
	err = json.Unmarshal([]byte(source), d)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return text.ExplainJSON(source, syntax.Offset, err)
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// Inside a rule the offset counts from the rule's start, so look for the member instead.
		name := mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]
		offset := int(mismatch.Offset)
		for list := range lists {
			if strings.Contains(mismatch.Field, list+".") {
				offset = findMismatch(source, name, mismatch.Value)
			}
		}
		return lineAt(offset), fmt.Errorf("%s cannot be a JSON %s", cmp.Or(name, "the file"), mismatch.Value)
	} else if err != nil {
		return 1, err
	}
	tokens := json.NewDecoder(strings.NewReader(source))
	if err := checkNames(tokens); err != nil {
		return lineAt(int(tokens.InputOffset())), err
	}
	all := []settings{d.Defaults}
	for _, agent := range d.Agents {
		all = append(all, agent.settings)
	}
	for _, s := range all {
		if value, choices := s.invalid(); value != "" {
			return lineAt(strings.Index(source, `"`+value+`"`)), fmt.Errorf("%q is not one of %s", value, strings.Join(choices, ", "))
		}
	}
	return 0, nil
}

// invalid returns a setting that is not among its choices, and those. If all are valid, value is empty.
func (s settings) invalid() (value string, choices []string) {
	if choices := []string{"allowlist", "contained", "deny", "full"}; s.Security != "" && !slices.Contains(choices, normalize(s.Security)) {
		return s.Security, choices
	}
	if choices := []string{"on-miss", "always", "off"}; !slices.Contains(choices, normalize(s.Ask)) {
		return s.Ask, choices
	}
	return "", nil
}

// checkNames reads one JSON value, and fails on a member name that is repeated or has spaces around it.
// Decoding would silently ignore such a member, and it may hold a restriction.
func checkNames(tokens *json.Decoder) error {
	opening, _ := tokens.Token()
	if _, nested := opening.(json.Delim); !nested {
		return nil
	}
	for seen := map[string]bool{}; tokens.More(); {
		if opening == json.Delim('{') {
			token, _ := tokens.Token()
			name, _ := token.(string)
			if name != strings.TrimSpace(name) {
				return fmt.Errorf("%q has a space around it", name)
			} else if seen[normalize(name)] {
				return fmt.Errorf("%q is there twice", name)
			}
			seen[normalize(name)] = true
		}
		if err := checkNames(tokens); err != nil {
			return err
		}
	}
	_, err := tokens.Token()
	return err
}

// findMismatch returns the offset at which member first has a value of the given JSON kind.
func findMismatch(source, member, kind string) int {
	first := map[string]string{"string": `"`, "array": `\[`, "object": `\{`, "bool": `[tf]`}[kind]
	found := regexp.MustCompile(`(?i)"` + regexp.QuoteMeta(member) + `"\s*:\s*` + cmp.Or(first, `[-\d]`)).FindStringIndex(source)
	if found == nil {
		return 0
	}
	return found[0]
}

// broken returns the document for a file that does not parse. It has no rules, but keeps any
// restrictions that can be found in the text, so that a typo does not lift them.
func broken(source string, problem error) document {
	file := document{problem: problem}
	says := func(name, value string) bool {
		return regexp.MustCompile(`(?i)\b` + name + `\W+` + value + `\b`).MatchString(source)
	}
	if regexp.MustCompile(`(?i)(ask|deny)list|\baction\b|\bcontained\b`).MatchString(source) {
		file.Defaults.Security = "allowlist"
	}
	for _, security := range []string{"allowlist", "deny"} {
		if says("security", security) {
			file.Defaults.Security = security
		}
	}
	if says("ask", "always") {
		file.Defaults.Ask = "always"
	}
	return file
}

func (d document) settingsFor(agent string) (security, ask string) {
	layers := []settings{d.Agents[member(d.Agents, agent)].settings, {}, d.Agents[EveryAgent].settings, d.Defaults}
	if agent == session.Main {
		layers[1] = d.Agents[member(d.Agents, legacyMain)].settings
	}
	for _, layer := range layers {
		security, ask = cmp.Or(security, normalize(layer.Security)), cmp.Or(ask, normalize(layer.Ask))
	}
	return security, ask
}

// normalized returns the rule with its agent and action set, and its members trimmed.
func (r Rule) normalized(agent string, action Action) Rule {
	r.Agent, r.Action = agent, action
	if normalize(agent) == legacyMain || normalize(agent) == session.Main {
		r.Agent = session.Main
	}
	r.Pattern, r.Host, r.Target = strings.TrimSpace(r.Pattern), normalize(r.Host), strings.TrimSpace(r.Target)
	return r
}

func normalize(value string) string { return strings.ToLower(strings.TrimSpace(value)) }
