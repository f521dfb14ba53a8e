package auth

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/corf-dev/corf/internal/secret"
)

// SameSite refuses requests from the pages of other sites, including a site whose name was made to resolve to the gateway.
func (a *Authenticator) SameSite(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		settings, name := a.options.Config().Gateway, hostName(r.Host)
		_, notAddress := netip.ParseAddr(name)
		origin, err := url.Parse(cmp.Or(r.Header.Get("Origin"), "//"+r.Host))
		switch {
		case notAddress != nil && !isLoopback(name) && !strings.HasSuffix(name, ".ts.net") && !settings.AllowsHost(name):
			forbid(w, "host", name)
		case err != nil || !strings.EqualFold(origin.Host, r.Host) && !settings.AllowsHost(origin.Hostname()):
			forbid(w, "origin", r.Header.Get("Origin"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func forbid(w http.ResponseWriter, what, name string) {
	http.Error(w, fmt.Sprintf("the %s %q is not this gateway's: if it should be, add its name to gateway.hosts in corf.yaml", what, name), http.StatusForbidden)
}

// HasToken reports whether a request has the gateway's token.
func (a *Authenticator) HasToken(r *http.Request) bool { return a.isToken(bearer(r)) }

// RequireToken refuses requests that do not have the gateway's token.
func (a *Authenticator) RequireToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !a.HasToken(r) {
			demandBearer(w, "the gateway's token")
			return
		}
		next.ServeHTTP(w, r)
	})
}

// RequireHookToken refuses requests that do not have the webhooks' token.
func (a *Authenticator) RequireHookToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := a.options.Config().Hooks.Token
		if token == "" || a.isToken(token) {
			http.Error(w, "webhooks are off: set hooks.token in corf.yaml, to a secret of its own", http.StatusNotFound)
			return
		}
		passed, locked := a.failures.attempt(PeerOf(r).IP, func() bool { return secret.Equal(bearer(r), token) })
		switch {
		case locked:
			w.Header().Set("Retry-After", fmt.Sprint(failureInterval.Seconds()))
			http.Error(w, "too many failed attempts", http.StatusTooManyRequests)
		case !passed:
			demandBearer(w, "hooks.token")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

func demandBearer(w http.ResponseWriter, which string) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	http.Error(w, "send "+which+" as a bearer token", http.StatusUnauthorized)
}
