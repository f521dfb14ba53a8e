// Package login signs in to model providers and MCP servers with OAuth and PKCE, and refreshes their tokens.
package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/oauth2"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/store"
)

const (
	version = 1
	// timeout bounds a request for a token.
	timeout = 30 * time.Second
)

// ErrLapsed means that only a new login will help.
var ErrLapsed = errors.New("the login has lapsed")

// Path returns the file that holds the tokens.
func Path(dir state.Dir) string { return dir.Path("logins.json") }

type document struct {
	Logins map[string]stored `json:"logins"` // by provider
}

type stored struct {
	// The tokens are sent only to these servers, even if the config changes.
	BaseURL  string        `json:"baseUrl"`
	TokenURL string        `json:"tokenUrl,omitempty"`
	Token    *oauth2.Token `json:"token"`
	// These are set only for an MCP server, by discovery.
	ClientID     string `json:"clientId,omitempty"`
	ClientSecret string `json:"clientSecret,omitempty"`
	Resource     string `json:"resource,omitempty"`
}

// load returns the stored logins. It takes the lock only if the file needs repair.
func load(dir state.Dir) (map[string]stored, error) {
	var file document
	err := store.Load(Path(dir), version, &file)
	if errors.Is(err, store.ErrDamaged) {
		file.Logins = nil
		err = update(dir, func(logins map[string]stored) error {
			file.Logins = logins
			return nil
		})
	}
	return file.Logins, err
}

// update changes the logins under a file lock, because both the gateway and the
// CLI write them, and a refresh token may be valid only once.
func update(dir state.Dir, change func(map[string]stored) error) error {
	return state.Update(dir, Path(dir), version, func(d *document) error {
		if d.Logins == nil {
			d.Logins = map[string]stored{}
		}
		return change(d.Logins)
	})
}

// Forget removes a provider's tokens.
func Forget(dir state.Dir, provider string) error {
	return update(dir, func(logins map[string]stored) error {
		if _, ok := logins[provider]; !ok {
			return fmt.Errorf("there is no login to %q", provider)
		}
		delete(logins, provider)
		return nil
	})
}

// Account is a provider that can be logged in to.
type Account struct {
	Dir      state.Dir
	Provider string
	BaseURL  string
	// Client is empty for OpenRouter, which has a flow of its own.
	Client oauth2.Config
	// Discover says that BaseURL is an MCP server, whose metadata supplies the endpoints that Client lacks.
	Discover bool
}

func (a *Account) tokenIn(logins map[string]stored) *oauth2.Token {
	if found := logins[a.Provider]; found.BaseURL == a.BaseURL && (a.Discover || found.TokenURL == a.Client.Endpoint.TokenURL) {
		return found.Token
	}
	return nil
}

// LoggedIn reports whether tokens are stored.
func (a *Account) LoggedIn() (bool, error) {
	logins, err := load(a.Dir)
	return a.tokenIn(logins) != nil, err
}

// Token returns the bearer token, after refreshing it if it has expired.
func (a *Account) Token(ctx context.Context) (string, error) {
	logins, err := load(a.Dir)
	if token := a.tokenIn(logins); err == nil && token.Valid() {
		return token.AccessToken, nil
	}
	return a.Renew(ctx, "")
}

// Renew returns a valid token other than rejected, and refreshes the login if that is necessary.
func (a *Account) Renew(ctx context.Context, rejected string) (bearer string, err error) {
	err = update(a.Dir, func(logins map[string]stored) (err error) {
		login := logins[a.Provider]
		login.Token = a.tokenIn(logins)
		if !login.Token.Valid() || login.Token.AccessToken == rejected {
			login.Token, err = a.refresh(ctx, login)
			if err != nil {
				return err
			}
		}
		logins[a.Provider], bearer = login, login.Token.AccessToken
		return nil
	})
	return bearer, err
}

func (a *Account) refresh(ctx context.Context, old stored) (token *oauth2.Token, err error) {
	lapsed := fmt.Errorf("%w: run `corf login %s`", ErrLapsed, a.Provider)
	if old.Token == nil || old.Token.RefreshToken == "" {
		return nil, lapsed
	}
	// Do not cancel with ctx: the response holds the next refresh token, which must not be lost.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	if a.Discover {
		token, err = old.refreshDiscovered(ctx)
	} else {
		token, err = a.Client.TokenSource(ctx, &oauth2.Token{RefreshToken: old.Token.RefreshToken}).Token()
	}
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.Response.StatusCode <= http.StatusForbidden {
		return nil, fmt.Errorf("%w (%w)", lapsed, withoutBody(err))
	} else if err != nil {
		return nil, fmt.Errorf("the login could not be refreshed: %w", withoutBody(err))
	}
	return token, nil
}

// withoutBody reduces a token server's error to its code, since the body may quote a token.
func withoutBody(err error) error {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return errors.New("the server said " + cmp.Or(refused.ErrorCode, refused.Response.Status))
	}
	return err
}
