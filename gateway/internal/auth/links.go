package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"sync"
	"time"
)

const linkLifetime = 10 * time.Minute

// links holds the codes of sign-in links, each of which signs one browser in.
type links struct {
	mu     sync.Mutex
	byHash map[[sha256.Size]byte]link
}

type link struct {
	expires time.Time
	maker   string // the device that made it, if one did
}

// NewLink returns the code of a new sign-in link, and when it expires. It is void once its maker is removed.
func (a *Authenticator) NewLink(maker Client) (code string, expires time.Time) {
	code, expires = rand.Text(), time.Now().Add(linkLifetime)
	l := &a.links
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byHash == nil {
		l.byHash = map[[sha256.Size]byte]link{}
	}
	maps.DeleteFunc(l.byHash, func(_ [sha256.Size]byte, old link) bool { return time.Now().After(old.expires) })
	l.byHash[sha256.Sum256([]byte(code))] = link{expires, maker.DeviceID}
	return code, expires
}

// redeem reports whether a link's code is valid. It is valid only once.
func (a *Authenticator) redeem(code string) bool {
	key, l := sha256.Sum256([]byte(code)), &a.links
	l.mu.Lock()
	defer l.mu.Unlock()
	found := l.byHash[key]
	delete(l.byHash, key)
	return time.Now().Before(found.expires) && !a.isRemoved(found.maker)
}
