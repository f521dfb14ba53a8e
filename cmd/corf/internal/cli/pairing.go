package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/text"
)

func (a *app) pairingCommand() *cobra.Command {
	return withList("pairing", "List, approve and remove devices, and visitors on channels", a.pairingListCommand,
		a.pairingAnswerCommand("approve", "guests.approve", "Let a device in with the rights that it asks for, or a visitor"),
		a.pairingAnswerCommand("reject", "guests.remove", "Turn a request down"),
		&cobra.Command{
			Use:     "rm DEVICE | CHANNEL ID",
			Aliases: []string{"remove"},
			Short:   "Unpair a device, by the start of its id, or a visitor",
			Example: "  corf pairing rm 3fa9c1",
			Args:    cobra.RangeArgs(1, 2),
			RunE: func(command *cobra.Command, args []string) error {
				if len(args) == 2 {
					return a.callAndSay(command.Context(), "guests.remove", api.VisitorParams{Channel: args[0], Name: args[1]}, "Removed.")
				}
				return a.callAndSay(command.Context(), "device.pair.remove", api.DeviceParams{DeviceID: args[0]}, "Removed.")
			},
		})
}

type pairingRow struct {
	// Kind is "device", or a channel's name. Code is set while the request is pending.
	Kind   string   `json:"kind"`
	Code   string   `json:"code,omitempty"`
	ID     string   `json:"id"`
	Name   string   `json:"name"`
	IP     string   `json:"ip,omitempty"`
	Rights []string `json:"rights"`
}

func (a *app) pairingListCommand() *cobra.Command {
	command := &cobra.Command{
		Short:   "List those that wait, and those that are paired",
		Example: "  corf pairing list --json",
		RunE: func(command *cobra.Command, _ []string) error {
			var devices api.Devices
			var visitors []api.Visitor
			ctx := command.Context()
			if err := cmp.Or(a.call(ctx, "device.pair.list", nil, &devices), a.call(ctx, "guests.list", nil, &visitors)); err != nil {
				return err
			}
			rows := []pairingRow{}
			for _, d := range slices.Concat(devices.Pending, devices.Paired) {
				rows = append(rows, pairingRow{"device", d.RequestID, d.DeviceID, d.DisplayName, d.RemoteIP, slices.Concat(d.Roles, d.Scopes)})
			}
			for _, v := range visitors {
				rows = append(rows, pairingRow{v.Channel, v.Code, v.ID, v.Name, "", []string{"guest"}}) // scripts read this value from --json
			}
			return printList(a, rows, "KIND REQUEST ID NAME FROM RIGHTS", func(r pairingRow) []string {
				return []string{r.Kind, cmp.Or(r.Code, "(paired)"), text.Head(r.ID, 36), r.Name, cmp.Or(r.IP, "-"), strings.Join(r.Rights, " ")}
			})
		},
	}
	a.jsonFlag(command)
	return command
}

func (a *app) pairingAnswerCommand(verb, visitorMethod, short string) *cobra.Command {
	return &cobra.Command{
		Use:     verb + " REQUEST | CHANNEL CODE",
		Short:   short,
		Example: "  corf pairing " + verb + " k3x9q2mf",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 2 {
				return a.callAndSay(command.Context(), visitorMethod, api.VisitorParams{Channel: args[0], Name: args[1]}, "Answered the request.")
			}
			var result api.DevicePaired
			err := a.call(command.Context(), "device.pair."+verb, api.PairingParams{RequestID: args[0]}, &result)
			if err == nil {
				fmt.Printf("Answered the request of %s.\n", cell(result.Device.DisplayName))
			}
			return err
		},
	}
}
