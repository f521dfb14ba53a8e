package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/corf-dev/corf/internal/lazy"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/internal/text"
)

// AddMCPServer writes a server into corf.yaml. Its keys are given as they are to be written.
func (c *Config) AddMCPServer(name string, keys yaml.MapSlice) error {
	if _, exists := c.MCP.Servers[name]; exists {
		return fmt.Errorf("there is a server %q already: `corf mcp rm %[1]s` removes it", name)
	}
	return c.editMCPServers(name, func(servers yaml.MapSlice) yaml.MapSlice {
		return append(servers, yaml.MapItem{Key: name, Value: keys})
	})
}

// RemoveMCPServer removes a server from corf.yaml.
func (c *Config) RemoveMCPServer(name string) error {
	if _, err := lookUp("MCP server", c.MCP.Servers, name); err != nil {
		return err
	}
	return c.editMCPServers(name, func(servers yaml.MapSlice) yaml.MapSlice {
		return slices.DeleteFunc(servers, func(item yaml.MapItem) bool { return fmt.Sprint(item.Key) == name })
	})
}

// mcpSection matches the top-level key mcp, up to its last indented line.
var mcpSection = lazy.Regexp(`(?m)^["']?mcp["']?[ \t]*:.*\n((([ \t]*|#.*)\n)*[ \t}].*\S.*\n)*`)

// editMCPServers rewrites the file's section mcp, and leaves the rest of its text alone.
// It writes nothing unless the result loads, with every server but the named one as it was.
func (c *Config) editMCPServers(name string, edit func(servers yaml.MapSlice) yaml.MapSlice) error {
	path := c.dir.Config()
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	before := strings.TrimSuffix(text.Decode(content), "\n") + "\n"
	at := mcpSection().FindStringIndex(before)
	if at == nil {
		at = []int{len(before), len(before)}
	}
	section, err := editSection(before[at[0]:at[1]], edit)
	if err != nil {
		return fmt.Errorf("%s is written in a way that Corf cannot edit, so change mcp.servers by hand: %w", path, err)
	}
	after := before[:at[0]] + section + before[at[1]:]
	edited, err := parse(c.dir, []byte(after))
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	for other, server := range c.MCP.Servers {
		if other != name && !reflect.DeepEqual(server, edited.MCP.Servers[other]) {
			return fmt.Errorf("an edit of %s would change the server %s too, so change mcp.servers by hand", path, other)
		}
	}
	return store.ReplaceLinked(path, []byte(after))
}

func editSection(section string, edit func(servers yaml.MapSlice) yaml.MapSlice) (string, error) {
	var document struct {
		MCP struct {
			Servers yaml.MapSlice `yaml:"servers"`
		} `yaml:"mcp"`
	}
	comments := yaml.CommentMap{}
	if err := yaml.UnmarshalWithOptions([]byte(section), &document, yaml.UseOrderedMap(), yaml.CommentToMap(comments)); err != nil {
		return "", err
	}
	document.MCP.Servers = edit(document.MCP.Servers)
	encoded, err := yaml.MarshalWithOptions(document, yaml.WithComment(comments), yaml.IndentSequence(true))
	return string(encoded), err
}
