package guest

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"time"

	"github.com/corf-dev/corf/sandbox/guest/internal/kernel"
	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// A handler serves one stream. It either replies and returns nil, or returns
// the error to reply with.
type handler func(stream net.Conn, args []byte) error

func (s *server) routes() map[string]handler {
	routes := map[string]handler{}
	routeCall(routes, wire.Start, s.start)
	routeCall(routes, wire.Resize, s.resize)
	routeCall(routes, wire.Kill, s.kill)
	routeCall(routes, wire.Forget, s.forget)
	routeCall(routes, wire.List, s.list)
	routeCall(routes, wire.Measure, func(wire.None) (wire.Usage, error) { return kernel.Measure(), nil })
	routeCall(routes, wire.SetDiskLimit, s.limitDisk)
	routeCall(routes, wire.LookPath, s.findProgram)
	routeCall(routes, wire.RemoveFile, s.removeFile)
	routeCall(routes, wire.ReadDir, s.readDir)
	routeCall(routes, wire.MakeDir, s.makeDir)
	routeCall(routes, wire.Stat, s.stat)
	routeStream(routes, wire.Attach, s.attach)
	routeStream(routes, wire.Input, s.input)
	routeStream(routes, wire.ReadFile, s.readFile)
	routeStream(routes, wire.WriteFile, s.writeFile)
	routeStream(routes, wire.Pack, s.pack)
	routeStream(routes, wire.Unpack, s.unpack)
	routeStream(routes, wire.Tree, s.serveTree)
	routeStream(routes, wire.DialPort, dialPort)
	return routes
}

// routeStream routes an operation that has a body.
func routeStream[In, Out any](routes map[string]handler, op wire.Op[In, Out], serve func(net.Conn, In) error) {
	routes[string(op)] = func(stream net.Conn, args []byte) error {
		var in In
		if err := wire.Decode(args, &in); err != nil {
			return err
		}
		return serve(stream, in)
	}
}

// routeCall routes an operation that is only a request and a reply.
func routeCall[In, Out any](routes map[string]handler, op wire.Op[In, Out], serve func(In) (Out, error)) {
	routeStream(routes, op, func(stream net.Conn, in In) error {
		out, err := serve(in)
		return wire.Reply(stream, out, err)
	})
}

// discard reads the rest of a refused body, since its sender reads the reply only afterwards.
func discard(body io.Reader) {
	_, _ = io.Copy(io.Discard, body)
}

// whenReaderLeaves calls then once the gateway has closed the stream, and ends the writes that would wait for ever.
func whenReaderLeaves(stream net.Conn, then func()) {
	go func() {
		discard(stream)
		_ = stream.SetWriteDeadline(time.Now())
		then()
	}()
}

// sendOutput replies, has write fill output frames, and replies again with its error.
func sendOutput(stream net.Conn, write func(io.Writer) error) error {
	if wire.Reply(stream, wire.None{}, nil) != nil {
		return nil
	}
	whenReaderLeaves(stream, func() {})
	output := bufio.NewWriterSize(wire.OutputWriter(stream), archiveBuffer)
	return wire.Reply(stream, wire.None{}, cmp.Or(write(output), output.Flush()))
}

// receiveOutput passes the output frames that follow to read, and replies with its error. A failure is reported
// at once, and the rest is discarded.
func receiveOutput(stream net.Conn, read func(io.Reader) error) error {
	err := wire.Reply(stream, wire.None{}, read(wire.OutputReader(stream)))
	discard(stream)
	return err
}
