package guest

import (
	"context"
	"math"
	"net"

	"github.com/corf-dev/corf/sandbox/internal/wire"
)

func (s *server) attach(stream net.Conn, args wire.AttachArgs) error {
	p, err := s.find(args.ID)
	if err != nil {
		return err
	}
	if wire.Reply(stream, wire.None{}, nil) != nil {
		return nil
	}
	reading, leave := context.WithCancel(context.Background())
	defer leave()
	whenReaderLeaves(stream, func() {
		leave()
		p.output.Wake()
	})

	// Take the status before the output, so that it never reports an exit whose last output was not sent.
	status, until := p.status(), int64(math.MaxInt64)
	if !args.Follow {
		until = status.Size
	}
	if p.output.Send(reading, stream, max(args.Offset, 0), until) != nil || reading.Err() != nil {
		return nil
	}
	if args.Follow {
		select {
		case <-p.done:
			status = p.status()
		case <-reading.Done():
			return nil
		}
	}
	_ = wire.Send(stream, wire.Event{End: &status})
	return nil
}
