package methods

import (
	"errors"

	"github.com/skip2/go-qrcode"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/channel"
	"github.com/corf-dev/corf/gateway/internal/rpc"
	"github.com/corf-dev/corf/runtime/audit"
)

// channels lets clients use the chat services, and decide who may write to the agents there.
type channels struct {
	hub   *channel.Hub
	audit *audit.Log
}

// status needs the admin scope, since whoever scans a QR code links their own account.
func (ch channels) status(*rpc.Call, api.None) ([]api.Channel, error) {
	all := ch.hub.Status()
	for i, status := range all {
		if status.QR != "" {
			all[i].QRImage, _ = qrcode.Encode(status.QR, qrcode.Low, 320)
		}
	}
	return all, nil
}

func (ch channels) send(c *rpc.Call, params api.SendParams) (api.Sent, error) {
	key, err := parseKey(params.SessionKey, "")
	if err != nil {
		return api.Sent{}, err
	}
	return orInvalid(ch.hub.Send(c.Context(), key, params))
}

func (ch channels) listVisitors(*rpc.Call, api.None) ([]api.Visitor, error) {
	return ch.hub.Visitors(), nil
}

func (ch channels) approveVisitor(c *rpc.Call, params api.VisitorParams) (api.Visitor, error) {
	visitor, err := ch.hub.Answer(params.Channel, params.Name, true)
	if err != nil {
		return visitor, asInvalid(err)
	}
	return visitor, ch.record(c, visitor, "approved")
}

// removeVisitor also ends the visitor's work, and drops the replies that have yet to reach them.
func (ch channels) removeVisitor(c *rpc.Call, params api.VisitorParams) (api.Visitor, error) {
	visitor, err := ch.hub.Answer(params.Channel, params.Name, false)
	if err != nil {
		return visitor, asInvalid(err)
	}
	return visitor, errors.Join(ch.record(c, visitor, "removed"), ch.hub.Revoke(c.Context(), visitor))
}

func (ch channels) record(c *rpc.Call, visitor api.Visitor, outcome string) error {
	return ch.audit.Record(audit.Event{Kind: audit.Pairing, ID: visitor.Channel + ":" + visitor.ID, Subject: visitor.Name, Outcome: outcome, By: c.Name()})
}
