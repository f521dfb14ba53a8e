package openclawimport

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/corf-dev/corf/internal/lazy"
	"github.com/corf-dev/corf/internal/state"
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
	s.dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if !exists(s.path(newConfig)) && exists(s.path(oldConfig)) {
		s.configName = oldConfig
	}
	s.settings = value{source: s}
	if exists(s.path(s.configName)) {
		s.settings.raw, err = s.readConfig(s.path(s.configName), 0)
		if err != nil {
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

// visit is like path, and also marks the name as handled.
func (s *source) visit(name string) string {
	if inside, err := filepath.Rel(s.dir, name); err == nil {
		name = inside
	}
	top, _, _ := strings.Cut(name, "/")
	s.visited[top] = true
	return s.path(name)
}

// visitEither visits first if that exists, and otherwise second.
func (s *source) visitEither(first, second string) string {
	if exists(s.path(first)) {
		return s.visit(first)
	}
	return s.visit(second)
}

// locate resolves a path in the config, even if OpenClaw's directory was copied from another home directory.
func (s *source) locate(path string) string {
	for _, usual := range []string{"/.openclaw/", "/.clawdbot/"} {
		if _, inside, ok := strings.Cut(path, usual); ok && exists(s.path(inside)) {
			return s.path(inside)
		}
	}
	if inHome, ok := strings.CutPrefix(path, "~/"); ok && exists(s.path("../"+inHome)) {
		return s.path("../" + inHome)
	}
	path, _ = state.ExpandHome(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return s.path(path)
}

var variable = lazy.Regexp(`\$?\$\{[A-Za-z_]\w*\}`)

// expand converts a string of OpenClaw's config for corf.yaml. Variables from OpenClaw's
// files are filled in, and those from the environment stay references.
func (s *source) expand(setting string) string {
	return variable().ReplaceAllStringFunc(setting, func(reference string) string {
		switch name := reference[2 : len(reference)-1]; {
		case reference[1] == '$':
			return reference
		case name != strings.ToUpper(name): // OpenClaw expands only upper-case names
			return escape(reference)
		case s.env[name] != "":
			s.used["$"+name] = true
			if os.Getenv(name) == "" {
				return escape(s.env[name])
			}
		}
		return reference
	})
}

func escape(literal string) string { return variable().ReplaceAllString(literal, "$$$0") }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// glob matches pattern inside OpenClaw's directory, even if that directory's own path has glob characters.
func (s *source) glob(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(s.dir), pattern)
	for i, name := range names {
		names[i] = filepath.Join(s.dir, name)
	}
	return names
}
