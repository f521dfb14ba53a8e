package changes

import (
	"archive/tar"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Apply makes the changes in an archive. It must be one that a sandbox of the same owner has packed, since it may name any path.
func Apply(r io.Reader) error {
	archive, mounts := tar.NewReader(r), mountPoints()
	var dirs []*tar.Header
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return finishDirs(dirs)
		case err != nil:
		case header.Typeflag == typeListing:
			dirs = append(dirs, header)
			err = applyListing(header.Name, archive, mounts)
		default:
			err = applyFile(header, archive)
		}
		if err != nil {
			return err
		}
	}
}

// finishDirs sets the directories' owners, modes and times. That comes last, since a directory may be read-only, and each new entry changes its time.
func finishDirs(dirs []*tar.Header) error {
	for _, header := range slices.Backward(dirs) {
		if uid := os.Getuid(); uid != 0 && uid != header.Uid { // such as /tmp
			continue
		}
		if err := applyStatus(header); err != nil {
			return err
		}
	}
	return nil
}

// applyListing makes a directory, and removes the entries that the listing lacks.
func applyListing(dir string, content io.Reader, mounts map[string]bool) error {
	listing, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return cmp.Or(os.RemoveAll(dir), os.MkdirAll(dir, 0o700))
	}
	entries, err := os.ReadDir(dir)
	listed := strings.Split(string(listing), "\x00")
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if _, kept := slices.BinarySearch(listed, entry.Name()); !kept && !mounts[path] {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

func applyFile(header *tar.Header, content io.Reader) error {
	if err := os.RemoveAll(header.Name); err != nil {
		return err
	}
	if header.Typeflag == tar.TypeSymlink {
		return cmp.Or(os.Symlink(header.Linkname, header.Name), os.Lchown(header.Name, header.Uid, header.Gid))
	}
	file, err := os.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Close(), applyStatus(header))
}

// applyStatus sets the mode after the owner, since a change of owner clears the set-user-ID bit.
func applyStatus(header *tar.Header) (err error) {
	for record, value := range header.PAXRecords {
		if name, isAttribute := strings.CutPrefix(record, attributeRecord); isAttribute {
			err = errors.Join(err, unix.Setxattr(header.Name, "user."+name, []byte(value), 0))
		}
	}
	return errors.Join(err,
		os.Chown(header.Name, header.Uid, header.Gid),
		os.Chmod(header.Name, header.FileInfo().Mode()),
		os.Chtimes(header.Name, header.ModTime, header.ModTime),
	)
}
