// Package backends makes the sandbox back ends that a config asks for.
package backends

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/containerd/errdefs"

	"github.com/corf-dev/corf/gateway/internal/apikey"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/bwrap"
	"github.com/corf-dev/corf/sandbox/docker"
	"github.com/corf-dev/corf/sandbox/host"
	"github.com/corf-dev/corf/sandbox/kubernetes"
	"github.com/corf-dev/corf/sandbox/ssh"
)

// checkTimeout bounds the check of whether a back end works.
const checkTimeout = 5 * time.Second

// backend is a back end that can say whether it works.
type backend interface {
	sandbox.Backend
	Check(ctx context.Context) error
}

// Targets are a config's targets and those of its browsers and templates, by name.
type Targets map[string]sandbox.Target

// Open makes the back ends of a config. It talks to none of them.
func Open(dir state.Dir, settings *config.Config) (Targets, error) {
	targets, f := Targets{}, newFactory(dir)
	for name, target := range settings.Targets {
		b, err := f.newBackend(target)
		if err != nil {
			targets.Close()
			return nil, fmt.Errorf("target %q: %w", name, err)
		}
		targets[name] = sandbox.Target{
			Backend: b, Pool: *target.Pool, Max: target.MaxSandboxes, Idle: time.Duration(target.Idle),
			RemoteWorkspaces: target.Kind == "kubernetes",
		}
	}
	if err := errors.Join(targets.addBrowsers(f, settings), targets.addTemplates(f, settings)); err != nil {
		targets.Close()
		return nil, err
	}
	return targets, nil
}

// Close frees the back ends' idle connections. It leaves their sandboxes running.
func (t Targets) Close() {
	for _, target := range t {
		closeBackend(target.Backend)
	}
}

func closeBackend(b sandbox.Backend) {
	if closer, ok := b.(io.Closer); ok {
		closer.Close()
	}
}

// Same reports whether [Open] would make the same targets for both configs.
func Same(a, b *config.Config) bool {
	return reflect.DeepEqual(a.Targets, b.Targets) && reflect.DeepEqual(a.Templates, b.Templates) &&
		a.Browser == b.Browser && slices.Equal(browserTargets(a), browserTargets(b))
}

// Check returns an error that says why a target cannot make sandboxes, if it cannot.
func Check(ctx context.Context, dir state.Dir, target config.Target) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	b, err := newFactory(dir).newBackend(target)
	if err != nil {
		return err
	}
	defer closeBackend(b)
	return b.Check(ctx)
}

// CheckImage returns an error if a Docker target's own image is misnamed or, with missing set, if the engine does not have it.
func CheckImage(ctx context.Context, dir state.Dir, target config.Target) (missing bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	engine, err := docker.New(containerOptions(dir, target))
	if err != nil {
		return false, err
	}
	defer closeBackend(engine)
	_, err = engine.Prepare(ctx, nil) // without a function for progress, it fetches nothing
	return errdefs.IsNotFound(err), err
}

// Detect returns "docker" if an engine answers, and otherwise "bwrap" if bubblewrap works.
func Detect(ctx context.Context, dir state.Dir) (kind string, err error) {
	var problems []error
	for _, kind := range []string{"docker", "bwrap"} {
		err := Check(ctx, dir, config.Target{Kind: kind})
		if err == nil {
			return kind, nil
		}
		problems = append(problems, err)
	}
	return "", fmt.Errorf("no sandbox can be had; mend either of these:\n%w", errors.Join(problems...))
}

// BuildImages builds or pulls the images of a config's Docker targets and browsers, and returns their names.
func BuildImages(ctx context.Context, dir state.Dir, settings *config.Config, progress func(line string)) (images []string, err error) {
	targets, err := Open(dir, settings)
	if err != nil {
		return nil, err
	}
	defer targets.Close()
	for _, name := range slices.Sorted(maps.Keys(targets)) {
		// The code interpreter's image is large, and of use only once the sandbox API is.
		if name == config.TemplateTarget(config.InterpreterTemplate) && targets[name].Pool == 0 && !apikey.Exist(dir) {
			continue
		}
		if engine, ok := targets[name].Backend.(*docker.Backend); ok {
			packages, err := settings.PackagesOf(name)
			if err != nil {
				return images, err
			}
			image, err := engine.PreparePackages(ctx, packages, progress)
			if err != nil {
				return images, err
			}
			if !slices.Contains(images, image) {
				images = append(images, image)
			}
		}
	}
	return images, nil
}

// factory makes back ends. Those in one namespace of a cluster share a connection, with its watch and its rate limit.
type factory struct {
	dir      state.Dir
	clusters map[clusterKey]*kubernetes.Backend
}

func newFactory(dir state.Dir) factory { return factory{dir, map[clusterKey]*kubernetes.Backend{}} }

func (f factory) newBackend(target config.Target) (backend, error) {
	dir := f.dir
	switch target.Kind {
	case "docker":
		return docker.New(containerOptions(dir, target))
	case "bwrap":
		return bwrap.NewLimited(dir.Sandboxes(), bwrap.Limits{Memory: int64(target.Memory), CPUs: target.CPUs, Pids: target.Pids}), nil
	case "kubernetes":
		return f.newPodBackend(podOptions(target))
	case "ssh":
		return ssh.New(ssh.Options{Dir: dir.Sandboxes(), Host: target.Host, Workspace: target.Workspace})
	case "host":
		return host.New(dir.Sandboxes(), target.Workspace), nil
	}
	return nil, fmt.Errorf("there is no kind of target %q", target.Kind)
}

func containerOptions(dir state.Dir, target config.Target) docker.Options {
	return docker.Options{
		Dir: dir.Sandboxes(), Image: target.Image, Dockerfile: target.Dockerfile, Runtime: target.Runtime,
		Memory: int64(target.Memory), CPUs: target.CPUs, Pids: target.Pids,
	}
}
