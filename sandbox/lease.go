package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/corf-dev/corf/internal/store"
)

// Lease ties a sandbox to the one session that it will ever serve.
type Lease struct {
	Name   string `json:"name"`
	Target string `json:"target"`
	// Session is empty while the sandbox waits in a pool.
	Session   string    `json:"session"`
	Workspace string    `json:"workspace"`
	Since     time.Time `json:"since"`
	LastUsed  time.Time `json:"lastUsed"`
}

type state int

const (
	creating state = iota
	ready
)

const leasesVersion = 1

type leasesFile struct {
	Version int     `json:"version"`
	Leases  []Lease `json:"leases"`
}

// List returns the leases of all ready sandboxes, oldest first.
func (m *Manager) List() []Lease {
	leases := []Lease{}
	for _, s := range m.matching(func(s *Sandbox) bool { return s.state == ready }) {
		leases = append(leases, s.Lease())
	}
	slices.SortFunc(leases, func(a, b Lease) int { return a.Since.Compare(b.Since) })
	return leases
}

func (m *Manager) leasesPath() string { return filepath.Join(m.options.Dir, "leases.json") }

func (m *Manager) loadLeases() error {
	var file leasesFile
	if err := store.Load(m.leasesPath(), leasesVersion, &file); err != nil {
		return err
	}
	for _, lease := range file.Leases {
		target, configured := m.targets()[lease.Target]
		if configured && strings.HasPrefix(lease.Name, m.namePrefix()) {
			m.sandboxes[lease.Name] = &Sandbox{manager: m, backend: target.Backend, lease: lease, state: ready}
		}
	}
	return nil
}

// saveLeases leaves spares out. After a restart they are orphans, so none
// lives on with the image or limits of an older config.
func (m *Manager) saveLeases() error {
	m.saveMu.Lock()
	defer m.saveMu.Unlock()
	leases := slices.DeleteFunc(m.List(), func(lease Lease) bool { return lease.Session == "" })
	return store.Save(m.leasesPath(), leasesFile{Version: leasesVersion, Leases: leases})
}

func (m *Manager) namePrefix() string { return "corf-" + m.installation + "-" }

// Peek returns a sandbox whose lease matches, or nil. That is no use of it: it is not to be released, and may go at any time.
func (m *Manager) Peek(match func(Lease) bool) *Sandbox {
	for _, s := range m.matching(func(s *Sandbox) bool { return s.state == ready && match(s.lease) }) {
		return s
	}
	return nil
}
