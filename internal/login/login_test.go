package login

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/gofrs/flock"

	"golang.org/x/oauth2"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/fakemodel"
)

func newAccount(t *testing.T, lifetime int) (*Account, *fakemodel.Issuer) {
	issuer := fakemodel.StartIssuer(t, lifetime, nil)
	endpoint := oauth2.Endpoint{AuthURL: issuer.URL + "/authorize", TokenURL: issuer.URL + "/token", AuthStyle: oauth2.AuthStyleInParams}
	return &Account{Dir: state.Dir(t.TempDir()), Provider: "work", BaseURL: issuer.URL + "/api/v1", Client: oauth2.Config{ClientID: "mine", Endpoint: endpoint}}, issuer
}

// browse logs in with a fake browser. next turns the correct redirect URL into the addresses that the browser visits.
func browse(t *testing.T, a *Account, next func(address string) []string) (statuses []int, err error) {
	visit := func(link string) {
		for _, address := range next(fakemodel.Consent(t, link)) {
			response, err := http.Get(address)
			testenv.Must(t, err)
			response.Body.Close()
			statuses = append(statuses, response.StatusCode)
		}
	}
	err = a.LogIn(t.Context(), UI{OpenURL: visit, Input: strings.NewReader("")})
	return statuses, err
}

func logIn(t *testing.T, a *Account) {
	_, err := browse(t, a, func(address string) []string { return []string{address} })
	testenv.Must(t, err)
}

func token(t *testing.T, a *Account) string {
	t.Helper()
	bearer, err := a.Token(t.Context())
	testenv.Must(t, err)
	return bearer
}

func TestOnlyThisAttemptsRedirectIsTaken(t *testing.T) {
	for _, want := range []string{"access-1", "openrouter-key"} {
		a, _ := newAccount(t, 3600)
		if want == "openrouter-key" {
			a.Client = oauth2.Config{}
		}
		statuses, err := browse(t, a, func(address string) []string {
			origin := strings.Join(strings.Split(address, "/")[:3], "/")
			return []string{origin + "/favicon.ico", origin + "/callback?code=other&state=other", address}
		})
		testenv.Must(t, err)
		testenv.Equal(t, fmt.Sprint(statuses), "[400 400 200]")
		testenv.Equal(t, token(t, a), want)
		info, err := os.Stat(Path(a.Dir))
		testenv.Must(t, err)
		testenv.Equal(t, info.Mode().Perm(), 0o600)
	}
}

func TestARefusalStoresNothing(t *testing.T) {
	for replacement, want := range map[string]string{"error=access_denied&x=": "access_denied", "code=wrong": "invalid_grant"} {
		a, _ := newAccount(t, 3600)
		_, err := browse(t, a, func(address string) []string { return []string{strings.Replace(address, "code=", replacement, 1)} })
		testenv.Fails(t, err, want)
		testenv.Fails(t, Forget(a.Dir, "work"), "there is no login")
	}
}

func TestARefreshTokenIsSpentOnce(t *testing.T) {
	a, _ := newAccount(t, 3600)
	logIn(t, a)
	var sessions sync.WaitGroup
	for range 8 {
		sessions.Go(func() {
			if bearer, err := a.Renew(t.Context(), "access-1"); bearer != "access-2" {
				t.Errorf("got %q, %v", bearer, err)
			}
		})
	}
	sessions.Wait()
}

func TestAnExpiredTokenIsRefreshedUntilThatIsRevoked(t *testing.T) {
	a, issuer := newAccount(t, 1) // within the library's margin, so expired at once
	logIn(t, a)
	testenv.Equal(t, token(t, a), "access-2")
	testenv.Equal(t, token(t, a), "access-3")
	issuer.Revoke()
	_, err := a.Token(t.Context())
	testenv.Fails(t, err, "corf login work", "invalid_grant")
	testenv.Equal(t, strings.Contains(err.Error(), "refresh-3"), false)
}

func TestTokensGoToNoOtherServer(t *testing.T) {
	a, _ := newAccount(t, 3600)
	logIn(t, a)
	for _, change := range []func(*Account){func(a *Account) { a.BaseURL += "2" }, func(a *Account) { a.Client.Endpoint.TokenURL += "2" }} {
		moved := *a
		change(&moved)
		_, err := moved.Token(t.Context())
		testenv.Equal(t, errors.Is(err, ErrLapsed), true)
	}
}

func TestALaterFormatIsLeftAlone(t *testing.T) {
	a, _ := newAccount(t, 3600)
	testenv.Must(t, os.WriteFile(Path(a.Dir), []byte(`{"version": 2}`), 0o600))
	testenv.Fails(t, Forget(a.Dir, "work"), "upgrade Corf")
}

func TestALockThatIsNeverReleasedIsAnError(t *testing.T) {
	dir := state.Dir(t.TempDir())
	lock := flock.New(dir.Path("logins.lock"))
	testenv.Must(t, lock.Lock())
	defer lock.Close()
	synctest.Test(t, func(t *testing.T) { testenv.Fails(t, Forget(dir, "work"), "has held "+lock.Path()) })
}
