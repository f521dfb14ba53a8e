package login

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/corf-dev/corf/internal/loopback"
)

const loginTimeout = 10 * time.Minute

// UI is how a login talks to the user.
type UI struct {
	// OpenURL opens or prints the provider's login page.
	OpenURL func(address string)
	// Input supplies the redirect URL as pasted by the user, for when their browser is on another machine.
	Input io.Reader
	// ShowError reports why a pasted line was rejected. The user may paste another.
	ShowError func(error)
}

// flow is one attempt to log in.
type flow struct {
	Account
	state, verifier string
	returned        chan url.Values
	// resource and issuer are set only for an MCP server.
	resource, issuer string
}

// LogIn takes the user through the provider's consent, and stores the tokens.
func (a *Account) LogIn(ctx context.Context, ui UI) error {
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, fmt.Errorf("nobody logged in within %v", loginTimeout))
	defer cancel()
	f := &flow{Account: *a, state: rand.Text(), verifier: oauth2.GenerateVerifier(), returned: make(chan url.Values, 1)}
	stop, err := f.listen()
	if err != nil {
		return err
	}
	defer stop()
	if f.Discover {
		if err := f.discover(ctx); err != nil {
			return err
		}
	}
	if f.isOpenRouter() {
		ui.OpenURL(f.openRouterPage())
	} else {
		ui.OpenURL(f.Client.AuthCodeURL(f.state, f.options(oauth2.S256ChallengeOption(f.verifier))...))
	}
	go f.readPasted(ui)
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case query := <-f.returned:
		token, err := f.exchange(ctx, query)
		if err != nil {
			return fmt.Errorf("the login failed: %w", withoutBody(err))
		}
		return update(a.Dir, func(logins map[string]stored) error {
			logins[a.Provider] = f.result(token)
			return nil
		})
	}
}

// options returns the parameters of a request: that of PKCE, and the resource if there is one.
func (f *flow) options(pkce oauth2.AuthCodeOption) []oauth2.AuthCodeOption {
	if f.resource == "" {
		return []oauth2.AuthCodeOption{pkce}
	}
	return []oauth2.AuthCodeOption{pkce, oauth2.SetAuthURLParam("resource", f.resource)}
}

func (f *flow) result(token *oauth2.Token) stored {
	login := stored{BaseURL: f.BaseURL, TokenURL: f.Client.Endpoint.TokenURL, Token: token}
	if f.Discover {
		login.ClientID, login.ClientSecret, login.Resource = f.Client.ClientID, f.Client.ClientSecret, f.resource
	}
	return login
}

// listen chooses the redirect URL, and serves it if it is on this machine.
func (f *flow) listen() (stop func(), err error) {
	if f.isOpenRouter() {
		f.Client.RedirectURL = "http://localhost:0/" + f.state
	}
	redirect, err := url.Parse(cmp.Or(f.Client.RedirectURL, "http://127.0.0.1:0/callback"))
	if err != nil {
		return nil, err
	}
	host := redirect.Hostname()
	if redirect.Scheme != "http" || !loopback.Is(host) {
		return func() {}, nil
	}
	anyPort := cmp.Or(redirect.Port(), "0") == "0"
	listener, err := net.Listen("tcp", net.JoinHostPort(host, redirect.Port()))
	if err != nil {
		return nil, fmt.Errorf("%w: free the port, or change the provider's oauth.redirectUrl", err)
	}
	if _, port, _ := net.SplitHostPort(listener.Addr().String()); anyPort {
		redirect.Host = net.JoinHostPort(host, port)
		f.Client.RedirectURL = redirect.String()
	}
	server := &http.Server{Handler: f, ReadHeaderTimeout: timeout}
	go func() { _ = server.Serve(listener) }()
	return func() {
		// Let the browser receive its page, but do not wait for connections that it opened speculatively.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx)
	}, nil
}

func (f *flow) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := f.accept(r.URL); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	fmt.Fprintln(w, "You can close this page and go back to the terminal.")
}

func (f *flow) readPasted(ui UI) {
	for lines := bufio.NewScanner(ui.Input); lines.Scan(); {
		line := strings.Trim(lines.Text(), " \t\"'<>")
		if line == "" {
			continue
		}
		// Split by hand, so that an address that was copied without its scheme works too.
		path, query, _ := strings.Cut(line, "?")
		query, _, _ = strings.Cut(query, "#")
		err := f.accept(&url.URL{Path: path, RawQuery: query})
		if err == nil {
			return
		}
		ui.ShowError(err)
	}
}

// accept passes the provider's redirect to LogIn, if it belongs to this attempt.
func (f *flow) accept(address *url.URL) error {
	query := address.Query()
	if !query.Has("code") && !query.Has("error") {
		return errors.New("this address has no code: give the whole of the one that the browser ends at, after you have agreed")
	}
	if query.Get("state") != f.state && !strings.HasSuffix(address.Path, "/"+f.state) {
		return errors.New("this address belongs to another login: start from the link that this one printed")
	}
	select {
	case f.returned <- query:
	default:
	}
	return nil
}

func (f *flow) exchange(ctx context.Context, query url.Values) (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch {
	case query.Has("error"):
		return nil, errors.New("the provider said " + strings.TrimSpace(query.Get("error")+" "+query.Get("error_description")))
	case f.issuer != "" && query.Has("iss") && query.Get("iss") != f.issuer:
		return nil, errors.New("the answer came from another server than the one that was asked")
	case f.isOpenRouter():
		return f.openRouterKey(ctx, query.Get("code"))
	default:
		return f.Client.Exchange(ctx, query.Get("code"), f.options(oauth2.VerifierOption(f.verifier))...)
	}
}
