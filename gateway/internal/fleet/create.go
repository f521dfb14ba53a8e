package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/corf-dev/corf/gateway/internal/apikey"
	"github.com/corf-dev/corf/internal/backoff"
	"github.com/corf-dev/corf/internal/filetree"
	"github.com/corf-dev/corf/sandbox"
)

const (
	defaultTimeout = 5 * time.Minute
	readyTimeout   = 5 * time.Minute
	minMemory      = 128 << 20
)

// CreateOptions describe a new sandbox.
type CreateOptions struct {
	// Template names one of the config, or one of the key's own templates or snapshots.
	Template string
	// Timeout is how long the sandbox runs unless that is changed. Zero is the default.
	Timeout time.Duration
	Size
	Env, Metadata map[string]string
	Network       Network
	Lifecycle     Lifecycle
	// Request is an idempotency key: while its sandbox lives, another creation with it returns that sandbox.
	Request string
}

// Size replaces a template's limits. Zero keeps one.
type Size struct {
	Memory int64
	CPUs   float64
}

// Create makes a sandbox for a key.
func (f *Fleet) Create(ctx context.Context, key apikey.Key, options CreateOptions) (*Sandbox, error) {
	if options.Request != "" {
		unlock, err := f.requests.Lock(ctx, key.ID+options.Request)
		if err != nil {
			return nil, err
		}
		defer unlock()
		if s := f.createdBy(key, options.Request); s != nil {
			return s, nil
		}
	}
	if err := cmp.Or(options.Network.check(), CheckEnv(options.Env)); err != nil {
		return nil, err
	}
	template, release, err := f.resolve(ctx, key, options.Template)
	if err != nil {
		return nil, err
	}
	defer release()
	template.recipe.Env = merge(template.recipe.Env, options.Env)
	return f.create(ctx, key, options.Size, nil, Record{
		Template: template.id, Alias: template.name, Recipe: template.recipe, Request: options.Request,
		Timeout: options.Timeout, Metadata: options.Metadata, Network: options.Network, Lifecycle: options.Lifecycle,
	})
}

func (f *Fleet) createdBy(key apikey.Key, request string) *Sandbox {
	a := f.accountOf(key)
	f.mu.Lock()
	defer f.mu.Unlock()
	return a.byRequest[request]
}

// create completes a record, and makes its sandbox. It passes lines about slow work to progress, unless that is nil.
func (f *Fleet) create(ctx context.Context, key apikey.Key, size Size, progress func(string), r Record) (*Sandbox, error) {
	r.Timeout = cmp.Or(r.Timeout, min(defaultTimeout, key.Lifetime()))
	if err := checkTimeout(key, 0, r.Timeout); err != nil {
		return nil, err
	}
	r, err := f.withLimits(key, r, size)
	if err != nil {
		return nil, err
	}
	r.ID, r.Key, r.Created, r.Paused = newID(), key.ID, time.Now().Round(0), false
	r.AccessToken, r.TrafficToken = rand.Text(), rand.Text()
	s := f.newSandbox(key, r)
	s.adopted = true
	unlock, err := f.changing.Lock(ctx, s)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := f.admit(s); err != nil {
		s.cancel(err)
		s.timer.Stop()
		return nil, err
	}

	// The work goes on if the client leaves, or an image that takes longer than the client waits would never be ready.
	booting, cancel := context.WithTimeout(s.account.ctx, changeTimeout)
	defer cancel()
	err = s.boot(booting, r, r.Timeout, progress)
	if err == nil && r.Request == "" { // a client with an idempotency key can come back for the sandbox
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return s, nil
}

// withLimits fills in the shape and the limits of a record's sandbox.
func (f *Fleet) withLimits(key apikey.Key, r Record, size Size) (Record, error) {
	settings := f.config()
	template, known := settings.Templates[r.Recipe.Base]
	if !known {
		return r, Refuse(ErrNotFound, "template '%s' not found: it is no longer in the gateway's config", r.Recipe.Base)
	}
	target, shape := settings.TargetOf(template), &r.Recipe.Shape
	switch {
	case size.CPUs < 0 || size.Memory != 0 && size.Memory < minMemory:
		return r, Refuse(ErrInvalid, "a sandbox needs a CPU and at least %s of memory", formatSize(minMemory))
	case !target.Contained() && shape.Image != "":
		return r, Refuse(ErrUnsupported, "images are not supported on bubblewrap: start from the template base")
	case !target.Contained() && key.Runtime != "":
		return r, Refuse(ErrUnsupported, "key %s demands the runtime %s, and runtimes are not supported on bubblewrap", key.Name, key.Runtime)
	case key.Runtime != "" && target.Runtime != "" && key.Runtime != target.Runtime:
		return r, Refuse(ErrForbidden, "key %s demands the runtime %s, and template %s demands %s", key.Name, key.Runtime, r.Recipe.Base, target.Runtime)
	}
	r.Memory, r.CPUs = cmp.Or(size.Memory, shape.Memory, int64(target.Memory)), cmp.Or(size.CPUs, shape.CPUs, target.CPUs)
	// Only a sandbox that names nothing of its own can come from the pool.
	*shape = sandbox.Standalone{Root: target.Root && !key.NoSudo, Image: shape.Image}
	if target.Runtime == "" {
		shape.Runtime = key.Runtime
	}
	if r.Memory != int64(target.Memory) || r.CPUs != target.CPUs {
		shape.Memory, shape.CPUs = r.Memory, r.CPUs
	}
	return r, nil
}

// boot makes the sandbox that a record describes, with its files and its start command, and stores the record.
func (s *Sandbox) boot(ctx context.Context, r Record, timeout time.Duration, progress func(string)) error {
	place := s.Place()
	place.Progress = progress
	if err := s.fleet.runner.CreateStandalone(ctx, place, r.Recipe.Shape); errors.Is(err, sandbox.ErrFull) {
		return Refuse(ErrLimit, "the gateway has as many sandboxes of template %s as it may: try again later", r.Recipe.Base)
	} else if err != nil {
		return err
	}
	if r.Recipe.Files != (filetree.Node{}) {
		if err := s.restoreFiles(ctx, r.Recipe.Files); err != nil {
			return fmt.Errorf("cannot restore the sandbox's files: %w", err)
		}
	}
	if err := s.runStartCommand(ctx, r.Recipe); err != nil {
		return err
	}
	r.Recipe.Files, r.Paused, r.Resumed = filetree.Node{}, false, time.Now()
	r.Ends = r.Resumed.Add(timeout)
	return s.save(r)
}

// runStartCommand starts a recipe's start command, and waits until its ready command succeeds.
func (s *Sandbox) runStartCommand(ctx context.Context, recipe Recipe) error {
	ctx, cancel := context.WithTimeoutCause(ctx, readyTimeout, fmt.Errorf("the ready command '%s' has not succeeded within %v", recipe.Ready, readyTimeout))
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if recipe.Start != "" {
		output, err := s.Start(ctx, Launch{Script: recipe.Start, Login: true})
		if err != nil {
			return fmt.Errorf("cannot run the start command: %w", err)
		}
		s.fleet.spawn(func() {
			if err := output.check(ctx, nil); err != nil {
				fail(fmt.Errorf("the start command '%s' failed: %w", recipe.Start, err))
			}
		})
	}
	pauses := backoff.Policy{Min: 20 * time.Millisecond, Max: time.Second}
	for round := 0; recipe.Ready != ""; round++ {
		err := s.runToEnd(ctx, Launch{Script: recipe.Ready, Login: true, Timeout: readyTimeout}, nil)
		if _, notYet := errors.AsType[exitError](err); !notYet {
			return err
		}
		if backoff.Sleep(ctx, pauses.Delay(round)) != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// CheckEnv refuses variables that no process can have.
func CheckEnv(env map[string]string) error {
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			return Refuse(ErrInvalid, "%q cannot be an environment variable: a name has no = and neither has a NUL", name)
		}
	}
	return nil
}

// merge returns base with the entries of extra, and changes neither.
func merge(base, extra map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, base)
	maps.Copy(merged, extra)
	return merged
}

// newID returns an id that can be part of a host's name, and that nobody can guess.
func newID() string { return strings.ToLower(rand.Text()[:20]) }
