package auth

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/pairing"
	"github.com/corf-dev/corf/internal/secret"
	"github.com/corf-dev/corf/runtime/audit"
	"github.com/corf-dev/corf/runtime/config"
)

// Options configure an Authenticator.
type Options struct {
	// Token is the gateway's token.
	Token   string
	Config  func() *config.Config
	Devices *pairing.Registry
	Audit   *audit.Log
	// PairingRequested is called when a device begins to wait for the owner's approval.
	PairingRequested func(pairing.Device)
}

// Authenticator checks credentials. It is safe for concurrent use.
type Authenticator struct {
	options  Options
	failures failures
	links    links
}

// New returns an Authenticator.
func New(options Options) *Authenticator { return &Authenticator{options: options} }

// ErrProtocol is the refusal of a client that does not speak the gateway's version of the protocol.
var ErrProtocol = &api.Error{
	Code:    api.InvalidRequest,
	Message: fmt.Sprintf("protocol mismatch: this gateway speaks version %d", api.Protocol),
	Details: map[string]any{"code": "PROTOCOL_MISMATCH", "expectedProtocol": api.Protocol},
}

// Authenticate checks the params of a connect request, which answers a challenge with nonce.
// If the client is a paired device, it also returns the token with which that can connect again.
func (a *Authenticator) Authenticate(peer Peer, params api.ConnectParams, nonce string) (_ Client, deviceToken string, err error) {
	if err := checkParams(params, nonce); err != nil {
		return Client{}, "", err
	}
	known, err := a.checkCredentials(peer, params)
	if err != nil {
		return Client{}, "", err
	}

	client := Client{ConnectParams: params, Peer: peer}
	client.Auth, client.Role = api.Auth{}, cmp.Or(params.Role, api.RoleOperator)
	switch {
	case client.IsNode():
		client.Scopes = []string{}
	case params.Scopes == nil && known.ID != "":
		client.Scopes = known.Scopes
	case params.Scopes == nil:
		client.Scopes = []string{api.ScopeAdmin} // it has one of the owner's secrets
	}

	device, err := a.pairedDevice(client, known, params.Auth.Link != "" || client.HasCap(api.CapRemember))
	if err != nil || device.ID == "" {
		return client, "", err
	}
	client.DeviceID = device.ID
	if device.Keyless {
		client.Client.DisplayName = nameOf(device)
	}
	return client, a.options.Devices.Token(device), nil
}

// checkParams checks the protocol's version, the role, and a device's proof that it holds its key.
func checkParams(params api.ConnectParams, nonce string) error {
	oldest := api.Protocol
	if params.Role == api.RoleNode || params.Client.Mode == "probe" {
		oldest-- // the last version changed nothing that nodes and probes use
	}
	switch {
	case params.MinProtocol > api.Protocol || params.MaxProtocol < oldest:
		return ErrProtocol
	case !slices.Contains([]string{"", api.RoleOperator, api.RoleNode}, params.Role):
		return &api.Error{Code: api.InvalidRequest, Message: "invalid connect params: role is operator or node"}
	case params.Device == nil:
		return nil
	}
	if problem := pairing.Verify(params, nonce); problem != "" {
		return refusal(api.InvalidRequest, "DEVICE_AUTH_"+problem, "the device's proof does not hold: "+strings.ToLower(problem))
	}
	return nil
}

// checkCredentials returns the device whose token the client sent, or the zero Device if it sent one of the owner's secrets.
func (a *Authenticator) checkCredentials(peer Peer, params api.ConnectParams) (pairing.Device, error) {
	sent := params.Auth
	// Tokens cannot be guessed, so they work even from an address that is locked out.
	if peer.trusted || a.isToken(sent.Token) {
		return pairing.Device{}, nil
	}
	// A browser that is paired already spends the link too, and stays the device that it is.
	hasLink := a.redeem(sent.Link)
	if device, ok := a.options.Devices.ByToken(cmp.Or(sent.DeviceToken, sent.Token)); ok {
		if device.Keyless && params.Device == nil || params.Device != nil && params.Device.ID == device.ID {
			return device, nil
		}
	}
	if hasLink {
		return pairing.Device{}, nil
	}
	return pairing.Device{}, a.checkPassword(peer, sent)
}

// checkPassword is the last resort of checkCredentials. Its error names the credential that was wrong.
func (a *Authenticator) checkPassword(peer Peer, sent api.Auth) error {
	if sent == (api.Auth{}) {
		return refusal(api.NotPaired, "DEVICE_IDENTITY_REQUIRED", "no credentials: send the gateway's token as auth.token")
	}
	passed, locked := a.failures.attempt(peer.IP, func() bool { return secret.Equal(sent.Password, a.options.Config().Gateway.Password) })
	switch {
	case passed:
		return nil
	case locked:
		tooMany := refusal(api.InvalidRequest, "AUTH_RATE_LIMITED", "unauthorized: too many failed attempts; try again later")
		tooMany.Retryable, tooMany.RetryAfterMs = true, failureInterval.Milliseconds()
		return tooMany
	case sent.Link != "":
		return refusal(api.InvalidRequest, "AUTH_LINK_MISMATCH", "unauthorized: that link was used or has lapsed; get a new one with `corf open`")
	case sent.Password != "" && sent.Token != "" && a.options.Config().Gateway.Password != "":
		return refusal(api.InvalidRequest, "AUTH_PASSWORD_MISMATCH", "unauthorized: wrong token or password; they are in $CORF_HOME/token, and gateway.password in corf.yaml")
	case sent.Password != "" && sent.Token == "":
		return refusal(api.InvalidRequest, "AUTH_PASSWORD_MISMATCH", "unauthorized: wrong password; it is gateway.password in corf.yaml")
	case sent.DeviceToken != "" && cmp.Or(sent.Token, sent.DeviceToken) == sent.DeviceToken:
		return refusal(api.InvalidRequest, "AUTH_DEVICE_TOKEN_MISMATCH", "unauthorized: unknown device token; send the gateway's token")
	}
	return refusal(api.InvalidRequest, "AUTH_TOKEN_MISMATCH", "unauthorized: wrong token; it is $CORF_GATEWAY_TOKEN, or in $CORF_HOME/token")
}

func (a *Authenticator) isToken(given string) bool { return secret.Equal(given, a.options.Token) }
