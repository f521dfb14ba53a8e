package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/corf-dev/corf/internal/text"
)

// moveTimeout bounds the copy of one directory from a sandbox to its successor.
const moveTimeout = 10 * time.Minute

// AddPackages gives a session a new sandbox whose image has more packages. The files in home and /tmp move along,
// and the old sandbox's processes end. If the new one cannot be made, the old one stays.
func (m *Manager) AddPackages(ctx context.Context, claim Claim, packages []string) error {
	unlock, err := m.claims.Lock(ctx, holder{claim.Session, claim.Target})
	if err != nil {
		return err
	}
	defer unlock()
	old, err := m.takeOwn(ctx, claim)
	if err != nil {
		return err
	}
	defer old.Release()

	// Until it has the files, the successor is leased under another name, so that nobody else takes it.
	session := claim.Session
	claim.Session, claim.packages = session+" (successor)", packages
	successor, err := m.create(ctx, claim)
	if err != nil {
		return err
	}
	defer successor.Release()
	if err := old.copyTo(ctx, successor); err != nil {
		m.abandon(ctx, successor)
		return err
	}
	m.mu.Lock()
	m.endLease(old)
	m.sandboxes.remove(successor)
	successor.lease.Session = session
	m.sandboxes.add(successor)
	m.mu.Unlock()
	defer m.discard(old)
	return m.saveLeases()
}

func (s *Sandbox) copyTo(ctx context.Context, successor *Sandbox) error {
	dirs := []string{"/tmp"}
	if !isSameDir(ctx, s, successor, s.Places().Home) { // a project's home outlasts its sandboxes
		dirs = append(dirs, s.Places().Home)
	}
	for _, dir := range dirs {
		if err := copyDir(ctx, s, successor, dir); err != nil {
			return fmt.Errorf("cannot move %s to the new sandbox: %w", dir, err)
		}
	}
	return nil
}

// isSameDir reports whether a file that one sandbox makes in dir appears in the other.
func isSameDir(ctx context.Context, a, b *Sandbox, dir string) bool {
	probe := path.Join(dir, ".corf-"+rand.Text())
	if a.MakeDir(ctx, probe) != nil {
		return false
	}
	defer func() { _ = a.RemoveFile(ctx, probe) }()
	_, err := b.Stat(ctx, probe)
	return err == nil
}

const (
	// packScript leaves out what is mounted below its directory, such as a project.
	packScript = `while read -r _ _ _ _ point _; do
	[[ $point == "$PWD"/* ]] && printf -v point %b "${point//\\/\\0}" && mounted+=(--exclude=".${point#"$PWD"}")
done </proc/self/mountinfo
exec tar -cf - --ignore-failed-read --anchored --no-wildcards "${mounted[@]}" .`
	// unpackScript leaves alone the directories that the engine has made, which are root's.
	unpackScript = `rm -f .gitconfig && exec tar -xpf - --skip-old-files`
)

// copyDir pipes one sandbox's tar into another's, which keeps the links that a virtual environment needs.
func copyDir(ctx context.Context, from, to *Sandbox, dir string) error {
	unpack, err := to.Start(ctx, Command{ID: rand.Text(), Argv: Bash(unpackScript), Dir: dir, Stdin: true, Lossless: true, Timeout: moveTimeout})
	if err != nil {
		return err
	}
	pack, err := from.Start(ctx, Command{ID: rand.Text(), Argv: Bash(packScript), Dir: dir, Lossless: true, Timeout: moveTimeout})
	if err != nil {
		return err
	}
	const fileChanged = 1 // tar's status if a job wrote to a file meanwhile
	err = pack.finish(ctx, fileChanged, func(data []byte) error { return unpack.Input(ctx, data) })
	if err != nil && !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	_ = unpack.CloseInput(ctx) // its status says whether it has all
	return unpack.finish(ctx, 0, func([]byte) error { return nil })
}

// finish passes the standard output of one of the manager's own lossless commands to receive, and has the guest forget
// the command. An exit status above tolerated is an error, with what the command has said.
func (p Process) finish(ctx context.Context, tolerated int, receive func([]byte) error) error {
	var said string
	status, err := p.Wait(ctx, 0, func(chunk Chunk) error {
		if !chunk.Stderr {
			return receive(chunk.Data)
		}
		said = text.Tail(said+string(chunk.Data), 500)
		return nil
	})
	if err != nil {
		_ = p.Kill(ctx) // otherwise it ends at its timeout
		return err
	}
	if status.Exit.Code > tolerated {
		err = fmt.Errorf("exit code %d: %q", status.Exit.Code, said)
	}
	return errors.Join(err, p.Forget(ctx))
}
