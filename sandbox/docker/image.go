package docker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"

	"github.com/corf-dev/corf/internal/backoff"
)

// localBase is what `make images` bootstraps where no registry answers.
const localBase = "corf-base:trixie"

const maxFetch = time.Hour

// Prepare pulls or builds the image ahead of its first use, and returns its name.
func (b *Backend) Prepare(ctx context.Context, progress func(line string)) (string, error) {
	if _, err := b.describeEngine(ctx); err != nil {
		return "", err
	}
	if name := b.options.Image; name != "" {
		return name, b.ensurePulled(ctx, name, progress)
	}
	r, err := b.recipe()
	if err != nil {
		return "", err
	}
	return b.ensureBuilt(ctx, r, progress)
}

// ensureImage fetches a missing image, unless progress is nil.
func (b *Backend) ensureImage(ctx context.Context, packages []string, progress func(string)) (image.InspectResponse, error) {
	name, err := b.PreparePackages(ctx, packages, progress)
	if err != nil {
		return image.InspectResponse{}, err
	}
	return b.inspectImage(ctx, name)
}

func (b *Backend) inspectImage(ctx context.Context, name string) (image.InspectResponse, error) {
	found, err := b.client.ImageInspect(ctx, name)
	return found, b.explain(err)
}

// fetchIfMissing calls fetch unless the engine has the image, or progress is nil. A pull or a
// build may be silent for long, so it ends only if the engine stops answering, or after maxFetch.
func (b *Backend) fetchIfMissing(ctx context.Context, name string, progress func(string), fetch func(context.Context) error) error {
	if _, err := b.client.ImageInspect(ctx, name); !errdefs.IsNotFound(err) || progress == nil {
		return b.explain(err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxFetch, fmt.Errorf("image %s is not ready after %v: pull or build it with docker, and name it as the target's image", name, maxFetch))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(b.watchEngine(ctx)) }()

	unlock, err := b.fetching.Lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := b.client.ImageInspect(ctx, name); !errdefs.IsNotFound(err) {
		return b.explain(err) // whoever held the lock has fetched it
	}
	err = fetch(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// watchEngine returns when the engine does not answer, or ctx ends.
func (b *Backend) watchEngine(ctx context.Context) error {
	const interval = 5 * time.Second
	for {
		if err := cmp.Or(backoff.Sleep(ctx, interval), b.ping(ctx)); err != nil {
			return err
		}
	}
}

func (b *Backend) ensurePulled(ctx context.Context, name string, progress func(string)) error {
	if _, err := reference.ParseAnyReference(name); err != nil {
		return fmt.Errorf("%q is not an image's name (%w): write it like python:3.13", name, err)
	}
	return b.fetchIfMissing(ctx, name, progress, func(ctx context.Context) error {
		if err := b.pull(ctx, name, progress); err != nil {
			return fmt.Errorf("image %s is not on the engine and cannot be pulled (%w): check its name and your `docker login`, or fetch it with `docker pull %[1]s`", name, err)
		}
		return nil
	})
}

func (b *Backend) ensureBuilt(ctx context.Context, r recipe, progress func(string)) (string, error) {
	name, err := r.name()
	if err != nil {
		return "", err
	}
	return name, b.fetchIfMissing(ctx, name, progress, func(ctx context.Context) error { return b.buildWithParent(ctx, name, r, progress) })
}

// buildWithParent first builds Corf's default image, if the recipe starts from that.
func (b *Backend) buildWithParent(ctx context.Context, name string, r recipe, progress func(string)) error {
	args := map[string]*string{}
	if r.extendsDefault() {
		parent, err := b.ensureBuilt(ctx, defaultRecipe(), progress)
		if err != nil {
			return err
		}
		args[defaultImageArg] = &parent
	}
	if _, err := b.client.ImageInspect(ctx, localBase); err == nil && r.repository != customRepository {
		args["BASE"] = new(localBase)
	}
	err := b.build(ctx, name, r, args, progress)
	if err == nil {
		return nil
	}
	output := strings.Join(append(lastLines(err), "All the output is in "+b.logPath()), "\n")
	if r.repository == customRepository {
		return fmt.Errorf("building %s failed: %w\n%s", b.options.Dockerfile, err, output)
	}
	return fmt.Errorf("building %s failed (%w): where no registry answers, run `make images` in Corf's source\n%s", name, err, output)
}

func (b *Backend) pull(ctx context.Context, name string, progress func(string)) error {
	progress("Pulling " + name)
	login, loginErr := loginFor(name) // a public image needs none
	messages, err := b.imageClient.ImagePull(ctx, name, image.PullOptions{RegistryAuth: login})
	if err == nil {
		err = b.follow(messages, progress)
	}
	if err != nil && loginErr != nil {
		return fmt.Errorf("%w; %w", err, loginErr)
	}
	return err
}

func (b *Backend) build(ctx context.Context, name string, r recipe, args map[string]*string, progress func(string)) error {
	progress(fmt.Sprintf("Building %s, once. Its output goes to %s", name, b.logPath()))
	options := build.ImageBuildOptions{Tags: []string{name}, BuildArgs: args, AuthConfigs: allLogins(), Remove: true, ForceRemove: true, Version: build.BuilderV1}
	// Corf needs no bridge, so an engine may have none, but a build needs a network.
	if _, err := b.client.NetworkInspect(ctx, network.NetworkBridge, network.InspectOptions{}); errdefs.IsNotFound(err) {
		options.NetworkMode = network.NetworkHost
	}
	archive, writer := io.Pipe()
	defer archive.Close()
	go func() { writer.CloseWithError(r.writeContext(writer)) }()
	response, err := b.imageClient.ImageBuild(ctx, archive, options)
	if err != nil {
		return err
	}
	return b.follow(response.Body, progress)
}
