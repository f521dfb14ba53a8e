package cli

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/cmd/corf/internal/connect"
	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/text"
)

func (a *app) nodesCommand() *cobra.Command {
	return withList("nodes", "List, approve and call the devices that offer commands", a.nodesListCommand,
		a.nodesAnswerCommand("approve", "Let a node's commands be called"),
		a.nodesAnswerCommand("reject", "Turn a node's commands down"),
		a.nodesInvokeCommand())
}

// listedNode is a node, with its pending pairing request if it has one.
type listedNode struct {
	api.Node
	Request *api.NodeRequest `json:"request,omitempty"`
}

func (a *app) nodesListCommand() *cobra.Command {
	command := &cobra.Command{
		Short:   "List the nodes, and the commands that wait for approval",
		Example: "  corf nodes list --json",
		RunE: func(command *cobra.Command, _ []string) error {
			var nodes api.Nodes
			var pairings api.NodePairings
			if err := a.call(command.Context(), "node.list", nil, &nodes); err != nil {
				return err
			} else if err := a.call(command.Context(), "node.pair.list", nil, &pairings); err != nil {
				return err
			}
			return printList(a, withRequests(nodes.Nodes, pairings.Pending), "NODE NAME CONNECTED TARGET COMMANDS REQUEST", listedNode.row)
		},
	}
	a.jsonFlag(command)
	return command
}

func withRequests(nodes []api.Node, requests []api.NodeRequest) []listedNode {
	listed := []listedNode{}
	for _, node := range nodes {
		listed = append(listed, listedNode{Node: node})
	}
	for _, request := range requests {
		if i := slices.IndexFunc(nodes, func(node api.Node) bool { return node.NodeID == request.NodeID }); i >= 0 {
			listed[i].Request = &request
		} else {
			listed = append(listed, listedNode{api.Node{NodeID: request.NodeID, DisplayName: request.DisplayName}, &request})
		}
	}
	return listed
}

func (n listedNode) row() []string {
	connected, request := "no", ""
	if n.Connected {
		connected = "yes"
	}
	if n.Request != nil {
		request = n.Request.RequestID + " for " + strings.Join(n.Request.Commands, " ")
	}
	return []string{text.Head(n.NodeID, 12), n.DisplayName, connected, n.Target, strings.Join(n.Commands, " "), request}
}

func (a *app) nodesAnswerCommand(verb, short string) *cobra.Command {
	return &cobra.Command{
		Use:     verb + " REQUEST",
		Short:   short,
		Example: "  corf nodes " + verb + " 5c1e07ab",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var result api.NodePaired
			err := a.call(command.Context(), "node.pair."+verb, api.PairingParams{RequestID: args[0]}, &result)
			if err == nil {
				fmt.Printf("%s now has the commands %v.\n", cell(result.Node.DisplayName), result.Node.Commands)
			}
			return err
		},
	}
}

func (a *app) nodesInvokeCommand() *cobra.Command {
	var params api.NodeInvokeParams
	var out string
	command := &cobra.Command{
		Use:   "invoke NODE COMMAND [JSON]",
		Short: "Call a node's command, as the agent would, and print its result",
		Example: `  corf nodes invoke laptop system.run '{"command": ["uname", "-a"]}'
  corf nodes invoke laptop screen.record '{"durationMs": 5000}' --yes --out screen.mp4`,
		Args: cobra.RangeArgs(2, 3),
		RunE: func(command *cobra.Command, args []string) error {
			params.NodeID, params.Command, params.SessionKey, params.IdempotencyKey = args[0], args[1], a.session, rand.Text()
			if len(args) == 3 {
				params.Params = json.RawMessage(args[2])
				if !json.Valid(params.Params) {
					return errors.New(`the params are not JSON: write them like '{"durationMs": 5000}'`)
				}
			}
			keyboard := terminal.OpenKeyboard()
			defer keyboard.Close()
			asker := connect.NewAsker(a.session, keyboard, func(q api.Question) bool { return strings.HasPrefix(q.Host, "node:") })
			var result api.NodeInvoked
			if err := a.gateway().Stream(command.Context(), connect.Streams{Asker: asker}, "node.invoke", params, &result); err != nil {
				return explainExit(api.ExecResult{}, err)
			} else if out == "" {
				return printJSON(result.Payload)
			}
			var capture api.Capture
			if json.Unmarshal(result.Payload, &capture) != nil || len(capture.Data) == 0 {
				return errors.Join(printJSON(result.Payload), errors.New("the result is no picture or recording, so nothing was written"))
			}
			return os.WriteFile(out, capture.Data, 0o600)
		},
	}
	a.sessionFlag(command)
	command.Flags().BoolVarP(&params.Yes, "yes", "y", false, "allow, once, whatever would be asked about")
	command.Flags().StringVarP(&out, "out", "o", "", "write the picture or recording to this `FILE`")
	return command
}
