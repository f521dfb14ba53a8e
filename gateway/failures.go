package gateway

import (
	"maps"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// An address may fail this often at once, and then once in each interval.
const (
	maxFailures     = 10
	failureInterval = 10 * time.Second
	maxAddresses    = 10_000
)

// failures limits guessing, by address.
type failures struct {
	mu       sync.Mutex
	limiters map[string]*rate.Limiter
}

// attempt runs check unless the address has failed too often. Checks go one by one, so that many at once gain nothing.
func (f *failures) attempt(ip string, check func() bool) (passed, locked bool) {
	if address, err := netip.ParseAddr(ip); err == nil && address.Is6() {
		ip = netip.PrefixFrom(address, 64).Masked().String() // one subscriber has them all
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.limiters) >= maxAddresses {
		maps.DeleteFunc(f.limiters, func(_ string, l *rate.Limiter) bool { return l.Tokens() >= maxFailures })
	}
	limiter := f.limiters[ip]
	if limiter == nil && len(f.limiters) >= maxAddresses || limiter != nil && limiter.Tokens() < 1 {
		return false, true
	} else if check() {
		return true, false
	}
	if limiter == nil {
		limiter = rate.NewLimiter(rate.Every(failureInterval), maxFailures)
		f.limiters[ip] = limiter
	}
	limiter.Allow()
	return false, false
}
