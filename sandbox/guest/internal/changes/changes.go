// Package changes finds the files in which a sandbox differs from its image, and carries them to another sandbox.
//
// A file has changed if its ctime is after the sandbox's start. Unlike the time of
// modification, that cannot be set. The archive is a tar stream in which each directory lists its entries,
// as in GNU tar's incremental format, so that removals are carried too.
package changes

import (
	"archive/tar"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/corf-dev/corf/sandbox/guest/internal/kernel"
)

const (
	// typeListing is a directory, whose content is the names of its entries with a NUL between them.
	typeListing = 'D'
	// attributeRecord starts the PAX records that hold extended attributes.
	attributeRecord = "SCHILY.xattr.user."
)

// Tracker knows where and since when files may have changed.
type Tracker struct {
	// Roots are the directories to look in. What is mounted below them is left out.
	Roots []string
	Since time.Time
}

// walk calls visit for each directory, regular file and link that has changed.
func (t Tracker) walk(visit func(path string, header *tar.Header, info fs.FileInfo) error) error {
	mounts := mountPoints()
	for _, root := range t.Roots {
		isOverlay := kernel.IsOverlay(root)
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && path != root && mounts[path] {
				return skip(entry)
			}
			if err == nil && path != root && isOverlay && t.isUntouched(entry) {
				return fs.SkipDir
			}
			if err == nil {
				err = t.visitIfChanged(path, entry, visit)
			}
			if errors.Is(err, fs.ErrNotExist) { // it was removed meanwhile
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// isUntouched reports whether an entry of an overlay is a directory in which nothing has changed. The first change
// below a directory copies that up, and so changes its status. The engine may have done that just before the start.
func (t Tracker) isUntouched(entry fs.DirEntry) bool {
	const engineTime = time.Minute
	if !entry.IsDir() {
		return false
	}
	info, err := entry.Info()
	if err != nil {
		return false
	}
	header, err := tar.FileInfoHeader(unnamed{info}, "")
	return err == nil && header.ChangeTime.Before(t.Since.Add(-engineTime))
}

func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

func (t Tracker) visitIfChanged(path string, entry fs.DirEntry, visit func(string, *tar.Header, fs.FileInfo) error) error {
	info, err := entry.Info()
	if err != nil || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		return err
	}
	header, err := tar.FileInfoHeader(unnamed{info}, "")
	if err != nil || header.ChangeTime.Before(t.Since) {
		return err
	}
	return visit(path, header, info)
}

// unnamed keeps archive/tar from looking up the names of a file's owners.
type unnamed struct{ fs.FileInfo }

func (unnamed) Uname() (string, error) { return "", nil }
func (unnamed) Gname() (string, error) { return "", nil }

// mountPoints reads field 5 of each line of proc_pid_mountinfo(5).
func mountPoints() map[string]bool {
	table, _ := os.ReadFile("/proc/self/mountinfo") // every isolated sandbox has it
	points := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		points[strings.ReplaceAll(strings.Fields(line)[4], `\040`, " ")] = true
	}
	return points
}

// Size returns the bytes of disk that the changed files take.
func (t Tracker) Size() (size int64, err error) {
	const blockSize = 512
	err = t.walk(func(_ string, _ *tar.Header, info fs.FileInfo) error {
		size += info.Sys().(*syscall.Stat_t).Blocks * blockSize
		return nil
	})
	return size, err
}

// Pack writes the archive. No process may run meanwhile.
func (t Tracker) Pack(w io.Writer) error {
	archive := tar.NewWriter(w)
	err := t.walk(func(path string, header *tar.Header, _ fs.FileInfo) error {
		header.Name, header.Format, header.PAXRecords = path, tar.FormatPAX, map[string]string{}
		header.AccessTime, header.ChangeTime = time.Time{}, time.Time{} // so that the same files give the same bytes
		for name, value := range kernel.Attributes(path, "user.") {
			header.PAXRecords[attributeRecord+name] = value
		}
		return packEntry(archive, header)
	})
	return cmp.Or(err, archive.Close())
}

func packEntry(archive *tar.Writer, header *tar.Header) (err error) {
	if header.Typeflag == tar.TypeSymlink {
		if header.Linkname, err = os.Readlink(header.Name); err != nil {
			return err
		}
		return archive.WriteHeader(header)
	}
	file, err := os.Open(header.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	content := io.Reader(file)
	if header.Typeflag == tar.TypeDir {
		names, err := file.Readdirnames(0)
		if err != nil {
			return err
		}
		slices.Sort(names)
		listing := strings.Join(names, "\x00")
		header.Typeflag, header.Size, content = typeListing, int64(len(listing)), strings.NewReader(listing)
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(archive, content, header.Size)
	return err
}
