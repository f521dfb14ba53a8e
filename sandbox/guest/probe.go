package guest

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/corf-dev/corf/sandbox/internal/wire"
)

const (
	// policyPatience is how long a cluster may take to put a new pod under its policy.
	policyPatience = 15 * time.Second
	// One failure could be a lost packet.
	probeRounds   = 3
	probeTimeout  = 400 * time.Millisecond
	probeInterval = 50 * time.Millisecond
)

// Probe waits until its pod cannot connect to the gateway's address in args. A gateway
// behind NAT is out of any pod's reach, so the same goes for the cluster's API, which is not.
func Probe(args []string) error {
	if err := hideFromCommands(); err != nil {
		return err
	}
	addresses := append(args, net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")))
	deadline := time.Now().Add(policyPatience)
	for blocked := 0; blocked < probeRounds; time.Sleep(probeInterval) {
		switch reached, err := reachesAny(addresses); {
		case err != nil:
			return err
		case !reached:
			blocked++
		case time.Now().After(deadline):
			os.Exit(wire.ExitReachable)
		default:
			blocked = 0
		}
	}
	return nil
}

func reachesAny(addresses []string) (bool, error) {
	for _, address := range addresses {
		// No name can be looked up here, and that would prove nothing.
		if _, err := netip.ParseAddrPort(address); err != nil {
			return false, err
		}
		conn, err := net.DialTimeout("tcp", address, probeTimeout)
		if err == nil {
			return true, conn.Close()
		} else if !isFiltered(err) {
			return false, err
		}
	}
	return false, nil
}

// isFiltered knows the ways in which network plugins drop or reject a connection.
func isFiltered(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return os.IsTimeout(err) || slices.Contains([]syscall.Errno{syscall.ECONNREFUSED, syscall.EHOSTUNREACH, syscall.ENETUNREACH, syscall.EPERM, syscall.EACCES}, errno)
}
