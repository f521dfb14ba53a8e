package docker_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/boxes"
	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/docker"
)

// behind returns a back end that reaches the tests' engine through a proxy, where intercept may answer in its place.
func behind(t *testing.T, options docker.Options, intercept func(w http.ResponseWriter, r *http.Request) (answered bool)) *docker.Backend {
	t.Helper()
	network, address, _ := strings.Cut(testenv.DockerHost(t), "://")
	proxy := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine" },
		Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial(network, address) }},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	options.Host = "tcp://" + server.Listener.Addr().String()
	backend, err := docker.New(options)
	testenv.Must(t, err)
	t.Cleanup(func() { backend.Close() })
	return backend
}

func acquire(t *testing.T, dir string, backend sandbox.Backend) error {
	manager := boxes.Manager(t, sandbox.Options{Dir: dir, Targets: map[string]sandbox.Target{"test": {Backend: backend}}})
	_, err := manager.Acquire(t.Context(), sandbox.Claim{Session: "test", Target: "test", Workspace: testenv.Workspace(t)})
	return err
}

func TestNoCallWaitsForAnotherOnAHungEngine(t *testing.T) {
	backend := behind(t, docker.Options{Dir: t.TempDir()}, func(http.ResponseWriter, *http.Request) bool {
		<-t.Context().Done()
		return true
	})
	var patient sync.WaitGroup
	defer patient.Wait()
	forever, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	for _, call := range []func(context.Context) error{
		backend.Check,
		func(ctx context.Context) error { return backend.Create(ctx, sandbox.Spec{Name: "a"}) },
		func(ctx context.Context) error { return backend.Remove(ctx, "a") },
		func(ctx context.Context) error { return second(backend.List(ctx, "a")) },
		func(ctx context.Context) error { return second(backend.Dial(ctx, "a")) },
		func(ctx context.Context) error { return second(backend.Prepare(ctx, nil)) },
	} {
		patient.Go(func() { _ = call(forever) })
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		testenv.Fails(t, call(ctx), "has stopped answering", "restart it")
		cancel()
	}
}

func second[T any](_ T, err error) error { return err }

func TestDialEndsIfTheEngineHangsAtTheAttach(t *testing.T) {
	backend := behind(t, docker.Options{Dir: t.TempDir()}, func(w http.ResponseWriter, r *http.Request) bool {
		switch path.Base(r.URL.Path) {
		case "exec":
			fmt.Fprint(w, `{"Id": "1"}`)
		case "start":
			<-t.Context().Done()
		default:
			return false
		}
		return true
	})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	testenv.Fails(t, second(backend.Dial(ctx, "a")), "has stopped answering")
}

// The snap's containers start, and die at their first exec (snapd's bug 1908448).
func TestSnapIsNamedWhenItKillsTheContainer(t *testing.T) {
	backend := behind(t, docker.Options{Dir: t.TempDir()}, func(w http.ResponseWriter, r *http.Request) bool {
		switch path.Base(r.URL.Path) {
		case "info":
			fmt.Fprint(w, `{"DockerRootDir": "/var/snap/docker/common/var-lib-docker", "ContainerdCommit": {"ID": "1"}}`)
		case "exec":
			http.Error(w, "container is not running", http.StatusConflict)
		case "json":
			fmt.Fprint(w, `{"State": {"Running": false, "ExitCode": 255}}`)
		case "logs":
			fmt.Fprintln(stdcopy.NewStdWriter(w, stdcopy.Stderr), "exec /corf/corf-guest: operation not permitted")
		default:
			return false
		}
		return true
	})
	testenv.Fails(t, second(backend.Dial(t.Context(), "a")), "exited with 255", "operation not permitted", "Docker from the snap", "kind: bwrap")
}

// Rootless Podman creates the container, and refuses to start it (Podman's issue 8914).
func TestMissingCPUControllerIsNamedAndCanBeDoneWithout(t *testing.T) {
	for _, cpus := range []float64{2, 0} {
		dir, isLimited := boxes.Dir(t), false
		backend := behind(t, docker.Options{Dir: dir, CPUs: cpus}, func(w http.ResponseWriter, r *http.Request) bool {
			if strings.HasSuffix(r.URL.Path, "/containers/create") {
				var created container.CreateRequest
				body, _ := io.ReadAll(r.Body)
				testenv.Must(t, json.Unmarshal(body, &created))
				isLimited, r.Body = created.HostConfig.CPUPeriod+created.HostConfig.CPUQuota != 0, io.NopCloser(bytes.NewReader(body))
			}
			if path.Base(r.URL.Path) != "start" || !isLimited {
				return false
			}
			http.Error(w, "OCI runtime error: crun: the requested cgroup controller `cpu` is not available", http.StatusInternalServerError)
			return true
		})
		err := acquire(t, dir, backend)
		if cpus == 0 {
			testenv.Must(t, err)
		} else {
			testenv.Fails(t, err, "Delegate=", "cpus: 0")
		}
	}
}

// withInfo returns a back end on the tests' engine, which describes itself as info says.
func withInfo(t *testing.T, options docker.Options, info string) *docker.Backend {
	return behind(t, options, func(w http.ResponseWriter, r *http.Request) bool {
		isInfo := path.Base(r.URL.Path) == "info"
		if isInfo {
			fmt.Fprint(w, info)
		}
		return isInfo
	})
}

func acquireStandalone(t *testing.T, dir string, backend sandbox.Backend, shape sandbox.Standalone) (progress string, err error) {
	manager := boxes.Manager(t, sandbox.Options{Dir: dir, Targets: map[string]sandbox.Target{"test": {Backend: backend, Standalone: &shape}}})
	_, err = manager.Acquire(t.Context(), sandbox.Claim{Session: "test", Target: "test", Standalone: &shape, Progress: func(line string) { progress += line }})
	return progress, err
}

func TestMistypedRuntimeIsNamed(t *testing.T) {
	dir := boxes.Dir(t)
	backend := boxes.Docker(t, docker.Options{Dir: dir, Runtime: "runcs"})
	testenv.Fails(t, backend.Check(t.Context()), `has no runtime "runcs"`, "runc")
	testenv.Fails(t, acquire(t, dir, backend), `has no runtime "runcs"`)
}

func TestPodmanNeverStandsInItsDefaultForTheRuntimeThatWasNamed(t *testing.T) {
	const podman = `{"DefaultRuntime": "/usr/bin/crun", "Runtimes": {"crun": {}, "runc": {}}}`
	dir := boxes.Dir(t)
	_, err := acquireStandalone(t, dir, withInfo(t, docker.Options{Dir: dir}, podman), sandbox.Standalone{Runtime: "runc"})
	testenv.Fails(t, err, "only its default runtime", "containers.conf")
	testenv.Must(t, withInfo(t, docker.Options{Dir: dir, Runtime: "crun"}, podman).Check(t.Context()))
}

func TestStandaloneSandboxWarnsOfLimitsThatDoNotHold(t *testing.T) {
	const rootless = `{"SecurityOptions": ["name=rootless"], "CgroupVersion": "1", "ContainerdCommit": {"ID": "1"}}`
	dir := boxes.Dir(t)
	progress, err := acquireStandalone(t, dir, withInfo(t, docker.Options{Dir: dir}, rootless), sandbox.Standalone{})
	testenv.Must(t, err)
	testenv.Contains(t, progress, "limits no memory")
}
