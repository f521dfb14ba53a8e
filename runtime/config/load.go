package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/text"
)

// Load reads the state directory's corf.yaml, which may be missing, and adds the providers whose keys are in the
// environment.
func Load(dir state.Dir) (*Config, error) {
	content, err := os.ReadFile(dir.Config())
	if errors.Is(err, fs.ErrNotExist) {
		err = checkName(dir)
	}
	if err != nil {
		return nil, err
	}
	return parse(dir, content)
}

func parse(dir state.Dir, content []byte) (*Config, error) {
	if err := text.CheckEncoding(content); err != nil {
		return nil, fmt.Errorf("%s: %w", dir.Config(), err)
	}
	source := &source{path: dir.Config(), lines: map[string]int{}}
	config := Config{dir: dir}
	if err := source.decode(text.Decode(content), &config); err != nil {
		return nil, err
	}
	config.Warnings = source.warnings
	if err := config.fillDefaults(); err != nil {
		return nil, err
	}
	config.addMCPTargets(source)
	if err := config.addStoredSecrets(); err != nil {
		return nil, err
	}
	config.loadZone(source)
	config.validate(source)
	if err := errors.Join(source.errors...); err != nil {
		return nil, err
	}
	config.warnOfMisnamed()
	return &config, nil
}

// Exists reports whether the state directory has a config, even one under a wrong name. On a first run it has none.
func Exists(dir state.Dir) bool {
	_, err := os.Lstat(dir.Config())
	return !errors.Is(err, fs.ErrNotExist) || checkName(dir) != nil
}

// source is the file being loaded. It collects errors and warnings, each with its line number.
type source struct {
	path     string
	lines    map[string]int // by dotted key
	errors   []error
	warnings []string
}

func (s *source) decode(content string, config *Config) error {
	file, err := parser.ParseBytes([]byte(content), 0)
	if err != nil {
		return s.describe(content, err)
	}
	var bodies []ast.Node
	for _, document := range file.Docs {
		if document.Body != nil && document.Body.Type() != ast.DirectiveType {
			bodies = append(bodies, document.Body)
		}
	}
	if len(bodies) == 0 {
		return nil
	}
	if len(bodies) > 1 {
		return fmt.Errorf("%s:%d: a second document starts here: remove the --- before it", s.path, line(bodies[1]))
	}
	s.check(bodies[0], reflect.StructField{Type: reflect.TypeFor[Config]()}, "")
	if err := errors.Join(s.errors...); err != nil {
		return err
	}
	return s.describe(content, cmp.Or(yaml.NodeToValue(bodies[0], config), yaml.NodeToValue(bodies[0], &config.written)))
}

func (s *source) fail(key, format string, args ...any) {
	s.errors = append(s.errors, errors.New(s.at(key, fmt.Sprintf(format, args...))))
}

// at prefixes a message with the file and line of key or, if the file lacks that key, of its nearest parent.
func (s *source) at(key, message string) string {
	for parent := key; parent != ""; parent = parent[:max(strings.LastIndexByte(parent, '.'), 0)] {
		if line, ok := s.lines[parent]; ok {
			return fmt.Sprintf("%s:%d: %s: %s", s.path, line, key, message)
		}
	}
	return fmt.Sprintf("%s: %s", s.path, message)
}

func line(node ast.Node) int { return node.GetToken().Position.Line }
