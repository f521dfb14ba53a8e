package checkpoint

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"github.com/corf-dev/corf/internal/filetree"
)

// mergeRepository merges a .git directory as a whole. A merge file by file could
// remove objects that a later commit needs, or move a branch without its index.
func (m *merger) mergeRepository(name string, base, ours, theirs filetree.Node) filetree.Node {
	if m.Branch != "" {
		return m.addBranch(name, base, ours, theirs)
	}
	// Even `git status` writes the index anew.
	switch index := m.find(base, "index"); {
	case m.sameIndex(index, m.find(ours, "index")):
		base = m.with(base, "index", m.find(ours, "index"))
	case m.sameIndex(index, m.find(theirs, "index")):
		theirs = m.with(theirs, "index", index)
	}
	leftBefore := len(m.left)
	merged := m.mergePlain(name, base, ours, theirs)
	if merged == theirs {
		return merged
	}
	if len(m.left) > leftBefore {
		m.left = m.left[:leftBefore]
		merged = m.leave(name, Conflict, ours)
	}
	return m.addObjects(m.addObjects(merged, ours), theirs)
}

// addObjects returns a repository with the objects of another added. Those are harmless while nothing refers to them.
func (m *merger) addObjects(repository, other filetree.Node) filetree.Node {
	ours, theirs := m.find(repository, "objects"), m.find(other, "objects")
	if ours.Kind != filetree.Dir || theirs.Kind != filetree.Dir {
		return repository
	}
	// Its info directory can point git to other directories.
	theirs = m.with(theirs, "info", filetree.Node{})
	union := merger{objects: m.objects}
	return m.with(repository, "objects", union.merge(".", filetree.Node{}, ours, theirs))
}

// addBranch returns ours, with theirs's current commit as the branch m.Branch.
func (m *merger) addBranch(name string, base, ours, theirs filetree.Node) filetree.Node {
	ref := "refs/heads/" + m.Branch
	before, commit := m.head(base), m.head(theirs)
	m.nameOtherRefs(name, base, theirs)
	switch current := m.resolve(ours, ref); {
	case commit == "" && m.find(base, "refs") == m.find(theirs, "refs") && m.find(base, "reftable") == m.find(theirs, "reftable"):
		return ours
	case commit == "" || ours.Kind != filetree.Dir:
		return m.leave(name, "its commits cannot be read without git", ours)
	case commit == before || commit == current:
		return ours
	case current != "" && current != before:
		return m.leave(name, "the branch "+m.Branch+" has other commits: rename or delete it", ours)
	}
	return m.with(m.addObjects(ours, theirs), ref, m.putFile(0o644, commit+"\n"))
}

// nameOtherRefs notes the stash and the branches that theirs has made or moved, and that addBranch does not bring.
func (m *merger) nameOtherRefs(name string, base, theirs filetree.Node) {
	for _, refs := range []string{"refs/heads", "refs/stash"} {
		for _, change := range m.diff(nil, refs, m.find(base, refs), m.find(theirs, refs)) {
			if change.To.Kind != filetree.File {
				continue
			}
			known := []string{m.resolve(base, change.Path), m.head(base), m.head(theirs)}
			if !slices.Contains(known, m.resolve(theirs, change.Path)) {
				m.left = append(m.left, Left{path.Join(name, change.Path), OtherRef})
			}
		}
	}
}

// head returns the commit that is checked out in a repository, or "".
func (o *objects) head(repository filetree.Node) string {
	head, _ := o.text(o.find(repository, "HEAD"))
	if ref, isSymbolic := strings.CutPrefix(strings.TrimSpace(head), "ref: "); isSymbolic {
		return o.resolve(repository, ref)
	}
	return commitID(head)
}

// resolve returns the commit that a ref names, or "".
func (o *objects) resolve(repository filetree.Node, ref string) string {
	if loose, _ := o.text(o.find(repository, ref)); loose != "" {
		return commitID(loose)
	}
	packed, _ := o.text(o.find(repository, "packed-refs"))
	for line := range strings.Lines(packed) {
		if commit, found := strings.CutSuffix(strings.TrimSpace(line), " "+ref); found {
			return commitID(commit)
		}
	}
	return ""
}

func commitID(text string) string {
	id, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil {
		return ""
	}
	return hex.EncodeToString(id)
}

// Same reports whether two states differ at most in what git caches in an index, which even `git status` writes.
func (s *Store) Same(ctx context.Context, a, b filetree.Node) (bool, error) {
	o := s.objects(ctx)
	differs := slices.ContainsFunc(o.diff(nil, ".", a, b), func(change filetree.Change) bool {
		isIndex := strings.Contains("/"+change.Path, "/.git/") && path.Base(change.Path) == "index"
		return !isIndex || !o.sameIndex(change.From, change.To)
	})
	return !differs, o.err
}

// sameIndex reports whether two index files differ at most in what git caches about the working tree.
func (o *objects) sameIndex(a, b filetree.Node) bool {
	const maxIndex = 256 << 20
	if a == b || a.Kind != filetree.File || b.Kind != filetree.File || max(a.Size, b.Size) > maxIndex {
		return false
	}
	x, okX := staged(o.content(a))
	y, okY := staged(o.content(b))
	return okX && okY && bytes.Equal(x, y)
}

// staged returns the mode, object, flags and path of each entry of an index.
// It knows versions 2 and 3 with SHA-1, as gitformat-index(5) describes them.
func staged(index []byte) (entries []byte, ok bool) {
	const headerSize, modeAt, objectAt, flagsAt, extended = 12, 24, 40, 60, 0x40
	if len(index) < headerSize || string(index[:7]) != "DIRC\x00\x00\x00" || index[7] != 2 && index[7] != 3 {
		return nil, false
	}
	rest := index[headerSize:]
	for range binary.BigEndian.Uint32(index[8:]) {
		pathAt := flagsAt + 2
		if len(rest) > flagsAt && rest[flagsAt]&extended != 0 {
			pathAt += 2
		}
		end := pathAt + bytes.IndexByte(rest[min(pathAt, len(rest)):], 0)
		padded := (end + 8) &^ 7
		if end <= pathAt || padded > len(rest) {
			return nil, false
		}
		entries = append(append(entries, rest[modeAt:modeAt+4]...), rest[objectAt:end+1]...)
		rest = rest[padded:]
	}
	return entries, true
}
