// Package pairing stores the devices that the owner has paired, and checks their signatures and tokens.
package pairing

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/corf-dev/corf/internal/store"
)

const (
	version    = 1
	maxPending = 32
)

// Device is a paired client with its rights, or a waiting client with the rights that it asks for.
type Device struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Platform string `json:"platform,omitempty"`
	IP       string `json:"ip,omitempty"`
	// Renamed is set once the owner has chosen Name. What the device calls itself then no longer counts.
	Renamed bool `json:"renamed,omitempty"`
	// Keyless is set for a web page, which has no key pair and authenticates with its token alone.
	Keyless bool      `json:"keyless,omitempty"`
	Roles   []string  `json:"roles"`
	Scopes  []string  `json:"scopes"`
	Since   time.Time `json:"since"`
	// Request is the id of a waiting device's request. Salt is set at pairing, so that tokens from an earlier pairing are invalid.
	Request string `json:"request,omitempty"`
	Salt    string `json:"salt,omitempty"`
}

type file struct {
	Paired  []Device `json:"paired"`
	Pending []Device `json:"pending"`
}

// Registry is safe for concurrent use.
type Registry struct {
	secret string
	file   *store.Document[file]
}

// Open reads the registry at path. Device tokens are derived from secret, so changing the secret revokes them all.
func Open(path, secret string) (*Registry, error) {
	document, err := store.OpenDocument[file](path, version)
	return &Registry{secret: secret, file: document}, err
}

// List returns the devices that are paired, and those that wait.
func (r *Registry) List() (paired, pending []Device) {
	f := r.file.Get()
	return f.Paired, f.Pending
}

// Find looks a paired device up.
func (r *Registry) Find(id string) (Device, bool) {
	paired, _ := r.List()
	return first(paired, func(d Device) bool { return d.ID == id })
}

// Token returns a paired device's own token, which it can use instead of the gateway's.
func (r *Registry) Token(d Device) string {
	mac := hmac.New(sha256.New, []byte(r.secret))
	fmt.Fprint(mac, "device ", d.ID, " ", d.Salt)
	return fmt.Sprintf("%s.%x", d.ID, mac.Sum(nil))
}

// ByToken returns the paired device that has the given token.
func (r *Registry) ByToken(token string) (Device, bool) {
	id, _, _ := strings.Cut(token, ".")
	d, found := r.Find(id)
	return d, found && hmac.Equal([]byte(token), []byte(r.Token(d)))
}

// Pair gives a device the rights that it asks for, on top of any that it has.
func (r *Registry) Pair(d Device) (paired Device, err error) {
	err = r.file.Update(func(f *file) error {
		paired = f.pair(d)
		return nil
	})
	return paired, err
}

func (f *file) pair(d Device) Device {
	same := func(other Device) bool { return other.ID == d.ID }
	before, _ := first(f.Paired, same)
	if before.Renamed {
		d.Name, d.Renamed = before.Name, true
	}
	d.Roles, d.Scopes = union(before.Roles, d.Roles), union(before.Scopes, d.Scopes)
	d.Request, d.Salt, d.Since = "", cmp.Or(before.Salt, rand.Text()), time.Now()
	f.Paired, f.Pending = append(slices.DeleteFunc(f.Paired, same), d), slices.DeleteFunc(f.Pending, same)
	return d
}

// Ask puts a device on the waiting list. Asking for different rights creates a new
// request, so that the owner approves exactly what they saw.
func (r *Registry) Ask(d Device) (waiting Device, isNew bool, err error) {
	_, pending := r.List()
	if same, ok := first(pending, func(other Device) bool {
		return other.ID == d.ID && slices.Equal(other.Roles, d.Roles) && slices.Equal(other.Scopes, d.Scopes)
	}); ok {
		return same, false, nil
	}
	d.Request, d.Since = strings.ToLower(rand.Text()[:8]), time.Now()
	return d, true, r.file.Update(func(f *file) error {
		f.Pending = append(f.Pending[max(len(f.Pending)-maxPending+1, 0):], d)
		return nil
	})
}

// Answer approves a request if authorize returns nil. If authorize is itself nil, the request is rejected.
func (r *Registry) Answer(request string, authorize func(Device) error) (d Device, err error) {
	err = r.file.Update(func(f *file) error {
		named := func(other Device) bool { return other.Request == request }
		var found bool
		d, found = first(f.Pending, named)
		if !found {
			return errors.New("there is no such request: see `corf pairing`")
		}
		f.Pending = slices.DeleteFunc(f.Pending, named)
		if authorize == nil {
			return nil
		} else if err := authorize(d); err != nil {
			return err
		}
		d = f.pair(d)
		return nil
	})
	return d, err
}

// Rename gives a paired device another name.
func (r *Registry) Rename(id, name string) (d Device, err error) {
	err = r.file.Update(func(f *file) error {
		i := slices.IndexFunc(f.Paired, func(other Device) bool { return other.ID == id })
		if i < 0 {
			return errors.New("that is not the id of a device: see `corf pairing`")
		}
		f.Paired[i].Name, f.Paired[i].Renamed = name, true
		d = f.Paired[i]
		return nil
	})
	return d, err
}

// Remove unpairs the one device whose id starts with prefix.
func (r *Registry) Remove(prefix string) (d Device, err error) {
	err = r.file.Update(func(f *file) error {
		named, before := func(other Device) bool { return strings.HasPrefix(other.ID, prefix) }, len(f.Paired)
		d, _ = first(f.Paired, named)
		f.Paired = slices.DeleteFunc(f.Paired, named)
		if before-len(f.Paired) != 1 || prefix == "" {
			return errors.New("that is not the id of one device: see `corf pairing`")
		}
		return nil
	})
	return d, err
}

func first(devices []Device, match func(Device) bool) (Device, bool) {
	if i := slices.IndexFunc(devices, match); i >= 0 {
		return devices[i], true
	}
	return Device{}, false
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
