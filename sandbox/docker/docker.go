// Package docker isolates sandboxes in containers of a Docker engine, or of
// anything that speaks its API, such as Podman.
package docker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"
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
	// Dockerfile is the path of a recipe to build instead, again whenever it or a file
	// that it may copy changes. Its build argument CORF_IMAGE names Corf's own image.
	Dockerfile string
	// Browser makes Corf's own image the one with Chromium.
	Browser bool
	// Runtime names an OCI runtime that the engine knows, such as gVisor's "runsc".
	Runtime string
	// Limits of each container. Zero is none.
	Memory int64
	CPUs   float64
	Pids   int64
}

// Backend is a [sandbox.Backend].
type Backend struct {
	options  Options
	host     string
	client   *client.Client
	imageMu  sync.Mutex // one pull or build serves all who wait
	layouts  sync.Map   // of each workspace, to the layout that was seen to work
	warnings sync.Map   // those of the engine that were logged

	mu     sync.Mutex
	engine *engine
}

// New returns a back end. It does not talk to the engine yet.
func New(options Options) (*Backend, error) {
	at, err := findEngine(options.Host)
	if err != nil {
		return nil, err
	}
	api, err := at.connect()
	if err != nil {
		return nil, fmt.Errorf("the Docker engine's address is wrong: %w", err)
	}
	return &Backend{options: options, host: at.host, client: api}, nil
}

// Close frees the connections to the engine, and leaves the containers running.
func (b *Backend) Close() error { return b.client.Close() }

// Check reports whether the engine answers.
func (b *Backend) Check(ctx context.Context) error {
	_, err := b.client.Ping(ctx)
	return b.explain(err)
}

// List implements [sandbox.Backend].
func (b *Backend) List(ctx context.Context, installation string) ([]string, error) {
	// ContainerList reads the API version without waiting for the client to negotiate it.
	if _, err := b.describeEngine(ctx); err != nil {
		return nil, err
	}
	containers, err := b.client.ContainerList(ctx, container.ListOptions{
		All:     true,
		Filters: filters.NewArgs(filters.Arg("label", installationLabel+"="+installation)),
	})
	// A gateway that was killed may have left a shortcut with no container.
	names, _ := fs.Glob(os.DirFS(b.shortcuts()), "*"+installation+"*")
	for _, found := range containers {
		if len(found.Names) > 0 {
			names = append(names, strings.TrimPrefix(found.Names[0], "/"))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), b.explain(err)
}

// Remove implements [sandbox.Backend].
func (b *Backend) Remove(ctx context.Context, name string) error {
	for {
		err := b.client.ContainerRemove(ctx, name, container.RemoveOptions{Force: true, RemoveVolumes: true})
		switch {
		case err == nil || errdefs.IsNotFound(err):
			return os.RemoveAll(string(b.shortcut(name)))
		case !errdefs.IsConflict(err):
			return b.explain(err)
		}
		time.Sleep(50 * time.Millisecond) // another removal is under way
	}
}

// explain says what to do about an engine that cannot be reached.
func (b *Backend) explain(err error) error {
	switch login, noLogin := errors.AsType[loginError](err); {
	case noLogin:
		return login
	case !client.IsErrConnectionFailed(err):
		return err
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("this user may not use the Docker engine at %s: run `sudo usermod -aG docker $USER` and log in again", b.host)
	case strings.HasPrefix(b.host, "tcp://"): // the cause may be a certificate
		return fmt.Errorf("no Docker engine answers at %s: %w", b.host, err)
	}
	return fmt.Errorf("no Docker engine answers at %s: start it, or set DOCKER_HOST and run `corf stop`", b.host)
}
