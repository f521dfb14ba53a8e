package auth

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/pairing"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/audit"
)

// pairedDevice returns the device that a client is, paired with the role and all the scopes that the client asks for.
// A client that has one of the owner's secrets is paired at once, if it is local or asks to be remembered. One that
// has no key and does not ask that is no device, and the result is zero. Any other client must wait for the owner.
//
// known is the device whose token the client sent, if it sent one.
func (a *Authenticator) pairedDevice(client Client, known pairing.Device, remember bool) (pairing.Device, error) {
	info := client.Client
	wanted := pairing.Device{
		ID: known.ID, Keyless: known.Keyless, Name: text.Shorten(cmp.Or(info.DisplayName, info.ID), 64), Platform: text.Shorten(info.Platform, 64),
		IP: client.Peer.IP, Roles: []string{client.Role}, Scopes: client.Scopes,
	}
	isOwner := known.ID == ""
	switch {
	case client.Device != nil:
		wanted.ID, isOwner = client.Device.ID, isOwner && client.Peer.local
	case isOwner && remember && !client.IsNode():
		// A page may later offer itself as a node, whose commands still need approving.
		wanted.ID, wanted.Keyless, wanted.Roles = strings.ToLower(rand.Text()), true, []string{api.RoleOperator, api.RoleNode}
	case isOwner && client.IsNode():
		return pairing.Device{}, refusal(api.NotPaired, "DEVICE_IDENTITY_REQUIRED", "a node needs a device identity")
	case isOwner:
		return pairing.Device{}, nil
	}

	paired, _ := a.options.Devices.Find(wanted.ID)
	lacksScope := slices.ContainsFunc(wanted.Scopes, func(scope string) bool { return !covers(paired.Scopes, scope) })
	if slices.Contains(paired.Roles, client.Role) && !lacksScope {
		return paired, nil
	}
	if !isOwner {
		return pairing.Device{}, a.requestPairing(wanted)
	}
	paired, err := a.options.Devices.Pair(wanted)
	if err == nil {
		a.RecordPairing(paired, "paired", "the owner's secret")
	}
	return paired, err
}

// requestPairing puts a device on the waiting list, and returns the refusal that tells it to wait.
func (a *Authenticator) requestPairing(wanted pairing.Device) error {
	waiting, isNew, err := a.options.Devices.Ask(wanted)
	if err != nil {
		return err
	}
	if isNew {
		a.options.PairingRequested(waiting)
	}
	wait := refusal(api.NotPaired, "PAIRING_REQUIRED", "pairing required: run `corf pairing approve "+waiting.Request+"` at the gateway")
	wait.Details["requestId"], wait.Details["pauseReconnect"] = waiting.Request, false
	return wait
}

// IsRevoked reports whether a client is a device that is no longer paired.
func (a *Authenticator) IsRevoked(client Client) bool { return a.isRemoved(client.DeviceID) }

func (a *Authenticator) isRemoved(deviceID string) bool {
	_, isPaired := a.options.Devices.Find(deviceID)
	return deviceID != "" && !isPaired
}

// nameOf returns a device's name. A browser's has the start of its id too, since browsers all call themselves the same.
func nameOf(d pairing.Device) string {
	if d.Keyless {
		return fmt.Sprintf("%s (%.6s)", text.Shorten(d.Name, 50), d.ID)
	}
	return d.Name
}

// RecordPairing audits that a device was paired, rejected or removed.
func (a *Authenticator) RecordPairing(d pairing.Device, outcome, by string) {
	detail := fmt.Sprintf("%s from %s", strings.Join(slices.Concat(d.Roles, d.Scopes), ", "), d.IP)
	event := audit.Event{Kind: audit.Pairing, ID: d.ID, Subject: nameOf(d), Outcome: outcome, By: by, Detail: detail}
	if err := a.options.Audit.Record(event); err != nil {
		slog.Error("an event is missing from the audit log", "kind", event.Kind, "error", err)
	}
}
