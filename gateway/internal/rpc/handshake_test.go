package rpc

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/auth"
	"github.com/corf-dev/corf/gateway/internal/pairing"
	"github.com/corf-dev/corf/internal/testenv"
)

func TestDeviceThatIsRemovedDuringItsHandshakeStaysOut(t *testing.T) {
	devices, err := pairing.Open(filepath.Join(t.TempDir(), "devices.json"), "secret")
	testenv.Must(t, err)
	device, err := devices.Pair(pairing.Device{ID: "page", Keyless: true, Roles: []string{api.RoleOperator}, Scopes: []string{api.ScopeAdmin}})
	testenv.Must(t, err)
	authenticator := auth.New(auth.Options{Devices: devices})
	s := &Server{
		Clients: new(Clients), Authenticate: authenticator.Authenticate, IsRevoked: authenticator.IsRevoked,
		Joined: func(*Conn) func() { return func() {} },
		Hello: func() api.Hello { // it is called after the token was accepted
			_, _ = devices.Remove(device.ID)
			return api.Hello{}
		},
	}
	defer s.Clients.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.Serve(w, r, auth.PeerOf(r)) }))
	defer server.Close()

	_, err = api.Dial(t.Context(), api.DialOptions{URL: strings.Replace(server.URL, "http", "ws", 1), Token: devices.Token(device)})
	testenv.Fails(t, err, "this device was removed")
}
