package state

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/corf-dev/corf/internal/nonroot"
	"github.com/corf-dev/corf/internal/paths"
	"github.com/corf-dev/corf/internal/regular"
)

// BootstrapFiles are the workspace's files that go into the system prompt. The list covers old and new versions of
// OpenClaw.
var BootstrapFiles = []string{"AGENTS.md", "SOUL.md", "TOOLS.md", "IDENTITY.md", "USER.md", "HEARTBEAT.md", "BOOTSTRAP.md", "MEMORY.md"}

// PrepareWorkspace creates a workspace. Commands run as the workspace's owner and never as root, so a gateway that runs
// as root chowns a workspace inside the state directory to another user.
func (d Dir) PrepareWorkspace(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return fmt.Errorf("cannot create the workspace: %w", err)
	}
	if os.Getuid() != 0 || !paths.Within(string(d), path) {
		return nil
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer root.Close()
	top, err := root.Stat(".")
	if err != nil {
		return err
	}
	uid, gid := owner(top)
	if uid == 0 {
		uid, gid = nonroot.ID, nonroot.ID
	}
	// Walk the tree, since root may have copied files into an existing workspace.
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // a command removed it meanwhile
		}
		info, err := entry.Info()
		if err != nil {
			return nil // likewise
		}
		if current, _ := owner(info); current == 0 {
			return root.Lchown(name, uid, gid)
		} else if entry.IsDir() && name != "." {
			return fs.SkipDir
		}
		return nil
	})
}

// Owner returns the uid and gid that files written to a workspace should get, so that commands can change them. Unless
// the gateway runs as root both are -1, which tells chown to change nothing.
func Owner(workspace *os.Root) (uid, gid int) {
	top, err := workspace.Stat(".")
	if err != nil || os.Getuid() != 0 {
		return -1, -1
	}
	return owner(top)
}

func owner(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}

// ReadWorkspaceFile reads up to limit bytes of a file in a workspace. Commands
// can plant links and FIFOs there, so it opens only regular files inside it.
func ReadWorkspaceFile(workspace, name string, limit int64) ([]byte, error) {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, _, err := regular.Open(root, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}
