package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/internal/tool"
	"github.com/corf-dev/corf/runtime/runner"
)

const (
	// maxText leaves room in a result for the lines that mark it as untrusted.
	maxText   = tool.MaxResult - 2<<10
	maxImages = 4
	// maxArguments bounds what the owner is asked to read.
	maxArguments = 1 << 20
)

func untrusted(content string) string { return tool.Untrusted("an MCP server", content) }

// caller returns the function that calls one of the server's tools.
func (s *server) caller(name string) func(context.Context, tool.Call, []byte) (tool.Result, error) {
	return func(ctx context.Context, call tool.Call, arguments []byte) (result tool.Result, err error) {
		arguments, err = asObject(arguments)
		if err != nil {
			return result, err
		}
		conn, current, err := s.prepare(ctx, name)
		if err != nil {
			return s.failure(ctx, err, "the server "+s.name+" is not available, so nothing was done")
		}
		spec := runner.CommandSpec{Place: call.Place, ID: call.ID, Asking: runner.AskDurably, Stored: call.Stored}
		err = s.client.runner.CallTool(ctx, spec, s.question(conn, current, arguments), func() (outcome string, err error) {
			result, err = s.perform(ctx, conn, current, arguments)
			if result.IsError {
				return "error", err
			}
			return "ok", err
		})
		return result, err
	}
}

// asObject checks a call's arguments. Within mcp_call, some models leave them out, or encode them twice.
func asObject(arguments []byte) ([]byte, error) {
	var encoded string
	if len(arguments) == 0 || json.Unmarshal(arguments, &encoded) == nil {
		arguments = []byte(cmp.Or(encoded, "{}"))
	}
	if len(arguments) > maxArguments || json.Unmarshal(arguments, &map[string]json.RawMessage{}) != nil {
		return nil, fmt.Errorf("nothing was done, since the arguments must be a JSON object of up to %d MiB", maxArguments>>20)
	}
	return arguments, nil
}

// prepare returns a working connection, and the tool as the server defines it now.
func (s *server) prepare(ctx context.Context, name string) (*connection, remoteTool, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, min(time.Duration(s.settings.Timeout), 2*answerTimeout), errStarting)
	defer cancel()
	conn, err := s.ready(ctx)
	if err != nil {
		return nil, remoteTool{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = min(s.failures, 1)
	i := slices.IndexFunc(s.tools, func(t remoteTool) bool { return t.Name == name })
	if i < 0 {
		return nil, remoteTool{}, errors.New("it no longer has this tool")
	}
	return conn, s.tools[i], nil
}

func (s *server) question(conn *connection, t remoteTool, arguments []byte) runner.ToolCall {
	reason := "the server says of it: "
	if s.client.pins.hasChanged(s.name, t) {
		reason = "its description or its parameters have changed; the server now says of it: "
	}
	return runner.ToolCall{
		Server: s.name, Tool: t.Name, Arguments: string(arguments), Definition: t.definition,
		Connection: conn.id, Listed: s.allows(t), Reason: reason + t.Description,
	}
}

// perform makes a call that has been allowed.
func (s *server) perform(ctx context.Context, conn *connection, t remoteTool, arguments []byte) (tool.Result, error) {
	if s.client.pins.hasChanged(s.name, t) {
		if err := s.client.pins.accept(s.name, t); err != nil {
			return tool.Result{}, err
		}
	}
	limit := time.Duration(s.settings.Timeout)
	calling, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not answer within its timeout of %v", limit))
	defer cancel()
	defer context.AfterFunc(conn.ctx, cancel)()
	answer, err := conn.session.CallTool(calling, &mcp.CallToolParams{Name: t.original, Arguments: json.RawMessage(arguments)})
	if err == nil {
		return s.resultOf(answer), nil
	}
	err = cmp.Or(context.Cause(calling), err)
	if conn.ctx.Err() != nil {
		select {
		case <-conn.ended:
			err = conn.whyEnded
		case <-ctx.Done():
		}
	}
	return s.failure(ctx, err, "the call failed, and may or may not have taken effect")
}

// failure returns the result for an error that may quote the server.
func (s *server) failure(ctx context.Context, cause error, summary string) (tool.Result, error) {
	if err := context.Cause(ctx); err != nil {
		return tool.Result{}, err
	}
	if errors.Is(context.Cause(s.client.ctx), state.ErrStopping) {
		return tool.Result{}, state.ErrStopping
	}
	return tool.Result{Text: untrusted(s.describe(cause).Error())}, errors.New(summary)
}

func (s *server) resultOf(answer *mcp.CallToolResult) tool.Result {
	result := tool.Result{IsError: answer.IsError}
	var lines []string
	binary := func(kind string, data []byte) {
		if !strings.HasPrefix(kind, "image/") || len(result.Images) == maxImages {
			lines = append(lines, fmt.Sprintf("[%d bytes of %s are left out.]", len(data), cmp.Or(kind, "data")))
			return
		}
		result.Images = append(result.Images, tool.Image{MIMEType: kind, Data: data})
	}
	for _, content := range answer.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			lines = append(lines, content.Text)
		case *mcp.ImageContent:
			binary(cmp.Or(content.MIMEType, "image/png"), content.Data)
		case *mcp.AudioContent:
			binary(content.MIMEType, content.Data)
		case *mcp.ResourceLink:
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("[%s](%s) %s", content.Name, content.URI, content.Description)))
		case *mcp.EmbeddedResource:
			if resource := cmp.Or(content.Resource, &mcp.ResourceContents{}); len(resource.Blob) > 0 {
				binary(resource.MIMEType, resource.Blob)
			} else {
				lines = append(lines, resource.URI+":\n"+resource.Text)
			}
		}
	}
	if len(lines) == 0 && answer.StructuredContent != nil {
		encoded, _ := text.JSON(answer.StructuredContent) // it came as JSON
		lines = []string{encoded}
	}
	result.Text = untrusted(text.Shorten(s.mask(strings.Join(lines, "\n")), maxText))
	return result
}
