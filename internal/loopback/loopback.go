// Package loopback tells the hosts that never leave this machine.
package loopback

import (
	"net"
	"strings"
)

// Is reports whether host is localhost or a loopback address. A name below localhost is not: a resolver may send that anywhere.
func Is(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
