package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"
)

// localBase is what `make images` bootstraps where no registry answers.
const localBase = "corf-base:trixie"

// Prepare pulls or builds the image ahead of its first use, and returns its name.
func (b *Backend) Prepare(ctx context.Context, progress func(line string)) (string, error) {
	b.imageMu.Lock()
	defer b.imageMu.Unlock()
	if name := b.options.Image; name != "" {
		return name, b.ensurePulled(ctx, name, progress)
	}
	r, err := b.recipe()
	if err != nil {
		return "", err
	}
	return b.ensureBuilt(ctx, r, progress)
}

// ensureImage fetches a missing image only if someone watches the progress.
func (b *Backend) ensureImage(ctx context.Context, progress func(string)) (image.InspectResponse, error) {
	name, err := b.Prepare(ctx, progress)
	if err != nil {
		return image.InspectResponse{}, err
	}
	return b.client.ImageInspect(ctx, name)
}

func (b *Backend) ensurePulled(ctx context.Context, name string, progress func(string)) error {
	if _, err := reference.ParseAnyReference(name); err != nil {
		return fmt.Errorf("%q is not an image's name (%w): write it like python:3.13", name, err)
	}
	if _, err := b.client.ImageInspect(ctx, name); !errdefs.IsNotFound(err) || progress == nil {
		return b.explain(err)
	}
	if err := b.pull(ctx, name, progress); err != nil {
		return fmt.Errorf("image %s is not on the engine and cannot be pulled (%w): check its name and your `docker login`, or fetch it with `docker pull %[1]s`", name, err)
	}
	return nil
}

func (b *Backend) ensureBuilt(ctx context.Context, r recipe, progress func(string)) (string, error) {
	name, err := r.name()
	if err != nil {
		return "", err
	}
	if _, err := b.client.ImageInspect(ctx, name); !errdefs.IsNotFound(err) || progress == nil {
		return name, b.explain(err)
	}
	args := map[string]*string{}
	if r.extendsDefault() {
		parent, err := b.ensureBuilt(ctx, defaultRecipe(), progress)
		if err != nil {
			return "", err
		}
		args[defaultImageArg] = &parent
	}
	if _, err := b.client.ImageInspect(ctx, localBase); err == nil && r.repository != customRepository {
		args["BASE"] = new(localBase)
	}
	switch err := b.build(ctx, name, r, args, progress); {
	case err == nil:
		return name, nil
	case r.repository == customRepository:
		return "", fmt.Errorf("building %s failed: %w", b.options.Dockerfile, err)
	default:
		return "", fmt.Errorf("building %s failed (%w): where no registry answers, run `make images` in Corf's source", name, err)
	}
}

func (b *Backend) pull(ctx context.Context, name string, progress func(string)) error {
	progress("Pulling " + name)
	login, loginErr := loginFor(name) // a public image needs none
	messages, err := b.client.ImagePull(ctx, name, image.PullOptions{RegistryAuth: login})
	if err == nil {
		err = follow(messages, progress)
	}
	if err != nil && loginErr != nil {
		return fmt.Errorf("%w; %w", err, loginErr)
	}
	return err
}

func (b *Backend) build(ctx context.Context, name string, r recipe, args map[string]*string, progress func(string)) error {
	progress("Building " + name + ", once")
	options := build.ImageBuildOptions{Tags: []string{name}, BuildArgs: args, AuthConfigs: allLogins(), Remove: true, ForceRemove: true, Version: build.BuilderV1}
	// Corf needs no bridge, so an engine may have none, but a build needs a network.
	if _, err := b.client.NetworkInspect(ctx, network.NetworkBridge, network.InspectOptions{}); errdefs.IsNotFound(err) {
		options.NetworkMode = network.NetworkHost
	}
	archive, writer := io.Pipe()
	defer archive.Close()
	go func() { writer.CloseWithError(r.writeContext(writer)) }()
	response, err := b.client.ImageBuild(ctx, archive, options)
	if err != nil {
		return err
	}
	return follow(response.Body, progress)
}

// follow shows the messages of a pull or a build, in which its failure also comes.
func follow(messages io.ReadCloser, progress func(string)) error {
	defer messages.Close()
	for decoder := json.NewDecoder(messages); ; {
		var message struct {
			Stream, Status, ID string
			ProgressDetail     struct{ Current int64 }
			ErrorDetail        *struct{ Message string }
		}
		switch err := decoder.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case message.ErrorDetail != nil:
			return errors.New(message.ErrorDetail.Message)
		case message.ProgressDetail.Current > 0:
			continue
		}
		for line := range strings.Lines(message.Stream + message.ID + " " + message.Status) {
			if line = strings.TrimSpace(line); line != "" {
				progress(line)
			}
		}
	}
}
