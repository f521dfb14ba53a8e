package runtime

import (
	"context"

	"github.com/corf-dev/corf/runtime/internal/tool"
)

type (
	// OwnTool is a tool that only Corf's own agents have.
	OwnTool = tool.Tool
	// ToolCall is one use of a tool.
	ToolCall = tool.Call
	// ToolResult is a tool's answer.
	ToolResult = tool.Result
	// ToolImage is a picture in one.
	ToolImage = tool.Image
)

// NewTool makes a tool whose parameters are the fields of Args. An error from run is shown to the model.
func NewTool[Args any](name, description string, run func(context.Context, ToolCall, Args) (ToolResult, error)) OwnTool {
	return tool.New(name, description, run)
}

// AddTools gives agents more tools. Call it before Start.
func (r *Runtime) AddTools(tools ...OwnTool) { r.own = append(r.own, tools...) }
