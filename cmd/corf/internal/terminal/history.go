package terminal

import (
	"strings"

	"github.com/corf-dev/corf/internal/store"
)

const maxHistory = 500

// history is a convenience, so a file that cannot be read or written stops nothing.
type history struct {
	path    string
	Version int      `json:"version"`
	Entries []string `json:"entries"` // oldest first
}

func loadHistory(path string) *history {
	h := &history{path: path, Version: 1}
	if store.Load(path, 1, h) != nil {
		h.path = ""
	}
	return h
}

func (h *history) Len() int        { return len(h.Entries) }
func (h *history) At(i int) string { return h.Entries[len(h.Entries)-1-i] }

func (h *history) Add(entry string) {
	if strings.TrimSpace(entry) == "" || h.Len() > 0 && h.At(0) == entry {
		return
	}
	h.Entries = append(h.Entries[max(h.Len()-maxHistory+1, 0):], entry)
	if h.path != "" {
		_ = store.Save(h.path, h)
	}
}
