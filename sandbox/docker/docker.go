// Package docker isolates sandboxes in containers of a Docker engine, or of
// anything that speaks its API, such as Podman.
package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"

	"github.com/corf-dev/corf/internal/backoff"
	"github.com/corf-dev/corf/internal/keylock"
	"github.com/corf-dev/corf/sandbox/internal/deadline"
	"github.com/corf-dev/corf/sandbox/internal/owner"
)

const installationLabel = "dev.corf.installation"

// Options configure a Backend.
type Options struct {
	// Dir holds the files that containers are given. Its parent is taken to be private.
	Dir string
	// Host is the engine's address; by default $DOCKER_HOST, else the context's, else a usual socket.
	Host string
	// Image is any Linux image with Bash; by default Corf's own, built on first use.
	Image string
	// Dockerfile is the path of a Dockerfile to build instead. It is built again whenever it or
	// a file that it may copy changes. Its build argument CORF_IMAGE names Corf's own image.
	Dockerfile string
	// Browser makes Corf's own image the one with Chromium.
	Browser bool
	// Interpreter makes Corf's own image the one with a Jupyter kernel.
	Interpreter bool
	// Runtime names an OCI runtime that the engine knows, such as gVisor's "runsc".
	Runtime string
	// Limits of each container. Zero is none.
	Memory int64
	CPUs   float64
	Pids   int64
}

// Backend is a [sandbox.Backend].
type Backend struct {
	options Options
	host    string
	// client gives each request a deadline. imageClient does not, since a pull or a build may take long.
	client, imageClient *client.Client
	negotiate           sync.Once
	engine              atomic.Pointer[engine]

	fetching keylock.Map[string] // by image, so that one pull or build serves all who need it
	layouts  sync.Map            // from a workspace to the layout that worked for it
	warnings sync.Map            // the engine's warnings that have been logged
}

// New returns a back end. It does not talk to the engine yet.
func New(options Options) (*Backend, error) {
	at, err := findEngine(options.Host)
	if err != nil {
		return nil, err
	}
	api, apiErr := at.connect(deadline.Answer)
	images, imagesErr := at.connect(0)
	if err := cmp.Or(apiErr, imagesErr); err != nil {
		return nil, fmt.Errorf("the Docker engine's address is wrong: %w", err)
	}
	return &Backend{options: options, host: at.host, client: api, imageClient: images}, nil
}

// Close frees the connections to the engine, and leaves the containers running.
func (b *Backend) Close() error { return errors.Join(b.client.Close(), b.imageClient.Close()) }

// Check reports whether the engine answers, and has the runtime that the options name.
func (b *Backend) Check(ctx context.Context) error {
	if err := b.ping(ctx); err != nil {
		return err
	}
	return b.checkRuntime(ctx, b.options.Runtime)
}

func (b *Backend) ping(ctx context.Context) error {
	_, err := b.client.Ping(ctx)
	return b.explain(err)
}

// List implements [sandbox.Backend].
func (b *Backend) List(ctx context.Context, installation string) ([]string, error) {
	if _, err := b.describeEngine(ctx); err != nil {
		return nil, err
	}
	containers, err := b.client.ContainerList(ctx, container.ListOptions{
		All:     true,
		Filters: filters.NewArgs(filters.Arg("label", installationLabel+"="+installation)),
	})
	// A gateway that was killed may have left a direct socket with no container.
	names, _ := fs.Glob(os.DirFS(b.directSockets()), "*"+installation+"*")
	for _, found := range containers {
		if len(found.Names) > 0 {
			names = append(names, strings.TrimPrefix(found.Names[0], "/"))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), b.explain(err)
}

// Remove implements [sandbox.Backend].
func (b *Backend) Remove(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, deadline.Answer)
	defer cancel()
	if _, err := b.describeEngine(ctx); err != nil {
		return err
	}
	for {
		err := b.client.ContainerRemove(ctx, name, container.RemoveOptions{Force: true, RemoveVolumes: true})
		if err == nil || errdefs.IsNotFound(err) {
			return cmp.Or(owner.RemoveTree(b.ownHome(name)), os.RemoveAll(string(b.directSocket(name))))
		}
		// A conflict means that another removal is under way.
		if !errdefs.IsConflict(err) || backoff.Sleep(ctx, 50*time.Millisecond) != nil {
			return b.explain(err)
		}
	}
}

// explain says what to do about an engine that cannot be reached.
func (b *Backend) explain(err error) error {
	switch login, noLogin := errors.AsType[loginError](err); {
	case noLogin:
		return login
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the Docker engine at %s has stopped answering: restart it if `docker ps` hangs too", b.host)
	case !client.IsErrConnectionFailed(err):
		return err
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("this user may not use the Docker engine at %s: run `sudo usermod -aG docker $USER` and log in again", b.host)
	case strings.HasPrefix(b.host, "tcp://"): // the cause may be a certificate
		return fmt.Errorf("no Docker engine answers at %s: %w", b.host, err)
	}
	return fmt.Errorf("no Docker engine answers at %s: start it, or set DOCKER_HOST and run `corf stop`", b.host)
}
