// Package egress decides which connections a session may open, and opens them.
//
// A host needs the owner's consent, and its address must be public unless the
// owner listed it. A name is resolved only after consent, since a query can
// carry data out, and only once, so the address that was checked is the one dialled.
package egress

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/corf-dev/corf/sandbox"
)

// Mode says what happens to a host that is not listed.
type Mode string

// The modes.
const (
	Ask    Mode = "ask"    // a person decides
	Off    Mode = "off"    // it is refused
	Public Mode = "public" // it passes
)

// Options configure a Gate.
type Options struct {
	// Mode is Ask by default.
	Mode Mode
	// Allow lists names, "*." wildcards and IP addresses, each with an optional
	// port. The name host.corf.internal is this machine's loopback.
	Allow []string
	// OwnPorts are where the gateway listens. No listing opens them.
	OwnPorts []int
	// Proxy, if set, is the URL of an HTTP proxy through which public hosts are dialled.
	Proxy string
	// Listed, if set, adds entries to Allow for one sandbox.
	Listed func(from sandbox.Lease) []string
	// Consented, if set, lists the hosts that need no asking, written as in Allow.
	// They are not listed: they pass only in mode Ask, and only at public addresses.
	Consented func(from sandbox.Lease) []string
	// Consent waits for the owner's decision on a host, which is in lower-case ASCII.
	// An error is a refusal and gives its reason. With no Consent, Ask is Off.
	Consent func(ctx context.Context, from sandbox.Lease, host string) error
	// Permits, if set, can refuse what the other options allow. It is asked about a host before that is
	// resolved, with no address unless the host is one, and then about each address.
	Permits func(host string, ip netip.Addr) bool
	// Record, if set, gets each decision before the connection is used. If it fails, the connection is closed.
	Record func(Decision) error
}

// Decision is the outcome of one request.
type Decision struct {
	From sandbox.Lease
	// Address is "host:port", normalised; or, if it is no address, quoted and cut short.
	Address string
	// Ground is why the host passed: "listed", "public", "rule", "consent" or "unasked".
	Ground string
	// IP is where the connection went, if one was made.
	IP netip.Addr
	// Err is a [*Refusal], or else says why an allowed host was not reached.
	Err error
}

// Refusal is the error for what the rules or the owner forbid. It is written for the model to read.
type Refusal struct{ Address, Reason string }

func (r *Refusal) Error() string {
	return fmt.Sprintf("Corf refused the connection to %s: %s", r.Address, r.Reason)
}

// Gate applies one set of rules. Its methods may be called concurrently, and
// take "host:port" from sources that cannot be trusted.
type Gate struct {
	options Options
	allow   []rule
	proxy   *url.URL

	resolve      func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial         func(ctx context.Context, network, address string) (net.Conn, error)
	ownAddresses func() ([]net.Addr, error)
}

// New returns a gate, or says which of the options is wrong.
func New(options Options) (*Gate, error) {
	options.Mode = cmp.Or(options.Mode, Ask)
	if !slices.Contains([]Mode{Ask, Off, Public}, options.Mode) {
		return nil, fmt.Errorf("egress.mode: %q is none of ask, off and public", options.Mode)
	}
	if options.Mode == Ask && options.Consent == nil {
		options.Mode = Off
	}
	g := &Gate{options: options, resolve: net.DefaultResolver.LookupNetIP, dial: new(net.Dialer).DialContext, ownAddresses: net.InterfaceAddrs}
	for _, entry := range options.Allow {
		parsed, err := parseRule(entry)
		if err != nil {
			return nil, fmt.Errorf("egress.allow: %w", err)
		}
		g.allow = append(g.allow, parsed)
	}
	var err error
	g.proxy, err = parseProxy(options.Proxy)
	if err != nil {
		return nil, err
	}
	return g, nil
}

// forSandbox returns a gate that also has the hosts which are listed for one sandbox.
func (g *Gate) forSandbox(from sandbox.Lease) *Gate {
	if g.options.Listed == nil {
		return g
	}
	own := *g
	own.allow = slices.Clip(g.allow)
	for _, entry := range g.options.Listed(from) {
		if parsed, err := parseRule(entry); err == nil {
			own.allow = append(own.allow, parsed)
		}
	}
	return &own
}

// Connect is a [sandbox.ConnectFunc]. The connection outlives ctx.
func (g *Gate) Connect(ctx context.Context, from sandbox.Lease, address string) (net.Conn, error) {
	return g.connect(ctx, from, address, true)
}

// ConnectUnasked is like Connect, but allows what Connect would ask about. It is for
// connections that follow from consent already given, such as a page's images.
func (g *Gate) ConnectUnasked(ctx context.Context, from sandbox.Lease, address string) (net.Conn, error) {
	return g.connect(ctx, from, address, false)
}

// Authorize gets the consent that Connect would need. It neither resolves nor dials.
func (g *Gate) Authorize(ctx context.Context, from sandbox.Lease, address string) error {
	_, decision := g.forSandbox(from).decide(ctx, from, address, true)
	return g.record(decision)
}

func (g *Gate) connect(ctx context.Context, from sandbox.Lease, address string, ask bool) (conn net.Conn, err error) {
	g = g.forSandbox(from)
	to, decision := g.decide(ctx, from, address, ask)
	if decision.Err == nil {
		conn, decision.IP, decision.Err = g.open(ctx, to)
	}
	err = g.record(decision)
	if err != nil && conn != nil {
		conn.Close()
		return nil, err
	}
	return conn, err
}

func (g *Gate) record(decision Decision) error {
	if g.options.Record == nil {
		return decision.Err
	}
	return cmp.Or(decision.Err, g.options.Record(decision))
}

// decide applies the rules and asks for consent. It does not use the network.
func (g *Gate) decide(ctx context.Context, from sandbox.Lease, address string, ask bool) (endpoint, Decision) {
	to, ok := parseEndpoint(address)
	if !ok {
		shown := fmt.Sprintf("%+.80q", address)
		return to, Decision{From: from, Address: shown, Err: &Refusal{shown, "that is not a host with a port"}}
	}
	decision := Decision{From: from, Address: to.String()}
	if known := to.knownAddresses(); known != nil {
		// Nobody is asked about what would be refused anyway.
		_, decision.Err = g.permitted(to, known)
		if decision.Err != nil {
			return to, decision
		}
	}
	switch {
	case to.knownAddresses() == nil && g.forbids(to, netip.Addr{}):
		decision.Err = to.refuse(ownRules)
	case slices.ContainsFunc(g.allow, to.matches):
		decision.Ground = "listed"
	case g.options.Mode == Public:
		decision.Ground = "public"
	case g.options.Mode == Off:
		decision.Err = to.refuse("the network is off for hosts that are not listed; " + to.howToList())
	case g.isConsented(from, to):
		decision.Ground = "rule"
	case !ask:
		decision.Ground = "unasked"
	default:
		if err := g.options.Consent(ctx, from, to.host); err != nil {
			decision.Err = to.refuse(err.Error() + "; " + to.howToList())
		} else {
			decision.Ground = "consent"
		}
	}
	return to, decision
}

func (g *Gate) isConsented(from sandbox.Lease, to endpoint) bool {
	return g.options.Consented != nil && Lists(g.options.Consented(from), to.String())
}

const (
	openTimeout = 30 * time.Second
	// nextTimeout is the wait for an address while the host has others left to try.
	nextTimeout = 3 * time.Second
)

func (g *Gate) open(ctx context.Context, to endpoint) (conn net.Conn, ip netip.Addr, err error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	ips := to.knownAddresses()
	if ips == nil {
		ips, err = g.resolve(ctx, "ip", to.host)
		if len(ips) == 0 && g.proxy != nil && !g.forbids(to, netip.IPv4Unspecified()) { // behind a corporate proxy, outside names often resolve only there
			conn, err = g.tunnel(ctx, to)
			return conn, ip, err
		}
		if err != nil || len(ips) == 0 {
			// The resolver's error would tell the sandbox the address of the owner's DNS server.
			return nil, ip, fmt.Errorf("cannot reach %s: the gateway finds no address for that name", to)
		}
	}
	ips, err = g.permitted(to, ips)
	if err != nil {
		return nil, ip, err
	}
	if g.proxy != nil && !slices.ContainsFunc(ips, func(ip netip.Addr) bool { return !isPublic(ip) }) {
		conn, err = g.tunnel(ctx, to)
		return conn, ip, err
	}
	var firstErr error
	for i, ip := range ips {
		timeout := nextTimeout
		if i == len(ips)-1 {
			timeout = openTimeout
		}
		attempt, cancel := context.WithTimeout(ctx, timeout)
		conn, err = g.dial(attempt, "tcp", netip.AddrPortFrom(ip, to.port).String())
		cancel()
		if err == nil {
			return conn, ip, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, ip, fmt.Errorf("cannot reach %s: %w", to, firstErr)
}
