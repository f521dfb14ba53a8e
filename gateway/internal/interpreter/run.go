package interpreter

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/corf-dev/corf/gateway/internal/fleet"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/runner"
	"github.com/corf-dev/corf/sandbox"
)

const (
	// interruptGrace is how long a cell may take to stop, before its context is started anew.
	interruptGrace = 5 * time.Second
	restartTimeout = time.Minute
	maxAudited     = 64 << 10
	maxStray       = 2 << 10
)

var errCellEnded = errors.New("the cell has ended")

// Cell is code to run.
type Cell struct {
	Code string
	// Context is the id of the one to run in. Without one, the cell runs in the default context of Language.
	Context, Language string
	// Env holds variables that are set only while the cell runs.
	Env map[string]string
}

// Run runs a cell, and calls send with no bytes when it begins and with a line of JSON for each thing that it
// puts out. An error in the code is such a line. If ctx ends first, the cell is interrupted.
func (in *Interpreter) Run(ctx context.Context, box *fleet.Sandbox, cell Cell, send func(line []byte) error) error {
	if err := cell.resolve(box); err != nil {
		return err
	}
	unlock, err := in.busy.Lock(ctx, contextKey{box, cell.Context})
	if err != nil {
		return err
	}
	defer unlock()
	c, driver, err := find(ctx, box, cell.Context)
	if err == nil && driver == nil {
		driver, err = start(ctx, box, c)
	}
	if err != nil {
		return err
	}
	if err := driver.RecordInput(text.Shorten(cell.Code, maxAudited)); err != nil {
		return err
	}
	output := driver.Follow()
	defer output.Close()
	r := newRun(output, send)
	if err := send(nil); err != nil {
		return err
	}
	err = r.execute(ctx, cell)
	if died, ok := errors.AsType[driverExit](err); ok {
		return r.sendError("ContextEnded", died.Error()+", and the context's state is lost")
	}
	// A sandbox that was paused, or whose gateway stops, goes on with the cell later.
	if cause := context.Cause(ctx); err != nil && (cause == nil || errors.Is(cause, context.Canceled)) {
		r.interrupt(box, c)
	}
	return err
}

// resolve checks a cell, and fills in its context.
func (cell *Cell) resolve(box *fleet.Sandbox) error {
	if err := fleet.CheckEnv(cell.Env); err != nil {
		return err
	}
	switch {
	case strings.Contains(cell.Code, "\x00"):
		return fleet.Refuse(fleet.ErrInvalid, "code cannot hold a NUL character: write it as an escape")
	case cell.Context != "" && cell.Language != "":
		return fleet.Refuse(fleet.ErrInvalid, "give a context or a language, not both")
	case cell.Context != "":
		return nil
	}
	c, err := defaultContext(box, cell.Language)
	cell.Context = c.ID
	return err
}

// A run is one cell on its way through a driver.
type run struct {
	output         *fleet.Output
	send           func(line []byte) error
	id             string
	stdout, stderr stream
	// stray is the end of what the driver wrote before the cell began.
	stray string
}

func newRun(output *fleet.Output, send func([]byte) error) *run {
	return &run{output: output, send: send, id: rand.Text(), stdout: stream{name: "stdout"}, stderr: stream{name: "stderr"}}
}

// A driverExit says how a driver has ended, which it never does by itself.
type driverExit struct{ sandbox.Exit }

func (d driverExit) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("the interpreter ended with exit status %d: %s", d.Code, runner.DescribeLimit(d.Exit)), ": ")
}

// execute sends a driver the cell's id, its variables, an empty field and its code, each with a NUL after it.
func (r *run) execute(ctx context.Context, cell Cell) error {
	request := r.id + "\x00"
	for name, value := range cell.Env {
		request += name + "=" + value + "\x00"
	}
	// The write runs concurrently, since a driver reads nothing while its output is unread. If it has ended, wait reports that.
	go func() { _ = r.output.Input(context.WithoutCancel(ctx), []byte(request+"\x00"+cell.Code+"\x00")) }()
	return r.wait(ctx)
}

func (r *run) wait(ctx context.Context) error {
	exit, err := r.output.Read(ctx, r.receive)
	switch {
	case errors.Is(err, errCellEnded):
		return nil
	case err == nil:
		return driverExit{exit}
	}
	return err
}

// interrupt stops the cell as Ctrl-C would. If that does not work, the context loses its state.
func (r *run) interrupt(box *fleet.Sandbox, c Context) {
	ctx, cancel := context.WithTimeout(box.Context(), restartTimeout)
	defer cancel()
	grace, cancelGrace := context.WithTimeout(ctx, interruptGrace)
	defer cancelGrace()
	r.send = func([]byte) error { return nil }
	if r.ended() || r.output.Signal(ctx, syscall.SIGINT) == nil && r.wait(grace) == nil {
		return
	}
	stop(ctx, r.output)
	_ = revive(ctx, box, c) // the next cell reports that its context is missing
}

func (r *run) explainStart(language string, err error) error {
	if _, died := errors.AsType[driverExit](err); !died {
		return err
	}
	return fmt.Errorf("cannot run %s in this sandbox, whose template may lack what code-interpreter-v1 has (%w): %s", language, err, strings.TrimSpace(r.stray))
}
