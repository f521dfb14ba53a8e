package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/corf-dev/corf/internal/loopback"
)

// peer is what a connection's request says of where it comes from.
type peer struct {
	ip string
	// local is set for this machine, unless it only passes on another's request.
	local bool
	// trusted is set on the owner's socket, and needs no credentials.
	trusted bool
}

var proxyHeaders = []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip", "Via", "Tailscale-User-Login"}

func peerOf(r *http.Request) peer {
	remote, _ := netip.ParseAddrPort(r.RemoteAddr)
	p := peer{ip: remote.Addr().Unmap().String()}
	if !remote.Addr().Unmap().IsLoopback() {
		return p
	}
	// A proxy on this machine adds the last hop itself.
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	if client, err := netip.ParseAddr(strings.TrimSpace(hops[len(hops)-1])); err == nil {
		p.ip = client.String()
	}
	p.local = isLoopback(hostName(r.Host)) && !slices.ContainsFunc(proxyHeaders, func(name string) bool { return len(r.Header.Values(name)) > 0 })
	return p
}

func hostName(host string) string { return strings.ToLower((&url.URL{Host: host}).Hostname()) }

// isLoopback also takes the names that a browser keeps on its machine.
func isLoopback(name string) bool { return loopback.Is(name) || strings.HasSuffix(name, ".localhost") }

// sameSite keeps other sites' pages out, also those whose name was made to lead here.
func (s *Server) sameSite(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		settings, name := s.config().Gateway, hostName(r.Host)
		_, notAddress := netip.ParseAddr(name)
		origin, err := url.Parse(cmp.Or(r.Header.Get("Origin"), "//"+r.Host))
		switch {
		case notAddress != nil && !isLoopback(name) && !strings.HasSuffix(name, ".ts.net") && !settings.Lists(name):
			forbid(w, "host", name)
		case err != nil || !strings.EqualFold(origin.Host, r.Host) && !settings.Lists(origin.Hostname()):
			forbid(w, "origin", r.Header.Get("Origin"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func forbid(w http.ResponseWriter, what, name string) {
	http.Error(w, fmt.Sprintf("the %s %q is not this gateway's: if it should be, add its name to gateway.hosts in corf.yaml", what, name), http.StatusForbidden)
}
