// Package node tracks the devices that offer commands, stores which commands the owner has approved, and sends calls to them.
package node

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/pairing"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/runner"
)

const version = 1

// A grantKey identifies one pairing of a device. Grants are stored under it, so
// they end when the device is removed, even if it pairs again.
type grantKey string

func grantKeyOf(d pairing.Device) grantKey {
	return grantKey(fmt.Sprintf("%.16x", sha256.Sum256([]byte(d.ID+d.Salt))))
}

// A grant is what the owner has approved for a node.
type grant struct {
	// Name is the name that the owner saw when approving.
	Name     string   `json:"name"`
	Target   string   `json:"target"`
	Commands []string `json:"commands"`
}

type file struct {
	Grants map[grantKey]grant `json:"grants"`
}

// Hub holds the nodes' connections and grants. It is safe for concurrent use.
type Hub struct {
	runner  *runner.Runner
	devices *pairing.Registry
	file    *store.Document[file]

	mu      sync.Mutex
	pending map[grantKey]api.NodeRequest
	links   []*link       // oldest first
	joined  chan struct{} // closed and replaced when a link is added
	calls   map[string]*pendingCall
	keys    map[[sha256.Size]byte]time.Time // when each idempotency key was used
}

// Open reads what the owner has approved.
func Open(dir state.Dir, r *runner.Runner, devices *pairing.Registry) (*Hub, error) {
	document, err := store.OpenDocument[file](dir.Path("nodes.json"), version)
	return &Hub{
		runner: r, devices: devices, file: document, joined: make(chan struct{}),
		pending: map[grantKey]api.NodeRequest{}, calls: map[string]*pendingCall{}, keys: map[[sha256.Size]byte]time.Time{},
	}, err
}

// List returns the nodes that are approved or connected.
func (h *Hub) List() []api.Node {
	h.mu.Lock()
	defer h.mu.Unlock()
	nodes := []api.Node{}
	for _, d := range h.paired() {
		if node := h.describe(d); node.Paired || node.Connected {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (h *Hub) paired() []pairing.Device {
	paired, _ := h.devices.List()
	return paired
}

func (h *Hub) describe(d pairing.Device) api.Node {
	granted, paired := h.file.Get().Grants[grantKeyOf(d)]
	node := api.Node{
		NodeID: d.ID, DisplayName: d.Name, Platform: d.Platform, Paired: paired, Target: granted.Target,
		Caps: []string{}, Commands: append([]string{}, granted.Commands...),
	}
	if l := h.newestLink(d); l != nil {
		node.Connected, node.DisplayName, node.Version, node.Caps = true, l.name, l.version, l.caps
		node.Commands = slices.DeleteFunc(node.Commands, func(command string) bool { return !slices.Contains(l.commands, command) })
	}
	node.DisplayName = cmp.Or(granted.Name, node.DisplayName)
	return node
}

// Find looks a node up by its name, its target, or a prefix of its id. If there is only one node, name may be empty.
func (h *Hub) Find(name string) (api.Node, error) {
	name = strings.TrimSpace(name)
	nodes := h.List()
	// Ids and targets come first, because a node could choose another node's id as its name.
	if i := slices.IndexFunc(nodes, func(n api.Node) bool { return n.NodeID == name || n.Paired && n.Target == name }); i >= 0 {
		return nodes[i], nil
	}
	var known []string
	var found []api.Node
	for _, node := range nodes {
		known = append(known, fmt.Sprintf("%q (%.12s)", node.DisplayName, node.NodeID))
		if strings.EqualFold(node.DisplayName, name) || strings.HasPrefix(node.NodeID, name) {
			found = append(found, node)
		}
	}
	if len(nodes) == 0 {
		return api.Node{}, invalid("there is no node: run `corf node` on a machine to make it one")
	} else if len(found) != 1 {
		return api.Node{}, invalid("%q is not the name or id of one node: choose from %s", text.Shorten(name, 80), strings.Join(known, ", "))
	}
	return found[0], nil
}

// HasTarget reports whether target names an approved node.
func (h *Hub) HasTarget(target string) bool {
	return slices.ContainsFunc(h.List(), func(node api.Node) bool { return node.Paired && node.Target == target })
}

// Pending returns the requests that wait for the owner.
func (h *Hub) Pending() []api.NodeRequest {
	h.mu.Lock()
	defer h.mu.Unlock()
	requests := []api.NodeRequest{}
	for _, d := range h.paired() {
		if request, waits := h.pending[grantKeyOf(d)]; waits {
			requests = append(requests, request)
		}
	}
	return requests
}

// Answer approves a request if authorize accepts its commands. If authorize is nil, the request is rejected.
func (h *Hub) Answer(requestID string, authorize func(commands []string) error) (api.Node, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, d := range h.paired() {
		request, waits := h.pending[grantKeyOf(d)]
		if !waits || request.RequestID != requestID {
			continue
		}
		if authorize != nil {
			if err := authorize(request.Commands); err != nil {
				return api.Node{}, err
			} else if err := h.approve(grantKeyOf(d), request); err != nil {
				return api.Node{}, err
			}
		}
		delete(h.pending, grantKeyOf(d))
		return h.describe(d), nil
	}
	return api.Node{}, invalid("there is no such request: see `corf nodes`")
}

// approve stores a grant, and drops the grants of devices that are no longer paired.
func (h *Hub) approve(key grantKey, request api.NodeRequest) error {
	stored, grants := h.file.Get().Grants, map[grantKey]grant{}
	for _, d := range h.paired() {
		if granted, ok := stored[grantKeyOf(d)]; ok {
			grants[grantKeyOf(d)] = granted
		}
	}
	grants[key] = grant{
		Name:     request.DisplayName,
		Target:   cmp.Or(stored[key].Target, fmt.Sprintf("node:%s-%.8s", slug(request.DisplayName), key)),
		Commands: names(slices.Concat(stored[key].Commands, request.Commands)),
	}
	return h.file.Set(file{grants})
}

// slug makes a name easy to type.
func slug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	return cmp.Or(text.Head(strings.Join(words, "-"), 24), "device")
}

func invalid(format string, args ...any) error {
	return &api.Error{Code: api.InvalidRequest, Message: fmt.Sprintf(format, args...)}
}
