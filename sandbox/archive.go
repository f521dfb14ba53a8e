package sandbox

import (
	"archive/tar"
	"context"
	"io"
	"io/fs"
	"path"

	"github.com/corf-dev/corf/internal/archive"
	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// Stat describes a file or a directory, after following links.
func (s *Sandbox) Stat(ctx context.Context, name string) (FileInfo, error) {
	if s.guestHas(wire.CapabilityTrees) {
		return call(ctx, s, wire.Stat, name)
	}
	if _, err := s.ReadDir(ctx, name); err == nil {
		return FileInfo{Name: path.Base(name), Mode: fs.ModeDir}, nil
	}
	file, info, err := s.Open(ctx, name)
	if err == nil {
		file.Close()
	}
	return info, err
}

// Pack writes all that is in dir to w, as a tar stream. Links and special files appear in it as FIFOs.
func (s *Sandbox) Pack(ctx context.Context, dir string, w io.Writer) error {
	if !s.guestHas(wire.CapabilityTrees) {
		stream := tar.NewWriter(w)
		if err := s.packFileByFile(ctx, dir, ".", stream); err != nil {
			return err
		}
		return stream.Close()
	}
	opened, _, err := openWithRetry(ctx, s, wire.Pack, dir)
	if err != nil {
		return err
	}
	defer opened.Close()
	return s.explain(ctx, wire.CopyOutput(w, opened))
}

// Unpack adds the directories and regular files of a tar stream to dir, which it creates if need be.
// Any other entry is an error. After an error, each file is either whole or as it was.
func (s *Sandbox) Unpack(ctx context.Context, dir string, r io.Reader) error {
	if !s.guestHas(wire.CapabilityTrees) {
		return s.unpackFileByFile(ctx, dir, r)
	}
	opened, _, err := openWithRetry(ctx, s, wire.Unpack, dir)
	if err != nil {
		return err
	}
	defer opened.Close()
	if _, err := io.Copy(opened, r); err != nil {
		return s.explain(ctx, err)
	}
	opened.Conn.Close() // a stream closes only for writing
	return s.explain(ctx, wire.CopyOutput(io.Discard, opened))
}

// packFileByFile writes the directory top/name, for a guest that cannot pack.
func (s *Sandbox) packFileByFile(ctx context.Context, top, name string, stream *tar.Writer) error {
	entries, err := s.ReadDir(ctx, path.Join(top, name))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		inner := path.Join(name, entry.Name)
		err := stream.WriteHeader(archive.Header(inner, entry.Mode, entry.Size))
		switch {
		case err != nil:
		case entry.Mode.IsDir():
			err = s.packFileByFile(ctx, top, inner, stream)
		case entry.Mode.IsRegular():
			err = s.copyFile(ctx, stream, path.Join(top, inner))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) copyFile(ctx context.Context, w io.Writer, name string) error {
	file, _, err := s.Open(ctx, name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

// unpackFileByFile is for a guest that cannot unpack.
func (s *Sandbox) unpackFileByFile(ctx context.Context, dir string, r io.Reader) error {
	if err := s.MakeDir(ctx, dir); err != nil {
		return err
	}
	return archive.Each(r, archive.All, func(header *tar.Header, content io.Reader) error {
		name := path.Join(dir, header.Name)
		if header.Typeflag == tar.TypeDir {
			return s.MakeDir(ctx, name)
		}
		return s.WriteFile(ctx, name, fs.FileMode(header.Mode).Perm(), content, header.Size)
	})
}
