package movein

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"github.com/titanous/json5"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/text"
)

const (
	oldConfig, newConfig = "clawdbot.json", "openclaw.json"
	maxIncludeDepth      = 10
)

type object = map[string]any

// source is OpenClaw's state directory.
type source struct {
	dir        string
	configName string
	settings   value
	// env holds the variables of OpenClaw's files, which Corf's gateway will not see.
	env     map[string]string
	visited map[string]bool // names in dir
	used    map[string]bool // keys of settings, and variables of env after a $
}

func openSource(dir string) (s *source, err error) {
	s = &source{configName: newConfig, env: map[string]string{}, visited: map[string]bool{}, used: map[string]bool{}}
	if s.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if !exists(s.path(newConfig)) && exists(s.path(oldConfig)) {
		s.configName = oldConfig
	}
	s.settings = value{source: s}
	if exists(s.path(s.configName)) {
		if s.settings.raw, err = s.readConfig(s.path(s.configName), 0); err != nil {
			return nil, err
		}
	} else if !slices.ContainsFunc([]string{"workspace", "agents", allowlistFile, jobsFile}, func(name string) bool { return exists(s.path(name)) }) {
		return nil, fmt.Errorf("%s has neither %s nor %s: name OpenClaw's state directory, such as ~/.openclaw", s.dir, newConfig, oldConfig)
	}
	for _, block := range []value{s.settings.at("env"), s.settings.at("env.vars")} {
		for name, variable := range block.members() {
			if literal, ok := variable.raw.(string); ok {
				s.env[name], s.used[variable.key] = literal, true
			}
		}
	}
	content, err := readText(s.visit(".env"))
	if err != nil {
		return nil, err
	}
	variables, err := godotenv.Unmarshal(content)
	if err != nil {
		// The library's error quotes the file.
		return nil, fmt.Errorf("%s has a line that is not NAME=value: mend or remove it", s.path(".env"))
	}
	maps.Copy(s.env, variables)
	return s, nil
}

func (s *source) isOld() bool { return s.configName == oldConfig }

func (s *source) path(name string) string { return filepath.Join(s.dir, name) }

// visit is like path, and notes that the name is seen to.
func (s *source) visit(name string) string {
	if inside, err := filepath.Rel(s.dir, name); err == nil {
		name = inside
	}
	top, _, _ := strings.Cut(name, "/")
	s.visited[top] = true
	return s.path(name)
}

// visitEither takes the first name if it exists.
func (s *source) visitEither(first, second string) string {
	if exists(s.path(first)) {
		return s.visit(first)
	}
	return s.visit(second)
}

// locate finds a path of the config, even if OpenClaw's directory was copied from another home.
func (s *source) locate(path string) string {
	for _, usual := range []string{"/.openclaw/", "/.clawdbot/"} {
		if _, inside, ok := strings.Cut(path, usual); ok && exists(s.path(inside)) {
			return s.path(inside)
		}
	}
	if inHome, ok := strings.CutPrefix(path, "~/"); ok && exists(s.path("../"+inHome)) {
		return s.path("../" + inHome)
	}
	if path, _ = state.ExpandHome(path); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return s.path(path)
}

func (s *source) readConfig(path string, depth int) (document any, err error) {
	if depth > maxIncludeDepth {
		return nil, fmt.Errorf("%s is included more than %d levels deep: do files include each other?", path, maxIncludeDepth)
	} else if !exists(s.visit(path)) {
		return nil, fmt.Errorf("the config includes %s, which is missing", path)
	} else if err := readJSON(path, &document); err != nil {
		return nil, err
	}
	return document, s.include(&document, filepath.Dir(path), depth)
}

// include replaces each {$include: files} below node.
func (s *source) include(node *any, dir string, depth int) (err error) {
	items, _ := (*node).([]any)
	for i := range items {
		err = cmp.Or(err, s.include(&items[i], dir, depth))
	}
	members, _ := (*node).(object)
	for name, member := range members {
		err = cmp.Or(err, s.include(&member, dir, depth))
		members[name] = member
	}
	if members["$include"] == nil || err != nil {
		return err
	}
	var merged any
	for _, file := range (value{source: s, raw: members["$include"]}).texts() {
		if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
		included, err := s.readConfig(s.locate(file), depth+1)
		if err != nil {
			return err
		}
		merged = merge(merged, included)
	}
	if delete(members, "$include"); len(members) > 0 {
		merged = merge(merged, members)
	}
	*node = merged
	return nil
}

// merge joins objects member by member and lists end to end, as OpenClaw does. Otherwise over wins.
func merge(under, over any) any {
	switch over := over.(type) {
	case []any:
		items, _ := under.([]any)
		return slices.Concat(items, over)
	case object:
		members, _ := under.(object)
		merged := object{}
		maps.Copy(merged, members)
		for name, member := range over {
			merged[name] = merge(members[name], member)
		}
		return merged
	}
	return over
}

var variable = regexp.MustCompile(`\$?\$\{[A-Za-z_]\w*\}`)

// expand returns a string of OpenClaw's config as corf.yaml must spell it.
// What the environment gives stays a reference, and what OpenClaw's files give is filled in.
func (s *source) expand(spelt string) string {
	return variable.ReplaceAllStringFunc(spelt, func(reference string) string {
		switch name := reference[2 : len(reference)-1]; {
		case reference[1] == '$':
			return reference
		case name != strings.ToUpper(name): // no variable to OpenClaw
			return escape(reference)
		case s.env[name] != "":
			if s.used["$"+name] = true; os.Getenv(name) == "" {
				return escape(s.env[name])
			}
		}
		return reference
	})
}

func escape(literal string) string { return variable.ReplaceAllString(literal, "$$$0") }

// readText returns nothing for a missing file.
func readText(path string) (string, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err := text.CheckEncoding(content); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text.Decode(content), err
}

// readJSON reads JSON5. A missing or empty file leaves document as it is.
func readJSON(path string, document any) error {
	content, err := readText(path)
	if err != nil || strings.TrimSpace(content) == "" {
		return err
	}
	err = json5.Unmarshal([]byte(content+"\n"), document)
	if syntax, ok := errors.AsType[*json5.SyntaxError](err); ok {
		line, cause := text.ExplainJSON(content, syntax.Offset, err)
		return fmt.Errorf("%s:%d: %w", path, line, cause)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// holds reports whether path is dir or lies in it, wherever links lead.
func holds(dir, path string) bool {
	outer, err := os.Stat(dir)
	for ; err == nil; path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if info, err := os.Stat(path); err == nil && os.SameFile(outer, info) {
			return true
		} else if path == filepath.Dir(path) {
			break
		}
	}
	return false
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
