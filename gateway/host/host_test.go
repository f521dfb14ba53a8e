package host_test

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/host"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/boxes"
	"github.com/corf-dev/corf/internal/testenv/fakemodel"
	"github.com/corf-dev/corf/internal/testenv/rig"
)

func TestMain(m *testing.M) { boxes.Main(m) }

func TestOneHostAtATimeAndTheNextGoesOn(t *testing.T) {
	model := fakemodel.Start(t, fakemodel.Steps(fakemodel.Exec("cat /tmp/note")))
	options := host.Options{Dir: string(rig.Setup{Model: model}.Dir(t))}
	open := func() (*host.Host, *api.Client) {
		corf, err := host.Open(t.Context(), options)
		testenv.Must(t, err)
		client, err := corf.Dial(t.Context(), api.DialOptions{})
		testenv.Must(t, err)
		return corf, client
	}

	first, client := open()
	result, err := client.Exec(t.Context(), api.ExecParams{Command: "echo kept > /tmp/note; exit 3"}, nil, nil)
	testenv.Must(t, err)
	testenv.Equal(t, result.ExitCode, 3)
	_, err = host.Open(t.Context(), options)
	testenv.Equal(t, errors.Is(err, host.ErrLocked), true)
	testenv.Must(t, client.Call(t.Context(), "gateway.stop", nil, nil))
	<-first.Done()
	testenv.Must(t, errors.Join(first.Close(), first.Close()))
	<-client.Ended()
	testenv.Equal(t, errors.Is(client.Call(t.Context(), "health", nil, nil), api.ErrLost), true)

	second, client := open()
	reply, err := client.Ask(t.Context(), "", "what is in the note?")
	testenv.Must(t, err)
	testenv.Equal(t, reply, "kept\n")
	testenv.Must(t, client.Call(t.Context(), "sandbox.remove", api.SandboxRemoveParams{All: true}, nil))
	testenv.Must(t, second.Close())
}

func TestOpenThatFailsHoldsNothing(t *testing.T) {
	dir := state.Dir(t.TempDir())
	testenv.Must(t, os.WriteFile(dir.Config(), fmt.Appendf(nil, "gateway: {listen: '%s'}\ntargets: {sandbox: {kind: bwrap}}", testenv.FreeAddress(t)), 0o600))
	testenv.Must(t, os.WriteFile(dir.Path("cron.json"), []byte(`{"version": 99}`), 0o600))
	for range 2 { // the second would fail on the lock or the port instead
		_, err := host.Open(t.Context(), host.Options{Dir: string(dir)})
		testenv.Fails(t, err, "upgrade Corf")
	}
}

func TestCheckNamesAnImageThatTheEngineLacks(t *testing.T) {
	t.Setenv("DOCKER_HOST", testenv.DockerHost(t))
	dir := state.Dir(t.TempDir())
	testenv.Must(t, os.WriteFile(dir.Config(), []byte(`targets:
  sandbox: {kind: docker}
  absent: {kind: docker, image: "corf-test-absent:1"}
  misspelt: {kind: docker, image: "Python 3"}
templates:
  web: {image: "corf-test-absent:1"}
  strong: {runtime: runsk}
`), 0o600))
	findings, err := host.Check(t.Context(), host.Options{Dir: string(dir)})
	testenv.Must(t, err)
	testenv.Contains(t, fmt.Sprint(findings), "{target sandbox ok docker}", "{target absent warn image corf-test-absent:1 is not on the engine", "{target misspelt fail",
		"{template web warn image", `{template strong fail the Docker engine has no runtime "runsk"`)
}
