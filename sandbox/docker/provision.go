package docker

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/internal/guestcmd"
	"github.com/corf-dev/corf/sandbox/internal/owner"
)

// accounts returns the content of /etc/passwd and /etc/group, in which git, ssh and whoami look the user up.
func accounts(user owner.User) map[string]string {
	return map[string]string{"passwd": user.Passwd(guestcmd.Home), "group": user.Group()}
}

func (b *Backend) accountMounts(spec sandbox.Spec, l layout, user owner.User) ([]mount.Mount, error) {
	if spec.Root { // its guest adds the user to the image's accounts
		return nil, nil
	}
	if !l.sharedFilesystem {
		// The engine fills this from the image, and provision can then write into it.
		return []mount.Mount{{Type: mount.TypeVolume, Target: "/etc"}}, nil
	}
	var mounts []mount.Mount
	for name, content := range accounts(user) {
		path := filepath.Join(b.options.Dir, "accounts", fmt.Sprintf("%s-%d-%d", name, user.UID, user.GID))
		if err := store.ProvideText(path, 0o444, content); err != nil {
			return nil, err
		}
		mounts = append(mounts, readOnly(path, "/etc/"+name))
	}
	return mounts, nil
}

// An item is an entry of an archive.
type item struct {
	tar.Header
	content io.Reader
}

// guestItem returns the guest as an item of the container's own volume. The caller must close the file.
func guestItem(guest string) (item, *os.File, error) {
	info, err := os.Stat(guest)
	if err != nil {
		return item{}, nil, err
	}
	file, err := os.Open(guest)
	return item{tar.Header{Name: filepath.Base(guestPath), Mode: 0o555, Size: info.Size()}, file}, file, err
}

func dirItem(name string, mode int64, user owner.User) item {
	return item{Header: tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: mode, Uid: user.UID, Gid: user.GID}}
}

// textItems returns a read-only file for each name and content.
func textItems(files map[string]string) (items []item) {
	for name, content := range files {
		items = append(items, item{tar.Header{Name: name, Mode: 0o444, Size: int64(len(content))}, strings.NewReader(content)})
	}
	return items
}

// provision fills the volumes of a container that has yet to start.
func (b *Backend) provision(ctx context.Context, spec sandbox.Spec, guest string, l layout, user owner.User) error {
	program, file, err := guestItem(guest)
	if err != nil {
		return err
	}
	defer file.Close()
	items := []item{dirItem("home", 0o700, user)}
	if user.UID != 0 {
		items = append(items, program)
	}
	if l.source == "" {
		items = append(items, dirItem(guestcmd.Workspace[1:], 0o700, user))
	}
	if err := b.copyIn(ctx, spec.Name, volume, items...); err != nil || l.sharedFilesystem || spec.Root {
		return err
	}
	return b.copyIn(ctx, spec.Name, "/etc", textItems(accounts(user))...)
}

func (b *Backend) copyIn(ctx context.Context, name, dir string, items ...item) error {
	archive, writer := io.Pipe()
	defer archive.Close()
	go func() { writer.CloseWithError(writeArchive(writer, items)) }()
	return b.client.CopyToContainer(ctx, name, dir, archive, container.CopyToContainerOptions{})
}

func writeArchive(w io.Writer, items []item) error {
	archive := tar.NewWriter(w)
	for _, item := range items {
		err := archive.WriteHeader(&item.Header)
		if err == nil && item.content != nil {
			_, err = io.Copy(archive, item.content)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}
