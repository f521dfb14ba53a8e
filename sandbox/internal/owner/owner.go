// Package owner finds the user that commands run as: the owner of their workspace.
package owner

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/corf-dev/corf/internal/nonroot"
	"github.com/corf-dev/corf/sandbox/internal/guestcmd"
)

// User is a numeric user and group.
type User struct{ UID, GID int }

// Fallback is the user of a workspace that has no owner on this machine, such as a volume.
var Fallback = User{UID: nonroot.ID, GID: nonroot.ID}

// RootCapabilities are those of a sandbox with root: what apt and dpkg need to install files
// and change users, and KILL, with which the guest can end any user's command.
var RootCapabilities = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID", "KILL"}

// Of returns the owner of a workspace, which must not be root.
func Of(workspace string) (User, error) {
	info, err := os.Stat(workspace)
	if err != nil || !info.IsDir() {
		return User{}, fmt.Errorf("the workspace %s is not a directory: create it, or name another in corf.yaml", workspace)
	}
	stat := info.Sys().(*syscall.Stat_t)
	if stat.Uid == 0 {
		return User{}, fmt.Errorf("the workspace %s belongs to root, and commands never run as root: run `chown -R %s %[1]s`", workspace, Fallback)
	}
	user := User{UID: int(stat.Uid), GID: int(stat.Gid)}
	if user.GID == 0 {
		user.GID = user.UID // root's group has privileges too
	}
	return user, nil
}

// String returns "UID:GID".
func (u User) String() string { return fmt.Sprintf("%d:%d", u.UID, u.GID) }

// Passwd returns an /etc/passwd in which the user has a name and a home.
func (u User) Passwd(home string) string {
	return fmt.Sprintf("corf:x:%s:Corf:%s:/bin/bash\nroot:x:0:0:root:/root:/bin/false\nnobody:x:65534:65534:nobody:/nonexistent:/bin/false\n", u, home)
}

// Group returns the /etc/group that goes with Passwd.
func (u User) Group() string {
	return fmt.Sprintf("corf:x:%d:\nroot:x:0:\nnogroup:x:65534:\n", u.GID)
}

// StandaloneAccounts returns the content of passwd and group for a standalone sandbox without root.
func (u User) StandaloneAccounts() map[string]string {
	rename := func(content string) string { return strings.Replace(content, "corf", guestcmd.StandaloneUser, 1) }
	return map[string]string{"passwd": rename(u.Passwd(guestcmd.StandaloneHome)), "group": rename(u.Group())}
}
