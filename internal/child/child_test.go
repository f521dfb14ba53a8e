package child_test

import (
	"context"
	"io"
	"testing"

	"github.com/corf-dev/corf/internal/child"
	"github.com/corf-dev/corf/internal/testenv"
)

func TestCancellingEndsWhatTheProgramStarted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	command := child.Command(ctx, "sh", "-c", "(echo; sleep 60; echo survived) & wait")
	output, err := command.StdoutPipe()
	testenv.Must(t, err)
	testenv.Must(t, command.Start())
	_, err = output.Read(make([]byte, 1))
	testenv.Must(t, err)

	cancel()
	rest, _ := io.ReadAll(output)
	testenv.Equal(t, string(rest), "")
	testenv.Fails(t, command.Wait(), "killed")
}
