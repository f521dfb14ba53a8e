package channel

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/internal/text"
)

const (
	version      = 1
	codeLifetime = time.Hour
	maxWaiting   = 3 // pending pairing requests on one channel
)

// visitors stores the people whom the owner has approved on a channel, and those who wait for approval.
type visitors struct {
	file *store.Document[visitorsFile]
}

type visitorsFile struct {
	Visitors []api.Visitor `json:"guests"`
}

func openVisitors(dir state.Dir) (*visitors, error) {
	file, err := store.OpenDocument[visitorsFile](dir.Path("guests.json"), version)
	return &visitors{file}, err
}

// current returns a copy of the list without the entries whose codes have expired.
func (f visitorsFile) current() []api.Visitor {
	return slices.DeleteFunc(append([]api.Visitor{}, f.Visitors...), func(visitor api.Visitor) bool {
		return visitor.Code != "" && time.Since(time.UnixMilli(visitor.TS)) > codeLifetime
	})
}

func (v *visitors) isPaired(channel, sender string) bool {
	return slices.ContainsFunc(v.file.Get().Visitors, func(visitor api.Visitor) bool {
		return visitor.Channel == channel && visitor.ID == sender && visitor.Code == ""
	})
}

// pairingCode returns the pairing code of an unknown sender, and creates one if need be. It returns "" if the channel
// has too many pending requests from people who are not in allowFrom.
func (v *visitors) pairingCode(channel, sender, name string, allowFrom []string) (code string, err error) {
	err = v.file.Update(func(f *visitorsFile) error {
		all, waiting := f.current(), 0
		for _, visitor := range all {
			if visitor.Channel == channel && visitor.ID == sender {
				code = visitor.Code
				return nil
			} else if visitor.Channel == channel && visitor.Code != "" && !isListed(channel, allowFrom, visitor.ID) {
				waiting++
			}
		}
		if waiting >= maxWaiting {
			return nil
		}
		// Base 32 has neither 0 nor 1, and people would take O and I for them.
		code = strings.NewReplacer("O", "8", "I", "9").Replace(rand.Text()[:8])
		all = append(all, api.Visitor{Channel: channel, ID: sender, Name: text.Shorten(name, 64), Code: code, TS: time.Now().UnixMilli()})
		f.Visitors = all
		return nil
	})
	return code, err
}

// Visitors lists the paired visitors, and the pending requests of those whom allowFrom has not let in since.
func (h *Hub) Visitors() []api.Visitor {
	return slices.DeleteFunc(h.visitors.file.Get().current(), func(visitor api.Visitor) bool {
		return visitor.Code != "" && isListed(visitor.Channel, h.settings(visitor.Channel).AllowFrom, visitor.ID)
	})
}

// Answer approves or removes a visitor of a channel. name is a pairing code or, for a removal, also an id.
func (h *Hub) Answer(channel, name string, approve bool) (visitor api.Visitor, err error) {
	err = h.visitors.file.Update(func(f *visitorsFile) error {
		f.Visitors = f.current()
		i := slices.IndexFunc(f.Visitors, func(visitor api.Visitor) bool {
			return visitor.Channel == channel && name != "" && (strings.EqualFold(visitor.Code, name) || visitor.ID == name && !approve)
		})
		if i < 0 {
			return errors.New("nobody on that channel has that code, or it has lapsed: see `corf pairing`")
		}
		visitor = f.Visitors[i]
		if approve {
			f.Visitors[i].Code = ""
		} else {
			f.Visitors = slices.Delete(f.Visitors, i, i+1)
		}
		return nil
	})
	if err != nil || !approve {
		return visitor, err
	}
	return visitor, h.outbox.add(outboxMessage{ID: "paired:" + visitor.Code, Route: route{channel, Chat{ID: visitor.ID, Direct: true}}, Text: "You are let in. Send your message again."})
}

func visitorPrincipal(channel, sender string) principal.Principal {
	return principal.Visitor(channel + ":" + sender)
}

// Revoke ends the work of a visitor who was removed, and drops the replies that have yet to reach them.
func (h *Hub) Revoke(ctx context.Context, removed api.Visitor) error {
	err := h.agents.Revoke(ctx, visitorPrincipal(removed.Channel, removed.ID))
	return errors.Join(err, h.outbox.drop(func(to route) bool { return to.Channel == removed.Channel && to.Direct && to.ID == removed.ID }))
}

// ImportVisitor returns a function that stores an approved visitor, or nil if they are one already. No hub may be open
// when that function is called.
func ImportVisitor(dir state.Dir, channel, id string) (save func() error, err error) {
	v, err := openVisitors(dir)
	if err != nil || v.isPaired(channel, id) {
		return nil, err
	}
	return func() error {
		v, err := openVisitors(dir) // others may have been stored since
		if err != nil {
			return err
		}
		return v.file.Update(func(f *visitorsFile) error {
			f.Visitors = slices.DeleteFunc(f.current(), func(other api.Visitor) bool { return other.Channel == channel && other.ID == id })
			f.Visitors = append(f.Visitors, api.Visitor{Channel: channel, ID: id, TS: time.Now().UnixMilli()})
			return nil
		})
	}, nil
}
