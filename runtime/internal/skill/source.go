package skill

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Limits on what is copied of one source.
const (
	maxSkill   = 256_000
	maxFile    = 8 << 20
	maxBytes   = 128 << 20
	maxEntries = 5000
	maxDepth   = 10
)

type opener func(name string) (fs.File, error)

// O_NONBLOCK, because opening a FIFO would wait for its writer.
const reading = os.O_RDONLY | syscall.O_NONBLOCK

// inRoot opens files without following links out of the workspace, since commands can plant those.
func inRoot(root *os.Root) opener {
	return func(name string) (fs.File, error) { return root.OpenFile(name, reading, 0) }
}

// inDirectory follows the owner's links wherever they lead.
func inDirectory(dir string) opener {
	return func(name string) (fs.File, error) { return os.OpenFile(filepath.Join(dir, name), reading, 0) }
}

// A source is a directory of skills.
type source struct {
	name string
	open opener
	top  string
}

type file struct {
	name    string // in the copy
	version string
	size    int64
	mode    fs.FileMode
	open    func() (fs.File, error)
}

// list returns the source's files, without those that cannot be read or are past a limit.
func (s source) list() (files []file) {
	entries, bytes := 0, int64(0)
	var visit func(name string, depth int)
	visit = func(name string, depth int) {
		open := func() (fs.File, error) { return s.open(path.Join(s.top, name)) }
		info, children := statAndList(open)
		entries++
		if info != nil && info.Mode().IsRegular() && depth > 0 && bytes < maxBytes {
			bytes += min(info.Size(), maxFile)
			files = append(files, file{path.Join(s.name, name), fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode()), info.Size(), info.Mode(), open})
		}
		for _, child := range children {
			if child.Name() != ".git" && entries < maxEntries && depth < maxDepth {
				visit(path.Join(name, child.Name()), depth+1)
			}
		}
	}
	visit(".", 0)
	return slices.DeleteFunc(files, func(f file) bool { return f.size > maxFile })
}

func statAndList(open func() (fs.File, error)) (info fs.FileInfo, children []fs.DirEntry) {
	opened, err := open()
	if err != nil {
		return nil, nil
	}
	defer opened.Close()
	info, _ = opened.Stat()
	if info != nil && info.IsDir() {
		children, _ = opened.(fs.ReadDirFile).ReadDir(maxEntries)
		slices.SortFunc(children, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	}
	return info, children
}

// copyTo copies the file into dir. It skips one that was removed or replaced since the listing; the next listing sees that change.
func (f file) copyTo(dir string) error {
	opened, err := f.open()
	if err != nil {
		return nil
	}
	defer opened.Close()
	if info, err := opened.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, err := io.ReadAll(io.LimitReader(opened, maxFile))
	if err == nil {
		err = makeDirs(dir, path.Dir(f.name))
	}
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o444)
	if f.mode&0o100 != 0 {
		mode = 0o555
	}
	target := filepath.Join(dir, f.name)
	_ = os.Remove(target)
	return errors.Join(os.WriteFile(target, content, mode), os.Chmod(target, mode))
}
