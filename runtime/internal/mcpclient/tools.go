package mcpclient

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corf-dev/corf/internal/lazy"
	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/internal/model"
	"github.com/corf-dev/corf/runtime/internal/tool"
)

const (
	// maxName is the shortest limit that a provider has.
	maxName        = 64
	maxDescription = 2 << 10
	// A prompt has room for this many bytes and tools of all servers together.
	promptBytes, promptTools = 24 << 10, 48
)

// A remoteTool is a server's tool, as the model is told of it.
type remoteTool struct {
	model.Tool
	// original is its name on the server, and definition a digest of all that the server says about it.
	original, definition string
}

func (t remoteTool) size() int { return len(t.Name) + len(t.Description) + len(t.Parameters) }

func digest(parts ...any) string {
	encoded, _ := json.Marshal(parts)
	return fmt.Sprintf("%.16x", sha256.Sum256(encoded))
}

// identity changes when the config gives the server's name to another URL or command.
func (s *server) identity() string {
	return digest(s.settings.URL, s.settings.Command, s.settings.Args)
}

var unsafeInName = lazy.Regexp(`[^\w-]`)

// convert gives a tool a description and a schema that every provider accepts. Its name may still be too long, or taken.
func (s *server) convert(t *mcp.Tool) remoteTool {
	return remoteTool{
		Tool: model.Tool{
			Name:        s.name + "__" + unsafeInName().ReplaceAllString(t.Name, "_"),
			Description: text.Shorten(text.Inert(cmp.Or(t.Description, t.Title, t.Name)), maxDescription),
			Parameters:  objectSchema(t.InputSchema),
		},
		original:   t.Name,
		definition: digest(s.identity(), t.Name, t.Title, t.Description, t.InputSchema),
	}
}

// withUniqueNames sorts tools and drops duplicates. A name that is too long, or not unique, gets a hash at its end.
func withUniqueNames(tools []remoteTool) []remoteTool {
	slices.SortFunc(tools, func(a, b remoteTool) int { return strings.Compare(a.original, b.original) })
	tools = slices.CompactFunc(tools, func(a, b remoteTool) bool { return a.original == b.original })
	uses := map[string]int{}
	for _, t := range tools {
		uses[strings.ToLower(t.Name)]++
	}
	for i, t := range tools {
		if len(t.Name) > maxName || uses[strings.ToLower(t.Name)] > 1 {
			tools[i].Name = text.Head(t.Name, maxName-9) + "_" + digest(t.original)[:8]
		}
	}
	return tools
}

// objectSchema returns a schema with the members that providers insist on. One bad tool would fail every request.
func objectSchema(given any) json.RawMessage {
	schema := map[string]any{"properties": map[string]any{}}
	members, _ := given.(map[string]any)
	for name, value := range members {
		if value != nil && !slices.Contains([]string{"$schema", "anyOf", "oneOf", "allOf"}, name) {
			schema[name] = value
		}
	}
	schema["type"] = "object"
	encoded, _ := json.Marshal(schema)
	return encoded
}

// allows reports whether the config lets a tool run unasked.
func (s *server) allows(t remoteTool) bool {
	return s.settings.Allows(t.original, t.Name) && !s.client.pins.hasChanged(s.name, t)
}

// Tools returns the servers' tools for a turn, of those whose names permits accepts. An outsider gets only those
// of the servers that are granted to guests. The servers that do not fit in the prompt are left to a [catalog].
func (c *Client) Tools(ctx context.Context, outsider bool, permits func(name string) bool) (set tool.Set) {
	type offer struct {
		*server
		tools []remoteTool
		size  int
	}
	var offers []offer
	for _, s := range c.current() {
		if outsider && !s.settings.Guests {
			continue
		}
		o := offer{server: s, tools: slices.DeleteFunc(slices.Clone(s.offered(ctx)), func(t remoteTool) bool { return !permits(t.Name) })}
		for _, t := range o.tools {
			o.size += t.size()
		}
		offers = append(offers, o)
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(a.size, b.size) })
	var rest catalog
	room := promptBytes
	for _, o := range offers {
		var tools tool.Set
		for _, t := range o.tools {
			tools = append(tools, tool.Described(t.Tool, o.caller(t.Name)).For(principal.Sandbox))
		}
		if o.size > room || len(set)+len(tools) > promptTools {
			rest.add(o.name, tools)
			continue
		}
		set, room = append(set, tools...), room-o.size
	}
	return append(set, rest.toolSet()...)
}
