package guest

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"os"

	"github.com/corf-dev/corf/internal/archive"
	"github.com/corf-dev/corf/sandbox/guest/internal/kernel"
	"github.com/corf-dev/corf/sandbox/internal/wire"
)

const archiveBuffer = 128 << 10

func (s *server) pack(stream net.Conn, path string) error {
	dir, err := s.openDir(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return sendOutput(stream, func(w io.Writer) error { return archive.Pack(w, dir, archive.All) })
}

func (s *server) unpack(stream net.Conn, path string) error {
	if _, err := s.makeDir(path); err != nil {
		return err
	}
	dir, err := s.openDir(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if wire.Reply(stream, wire.None{}, nil) != nil {
		return nil
	}
	err = archive.Unpack(bufio.NewReaderSize(stream, archiveBuffer), dir, archive.All)
	discard(stream)
	return wire.Reply(stream, wire.None{}, cmp.Or(err, kernel.SyncFileSystem(dir)))
}

func (s *server) openDir(path string) (*os.Root, error) {
	files, name, err := s.locate(path, s.welcome.Workspace)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	return files.OpenRoot(name)
}
