// Package account looks up the users of a standalone sandbox, and creates its default user.
package account

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/corf-dev/corf/sandbox/internal/guestcmd"
	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// Account is a user for whom the guest can act.
type Account struct {
	Name, Home string
	UID, GID   int
}

// Find looks a user up by name. An empty name is the default user. A guest that is not root finds only its own user.
func Find(name string) (Account, error) {
	name = cmp.Or(name, guestcmd.StandaloneUser)
	found, err := user.Lookup(name)
	if err != nil {
		return Account{}, &wire.Error{Code: wire.CodeUser, Message: fmt.Sprintf("invalid username: '%s'", name)}
	}
	uid, uidErr := strconv.Atoi(found.Uid)
	gid, gidErr := strconv.Atoi(found.Gid)
	if os.Getuid() != 0 && os.Getuid() != uid {
		return Account{}, &wire.Error{Code: wire.CodeUser, Message: fmt.Sprintf("this sandbox has no root, so nothing can be done in it as '%s'", name)}
	}
	return Account{name, found.HomeDir, uid, gid}, errors.Join(uidErr, gidErr)
}

// Resolve makes a path absolute. "~" and a relative path start in the user's home.
func (a Account) Resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = path[1:]
	}
	return filepath.Join(a.Home, path)
}

// CreateDefault gives the image the default user, with a home and places to install programs. The guest must be root.
func CreateDefault() error {
	const name = guestcmd.StandaloneUser
	if _, err := user.Lookup(name); err != nil {
		id := freeID()
		err := errors.Join(
			AppendLine("/etc/passwd", fmt.Sprintf("%s:*:%d:%[2]d::%s:/bin/bash", name, id, guestcmd.StandaloneHome)),
			AppendLine("/etc/group", fmt.Sprintf("%s:*:%d:", name, id)),
		)
		if err != nil {
			return err
		}
	}
	created, err := Find(name)
	if err != nil {
		return err
	}
	errs := []error{os.MkdirAll(created.Home, 0o755), os.Chown(created.Home, created.UID, created.GID)}
	for _, dir := range installDirs {
		if err := os.Lchown(dir, created.UID, created.GID); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// installDirs are given to the default user, so that `npm install -g` and the like need no sudo.
var installDirs = []string{"/usr/local", "/usr/local/bin", "/usr/local/lib", "/usr/local/lib/node_modules", "/usr/local/share"}

// freeID returns the first number from 1000 on that is neither a user's nor a group's.
func freeID() int {
	for id := 1000; ; id++ {
		_, noUser := user.LookupId(strconv.Itoa(id))
		_, noGroup := user.LookupGroupId(strconv.Itoa(id))
		if noUser != nil && noGroup != nil {
			return id
		}
	}
}

// AppendLine adds an entry to a file such as /etc/passwd, whose last line may lack its newline.
func AppendLine(path, line string) error {
	if old, _ := os.ReadFile(path); len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}
