package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/corf-dev/corf/gateway/internal/apikey"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/config"
)

const (
	// buildTimeout bounds a build. Its status and log are kept for at least twice that long after it was requested.
	buildTimeout = time.Hour
	maxLogLines  = 10_000
	maxLogLine   = 2 << 10
	maxLogSize   = 2 << 20
	maxBuilds    = 200 // that one key may have asked for within twice the timeout
)

// sdkImages maps E2B's own images, from which most of its users' templates start, to the templates that stand in for them.
var sdkImages = map[string]string{"": config.BaseTemplate, "e2bdev/base": config.BaseTemplate, "e2bdev/code-interpreter": config.InterpreterTemplate}

// The states of a build.
const (
	BuildWaiting = "waiting"
	BuildRunning = "building"
	BuildReady   = "ready"
	BuildFailed  = "error"
)

// Plan says how to build a template.
type Plan struct {
	// FromImage or FromTemplate is where the build starts.
	FromImage, FromTemplate string
	Steps                   []Step
	Start, Ready            string
}

// LogLine is a line of a build's log.
type LogLine struct {
	Time time.Time
	Text string
}

// BuildStatus is how far a build has come.
type BuildStatus struct {
	State string
	Log   []LogLine
	// Err says why the build has failed, and Step where: in "base", in a step by its number from 1, or in "finalize".
	Err  error
	Step string
}

// Build is one build of a key's template. Only its result is stored.
type Build struct {
	ID       string
	Template Template
	Tags     []string

	key       apikey.Key
	size      Size
	requested time.Time

	mu        sync.Mutex
	status    BuildStatus
	logSize   int // the bytes in status.Log
	logIsFull bool
}

// NewBuild prepares a build of the template with a name, which may have a tag. It waits for [Fleet.StartBuild].
func (f *Fleet) NewBuild(ctx context.Context, key apikey.Key, reference string, tags []string, size Size) (*Build, error) {
	if key.NoBuild {
		return nil, Refuse(ErrForbidden, "the key %s may not build templates", key.Name)
	}
	name, tag := splitReference(reference)
	if strings.Contains(reference, ":") || len(tags) == 0 {
		tags = append([]string{tag}, tags...)
	}
	if err := cmp.Or(checkNames(name), checkTags(tags)); err != nil {
		return nil, err
	}
	c, err := f.catalogOf(ctx, key)
	if err != nil {
		return nil, err
	}
	template, err := f.ensureTemplate(c, name, "")
	if err != nil {
		return nil, err
	}
	b := &Build{ID: uuid.NewString(), Template: template, Tags: tags, key: key, size: size, requested: time.Now(), status: BuildStatus{State: BuildWaiting}}
	f.dropUploads(func(u *upload) bool { return time.Since(u.offered) > 2*buildTimeout })
	return b, f.addBuild(b)
}

func (f *Fleet) addBuild(b *Build) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.builds, func(_ string, old *Build) bool { return time.Since(old.requested) > 2*buildTimeout })
	others := slices.DeleteFunc(slices.Collect(maps.Values(f.builds)), func(other *Build) bool { return other.key.ID != b.key.ID })
	if len(others) >= maxBuilds {
		return Refuse(ErrLimit, "the key %s has reached the limit of %d builds in %v", b.key.Name, maxBuilds, 2*buildTimeout)
	}
	f.builds[b.ID] = b
	return nil
}

func (f *Fleet) findBuild(key apikey.Key, id string) (*Build, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if b := f.builds[id]; b != nil && b.key.ID == key.ID {
		return b, nil
	}
	return nil, Refuse(ErrNotFound, "build '%s' not found: if the gateway has restarted since it began, build the template again", id)
}

// BuildStatus returns how far a build of a key's template has come.
func (f *Fleet) BuildStatus(ctx context.Context, key apikey.Key, template, id string) (BuildStatus, error) {
	b, err := f.findBuild(key, id)
	if err == nil {
		return b.currentStatus(), nil
	}
	_, release, resolveErr := f.resolve(ctx, key, template+":"+id)
	if resolveErr != nil {
		return BuildStatus{}, err
	}
	release()
	return BuildStatus{State: BuildReady}, nil
}

// StartBuild carries a plan out in the background, in a sandbox that counts as one of the key's.
func (f *Fleet) StartBuild(key apikey.Key, id string, plan Plan) error {
	b, err := f.findBuild(key, id)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.status.State != BuildWaiting {
		return Refuse(ErrInvalid, "build '%s' has been started already", id)
	}
	b.status.State = BuildRunning
	f.spawn(func() {
		ctx, cancel := context.WithTimeoutCause(f.accountOf(key).ctx, buildTimeout, fmt.Errorf("the build took more than %v", buildTimeout))
		defer cancel()
		step, err := f.build(ctx, b, plan)
		f.releaseUploads(b, plan)
		b.finish(step, err)
	})
	return nil
}

func (b *Build) currentStatus() BuildStatus {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.status
}

func (b *Build) finish(step string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.status.State = BuildReady
	if err != nil {
		b.status.State, b.status.Step, b.status.Err = BuildFailed, step, err
	}
}

func (b *Build) log(lines string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for line := range strings.Lines(lines) {
		if b.logIsFull {
			return
		}
		if len(b.status.Log) == maxLogLines || b.logSize >= maxLogSize {
			line, b.logIsFull = "The rest of the log is left out.", true
		}
		// The clone lets go of the rest of the output that the line came in.
		line = strings.Clone(text.Shorten(strings.TrimRight(line, "\r\n"), maxLogLine))
		b.status.Log = append(b.status.Log, LogLine{time.Now(), line})
		b.logSize += len(line)
	}
}

// build returns the step at which it has failed, if it has.
func (f *Fleet) build(ctx context.Context, b *Build, plan Plan) (step string, err error) {
	s, start, err := f.createBuilder(ctx, b, plan)
	if err != nil {
		return "base", err
	}
	defer func() { logFailure(s.Kill(f.ctx), s.id) }()
	for i, step := range plan.Steps {
		b.log(fmt.Sprintf("[%d/%d] %s", i+1, len(plan.Steps), step))
		if err := s.runStep(ctx, b, step); err != nil {
			return strconv.Itoa(i + 1), s.Explain(err)
		}
	}
	if plan.Start+plan.Ready != "" {
		start.Start, start.Ready = cmp.Or(plan.Start, start.Start), plan.Ready
	}
	return "finalize", s.finishBuild(ctx, b, start)
}

// createBuilder makes the sandbox in which a build's steps run. It also returns the recipe that the plan starts from.
func (f *Fleet) createBuilder(ctx context.Context, b *Build, plan Plan) (*Sandbox, Recipe, error) {
	reference, image := plan.FromTemplate, ""
	if reference == "" {
		reference, image = f.templateForImage(plan.FromImage)
	}
	if image != "" && !b.key.MayBuildFrom(image) {
		return nil, Recipe{}, Refuse(ErrForbidden, "the key %s may not build from image '%s', only from %s", b.key.Name, image, strings.Join(b.key.Images, ", "))
	}
	from, release, err := f.resolve(ctx, b.key, reference)
	if err != nil {
		return nil, Recipe{}, err
	}
	defer release()
	recipe := from.recipe
	recipe.Shape.Image, recipe.Start, recipe.Ready = cmp.Or(image, recipe.Shape.Image), "", ""
	b.log("FROM " + cmp.Or(image, reference))
	s, err := f.create(ctx, b.key, b.size, b.log, Record{Template: from.id, Recipe: recipe, Building: true, Timeout: min(buildTimeout, b.key.Lifetime())})
	return s, from.recipe, err
}

// templateForImage returns the template of the config that has an image or, if none has, the base template and the image.
func (f *Fleet) templateForImage(image string) (template, ownImage string) {
	if name, _ := splitReference(image); sdkImages[name] != "" {
		return sdkImages[name], ""
	}
	templates := f.config().Templates
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		if templates[name].Image == image {
			return name, ""
		}
	}
	return config.BaseTemplate, image
}

// finishBuild publishes the sandbox's files, if the start command works.
func (s *Sandbox) finishBuild(ctx context.Context, b *Build, start Recipe) error {
	// The files are taken first, so that they hold no lock or pid file of the start command's.
	return s.capture(ctx, func(c *catalog, r Record) error {
		r.Recipe.Start, r.Recipe.Ready = start.Start, start.Ready
		if err := s.runStartCommand(ctx, r.Recipe); err != nil {
			return err
		}
		return c.publish(ctx, b.Template.ID, b.ID, b.Tags, r.Recipe)
	})
}
