// Package regular reads and replaces files in places where a command may have planted something else, such as a FIFO.
package regular

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Root is what is needed of an [os.Root], which sees to it that no link leads outside.
type Root interface {
	OpenFile(name string, flag int, mode fs.FileMode) (*os.File, error)
	Rename(from, to string) error
	Remove(name string) error
}

// Open opens a regular file for reading, and refuses anything else.
func Open(root Root, name string) (*os.File, fs.FileInfo, error) {
	// O_NONBLOCK, because opening a FIFO would wait for its writer.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil {
		err = Require(name, info)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// Require says what a file is instead, if it is not regular.
func Require(name string, info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return fmt.Errorf("%s is a directory", name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", name)
	}
	return nil
}

// Replace has fill write a new, private file, which takes the name only if all of that went well.
func Replace(root Root, name string, fill func(*os.File) error) error {
	partial := filepath.Join(filepath.Dir(name), PartialPrefix+rand.Text())
	file, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return &fs.PathError{Op: "create", Path: name, Err: errors.Unwrap(err)}
	}
	defer func() { _ = root.Remove(partial) }()
	if err := cmp.Or(fill(file), file.Close()); err != nil {
		return err
	}
	return root.Rename(partial, name)
}

// PartialPrefix starts the name of a file that Replace has not finished.
const PartialPrefix = ".corf-"
