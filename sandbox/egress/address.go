package egress

import (
	"net"
	"net/netip"
	"slices"
)

// special lists the ranges of IANA's special-purpose registries that netip has no method for.
var special = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),        // this network
	netip.MustParsePrefix("100.64.0.0/10"),    // carriers, tailnets and Alibaba's metadata
	netip.MustParsePrefix("168.63.129.16/32"), // not IANA's: Azure's host agent
	netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
	netip.MustParsePrefix("192.0.2.0/24"),     // documentation
	netip.MustParsePrefix("192.88.99.0/24"),   // 6to4 relays
	netip.MustParsePrefix("198.18.0.0/15"),    // benchmarking
	netip.MustParsePrefix("198.51.100.0/24"),  // documentation
	netip.MustParsePrefix("203.0.113.0/24"),   // documentation
	netip.MustParsePrefix("240.0.0.0/4"),      // reserved
	netip.MustParsePrefix("2001::/23"),        // protocol assignments, with Teredo
	netip.MustParsePrefix("2001:db8::/32"),    // documentation
	netip.MustParsePrefix("2002::/16"),        // 6to4
	netip.MustParsePrefix("3fff::/20"),        // documentation
}

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
)

func isPublic(ip netip.Addr) bool {
	if nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && (ip.Is4() || globalIPv6.Contains(ip)) &&
		!slices.ContainsFunc(special, func(p netip.Prefix) bool { return p.Contains(ip) })
}

// permitted returns those of a host's addresses that may be dialled, or a refusal if none may.
func (g *Gate) permitted(to endpoint, ips []netip.Addr) (permitted []netip.Addr, refusal error) {
	ips = slices.DeleteFunc(slices.Clone(ips), func(ip netip.Addr) bool { return g.forbids(to, ip.Unmap()) })
	if len(ips) == 0 {
		return nil, to.refuse(ownRules)
	}
	for _, ip := range ips {
		ip = ip.Unmap()
		switch {
		case slices.Contains(g.options.OwnPorts, int(to.port)) && g.isThisMachine(ip):
			return nil, to.refuse("that is the gateway's own port, which no setting opens")
		case isPublic(ip) || g.namesExactly(to) || g.namesExactly(endpoint{ip.String(), to.port}):
			permitted = append(permitted, ip)
		}
	}
	if permitted == nil {
		return nil, to.refuse("it is not a public address; " + to.howToList())
	}
	return permitted, nil
}

const ownRules = "the sandbox's own network rules deny it"

func (g *Gate) forbids(to endpoint, ip netip.Addr) bool {
	return g.options.Permits != nil && !g.options.Permits(to.host, ip)
}

// namesExactly reports whether the allow list names the host itself. A wildcard does not count,
// since anyone may own a name below it and point that at a private address.
func (g *Gate) namesExactly(to endpoint) bool {
	return slices.ContainsFunc(g.allow, func(r rule) bool { return !r.wildcard && to.matches(r) })
}

// isThisMachine also reports true if it cannot tell.
func (g *Gate) isThisMachine(ip netip.Addr) bool {
	own, err := g.ownAddresses()
	return err != nil || ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(own, func(address net.Addr) bool {
		network, ok := address.(*net.IPNet)
		return ok && network.IP.Equal(ip.AsSlice())
	})
}
