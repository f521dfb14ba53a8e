package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/corf-dev/corf/internal/filetree"
)

// Reasons why a merge leaves a path.
const (
	Conflict = "it was changed on both sides"
	Unsaved  = "checkpoints leave out caches, and very large, special or unreadable files"
	OtherRef = "only the current branch is merged"
)

// maxText is the size past which a file is not compared line by line.
const maxText = 2 << 20

// Merge asks for the changes from Base to Theirs to be made to Ours.
// To take a step back, Base is the state after it, and Theirs the state before.
type Merge struct {
	Base, Ours, Theirs filetree.Node
	// Lines merges a text file that both sides have changed, if they changed different lines.
	Lines bool
	// Branch, if set, keeps Ours's git repositories as they are, and adds Theirs's commits to each as that branch.
	Branch string
	// Prefer, if it is [Ours] or [Theirs], settles each conflict of files that way.
	Prefer string
}

// The sides that a merge can prefer.
const (
	Ours   = "ours"
	Theirs = "theirs"
)

// Merge returns the merged state, and the paths that it could not merge, which keep Ours. Call Hold first.
func (s *Store) Merge(ctx context.Context, request Merge) (filetree.Node, []Left, error) {
	m := merger{objects: s.objects(ctx), Merge: request}
	merged := m.merge(".", request.Base, request.Ours, request.Theirs)
	return merged, m.left, m.flush()
}

// Rebase returns the base for the next merge of the same two sides: theirs, but the old base at the paths that were left.
func (s *Store) Rebase(ctx context.Context, base, theirs filetree.Node, left []Left) (filetree.Node, error) {
	o := s.objects(ctx)
	for _, one := range left {
		if one.CanBeSettled() {
			theirs = o.with(theirs, one.Path, o.find(base, one.Path))
		}
	}
	return theirs, o.flush()
}

type merger struct {
	*objects
	Merge
	left []Left
}

func (m *merger) leave(name, reason string, ours filetree.Node) filetree.Node {
	m.left = append(m.left, Left{name, reason})
	return ours
}

func (m *merger) merge(name string, base, ours, theirs filetree.Node) filetree.Node {
	switch {
	case base == theirs || ours == theirs:
		return ours
	case ours.Kind == filetree.Skipped || theirs.Kind == filetree.Skipped:
		return m.leave(name, Unsaved, ours)
	case strings.EqualFold(path.Base(name), ".git") && ours.Kind != filetree.Absent: // some file systems ignore case
		return m.mergeRepository(name, base, ours, theirs)
	}
	return m.mergePlain(name, base, ours, theirs)
}

func (m *merger) mergePlain(name string, base, ours, theirs filetree.Node) filetree.Node {
	// Where the user has removed what could not be saved, nothing stands in the way any more.
	isUnchanged := ours == base || ours.Kind == filetree.Absent && base.Kind == filetree.Skipped
	switch {
	case theirs.Kind == filetree.Dir && (ours.Kind == filetree.Dir || isUnchanged):
		mode := theirs.Mode
		if ours.Kind == filetree.Dir && (base.Kind != filetree.Dir || ours.Mode != base.Mode) {
			mode = ours.Mode
		}
		return m.putDir(mode, m.mergeInside(name, base, ours, theirs))
	case ours.Kind == filetree.Dir && base.Kind == filetree.Dir:
		leftBefore := len(m.left)
		rest := m.mergeInside(name, base, ours, theirs)
		if len(rest) == 0 {
			return theirs
		}
		if m.Prefer == "" && (len(m.left) == leftBefore || theirs.Kind != filetree.Absent) {
			m.left = append(m.left, Left{name, Conflict})
		}
		return m.putDir(ours.Mode, rest)
	case isUnchanged:
		return theirs
	case m.Lines:
		if merged, ok := m.mergeLines(base, ours, theirs); ok {
			return merged
		}
	}
	switch m.Prefer {
	case Ours:
		return ours
	case Theirs:
		return m.mergePlain(name, ours, ours, theirs)
	}
	return m.leave(name, Conflict, ours)
}

// mergeInside merges the entries of three nodes, of which any may be no directory.
func (m *merger) mergeInside(dir string, base, ours, theirs filetree.Node) listing {
	b, o, t := m.list(base), m.list(ours), m.list(theirs)
	merged := listing{}
	for _, name := range namesIn(o, t, b) {
		if node := m.merge(path.Join(dir, name), b[name], o[name], t[name]); node.Kind != filetree.Absent {
			merged[name] = node
		}
	}
	return merged
}

func (m *merger) mergeLines(base, ours, theirs filetree.Node) (merged filetree.Node, ok bool) {
	var texts [3]string
	for i, node := range []filetree.Node{base, ours, theirs} {
		if texts[i], ok = m.text(node); !ok || node.Kind != filetree.File {
			return merged, false
		}
	}
	x, y := udiff.Lines(texts[0], texts[1]), udiff.Lines(texts[0], texts[2])
	// The library accepts two insertions at one place, which shows as a result that depends on their order.
	edits, ok := udiff.Merge(x, y)
	swapped, _ := udiff.Merge(y, x)
	text, err := udiff.Apply(texts[0], edits)
	other, otherErr := udiff.Apply(texts[0], swapped)
	if !ok || cmp.Or(err, otherErr) != nil || text != other {
		return merged, false
	}
	if ours.Mode == base.Mode {
		return m.putFile(theirs.Mode, text), true
	}
	return m.putFile(ours.Mode, text), true
}

// text returns the content of a file or the target of a link, unless that is binary or too large to compare.
func (o *objects) text(node filetree.Node) (text string, ok bool) {
	if node.Kind == filetree.File && node.Size > maxText {
		return "", false
	}
	content := o.content(node)
	return string(content) + node.Target, bytes.IndexByte(content, 0) < 0
}
