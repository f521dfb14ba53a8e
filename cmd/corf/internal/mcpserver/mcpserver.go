// Package mcpserver serves a session's sandbox tools to an MCP client, by forwarding each call to the gateway.
package mcpserver

import (
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corf-dev/corf/cmd/corf/internal/connect"
	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/backoff"
	"github.com/corf-dev/corf/internal/version"
)

const instructions = "These tools act in a sandbox whose working directory is the workspace. " +
	"A script that the owner's policy does not cover waits until they answer with `corf approvals`."

// Serve serves the session's tools over standard input and output, until the client leaves or ctx ends.
func Serve(ctx context.Context, gateway connect.Gateway, sessionKey string) error {
	var tools []api.Tool
	if err := gateway.Call(ctx, "tools.list", api.SandboxRef{SessionKey: sessionKey}, &tools); err != nil {
		return err
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "corf", Version: version.String()}, &mcp.ServerOptions{Instructions: instructions})
	for _, tool := range tools {
		server.AddTool(&mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Parameters}, proxy{gateway, sessionKey}.invoke)
	}
	return server.Run(ctx, &mcp.StdioTransport{})
}

// A proxy forwards tool calls to one session of the gateway.
type proxy struct {
	gateway    connect.Gateway
	sessionKey string
}

// invoke forwards a call on a new connection, so that cancelling the call ends its command, and a restart of the gateway
// between calls goes unnoticed.
func (p proxy) invoke(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	// The empty keyboard keeps the Asker from prompting: any terminal belongs to the MCP client.
	streams := connect.Streams{Asker: connect.NewAsker(p.sessionKey, new(terminal.Keyboard), nil)}
	if token := request.Params.GetProgressToken(); token != nil {
		streams.During = func(ctx context.Context, _ *api.Client) { reportProgress(ctx, request.Session, token, streams.Asker) }
	}
	params := api.InvokeParams{SessionKey: p.sessionKey, Name: request.Params.Name, Args: request.Params.Arguments}
	var invoked api.Invoked
	if err := p.gateway.Stream(ctx, streams, "tools.invoke", params, &invoked); err != nil {
		invoked = api.Invoked{IsError: true, Content: []api.Block{{Text: "Error: " + err.Error()}}}
	}
	result := &mcp.CallToolResult{IsError: invoked.IsError}
	for _, block := range invoked.Content {
		if block.Type == "image" {
			result.Content = append(result.Content, &mcp.ImageContent{MIMEType: block.MIMEType, Data: block.Data})
		} else {
			result.Content = append(result.Content, &mcp.TextContent{Text: block.Text})
		}
	}
	return result, nil
}

// progressInterval is well below the minute after which clients give up on a call that shows no progress.
const progressInterval = 5 * time.Second

// reportProgress tells the client that its call goes on, and what it waits for, until ctx ends.
func reportProgress(ctx context.Context, session *mcp.ServerSession, token any, approvals *connect.Asker) {
	for count := 1.0; backoff.Sleep(ctx, progressInterval) == nil; count++ {
		message := "Running"
		if id := approvals.WaitingFor(); id != "" {
			message = fmt.Sprintf("Waiting for the owner, who can answer with `corf approvals resolve %s allow-once`", id)
		}
		_ = session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: count, Message: message}) // a client that has gone cancels the call
	}
}
