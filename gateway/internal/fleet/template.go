package fleet

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/corf-dev/corf/gateway/internal/apikey"
	"github.com/corf-dev/corf/internal/lazy"
)

// DefaultTag is the tag that a name without one means.
const DefaultTag = "default"

const (
	maxTemplates = 1000
	maxNewTags   = 100 // in one request
)

var validName = lazy.Regexp(`^[\w][\w.-]{0,127}$`)

// Template is a template that a key has built, or a snapshot that it has taken.
type Template struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// Source is the sandbox of which this is a snapshot.
	Source  string         `json:"source,omitempty"`
	Created time.Time      `json:"created"`
	Tags    map[string]Tag `json:"tags"`
}

// Tag names one build of a template. A build is kept for as long as a tag names it.
type Tag struct {
	Build   string    `json:"build"`
	Created time.Time `json:"created"`
	Recipe  Recipe    `json:"recipe"`
}

// Reference returns what creates a sandbox from one of the template's tags.
func (t Template) Reference(tag string) string { return cmp.Or(t.Name, t.ID) + ":" + tag }

// Is reports whether a reference, whose tag is ignored, means this template.
func (t Template) Is(reference string) bool {
	name, _ := splitReference(reference)
	return name == t.ID || t.Name != "" && strings.EqualFold(name, t.Name)
}

// findTag looks a tag up by its name, or by the id of its build.
func (t Template) findTag(name string) (Tag, bool) {
	for label, tag := range t.Tags {
		if label == name || tag.Build == name {
			return tag, true
		}
	}
	return Tag{}, false
}

func splitReference(reference string) (name, tag string) {
	name, tag, _ = strings.Cut(reference, ":")
	return name, cmp.Or(tag, DefaultTag)
}

func checkNames(names ...string) error {
	for _, name := range names {
		if !validName().MatchString(name) {
			return Refuse(ErrInvalid, "%q cannot be a name or a tag: use up to 128 letters, digits, dots, - and _", name)
		}
	}
	return nil
}

func checkTags(tags []string) error {
	if len(tags) > maxNewTags {
		return Refuse(ErrInvalid, "one request can give up to %d tags", maxNewTags)
	}
	return checkNames(tags...)
}

func noTemplate(reference string) error {
	return Refuse(ErrNotFound, "template '%s' not found", reference)
}

// A source is what a reference to a template leads to.
type source struct {
	id, name string
	recipe   Recipe
}

// resolve looks a reference up among the config's templates and the key's own. Its files stay until release is called.
func (f *Fleet) resolve(ctx context.Context, key apikey.Key, reference string) (_ source, release func(), err error) {
	name, tag := splitReference(reference)
	if template, configured := f.config().Templates[name]; configured && tag == DefaultTag {
		if !key.MayUse(name) {
			return source{}, nil, Refuse(ErrForbidden, "the key %s may not use template '%s', only %s", key.Name, name, strings.Join(key.Templates, ", "))
		}
		return source{name, name, Recipe{Base: name, Env: template.Env, Start: template.Start, Ready: template.Ready}}, func() {}, nil
	}
	c, err := f.catalogOf(ctx, key)
	if err != nil {
		return source{}, nil, err
	}
	release = c.files.Hold()
	template := c.find(name)
	if tagged, found := template.findTag(tag); found {
		return source{template.ID, template.Name, tagged.Recipe}, release, nil
	}
	release()
	return source{}, nil, noTemplate(reference)
}

// find returns the template that a reference means, or the zero value, which has no tags.
func (c *catalog) find(reference string) Template {
	all := c.index.Get().Templates
	if i := slices.IndexFunc(all, func(t Template) bool { return t.Is(reference) }); i >= 0 {
		return all[i]
	}
	return Template{}
}

// Templates returns the config's templates that a key may use, by name, and then the key's own, oldest first.
func (f *Fleet) Templates(ctx context.Context, key apikey.Key) ([]Template, error) {
	c, err := f.catalogOf(ctx, key)
	if err != nil {
		return nil, err
	}
	var all []Template
	for _, name := range slices.Sorted(maps.Keys(f.config().Templates)) {
		if key.MayUse(name) {
			build := uuid.NewSHA1(uuid.NameSpaceOID, []byte(name)).String()
			all = append(all, Template{ID: name, Name: name, Created: key.Created, Tags: map[string]Tag{DefaultTag: {build, key.Created, Recipe{Base: name}}}})
		}
	}
	return append(all, c.index.Get().Templates...), nil
}

// SizeOf returns the limits of the sandboxes that a key gets from a recipe.
func (f *Fleet) SizeOf(key apikey.Key, recipe Recipe) Size {
	r, _ := f.withLimits(key, Record{Recipe: recipe}, Size{}) // one whose base is gone has none
	return Size{r.Memory, r.Cores()}
}

// ensureTemplate returns the key's template with a name, which it creates if there is none or the name is empty.
func (f *Fleet) ensureTemplate(c *catalog, name, source string) (template Template, err error) {
	if _, configured := f.config().Templates[strings.ToLower(name)]; configured {
		return template, Refuse(ErrInvalid, "'%s' is the name of one of the gateway's templates: choose another", name)
	}
	err = c.index.Update(func(file *catalogFile) error {
		if i := slices.IndexFunc(file.Templates, func(t Template) bool { return t.Is(name) }); i >= 0 {
			file.Templates[i].Source = source
			template = file.Templates[i]
			return nil
		}
		if len(file.Templates) >= maxTemplates {
			return Refuse(ErrLimit, "the key %s has reached the limit of %d templates and snapshots: delete one", c.key.Name, maxTemplates)
		}
		template = Template{ID: newID(), Name: name, Source: source, Created: time.Now(), Tags: map[string]Tag{}}
		file.Templates = append(file.Templates, template)
		return nil
	})
	return template, err
}

// edit changes a template, or deletes it if change sets its Tags to nil. It frees the builds that no tag names any more.
func (c *catalog) edit(ctx context.Context, reference string, change func(*Template) error) error {
	unused := map[string]bool{}
	err := c.index.Update(func(file *catalogFile) error {
		i := slices.IndexFunc(file.Templates, func(t Template) bool { return t.Is(reference) })
		if i < 0 {
			return noTemplate(reference)
		}
		template := &file.Templates[i]
		for _, tag := range template.Tags {
			unused[tag.Build] = true
		}
		before := file.size()
		if err := change(template); err != nil {
			return err
		}
		if size := file.size(); size > maxCatalog && size > before {
			return Refuse(ErrLimit, "the tags of key %s, each with its variables and commands, would take over %d MiB: remove some", c.key.Name, maxCatalog>>20)
		}
		for _, tag := range template.Tags {
			delete(unused, tag.Build)
		}
		if template.Tags == nil {
			file.Templates = slices.Delete(file.Templates, i, i+1)
		}
		return nil
	})
	if err != nil || len(unused) == 0 {
		return err
	}
	return c.unpin(ctx, slices.Collect(maps.Keys(unused))...)
}

// publish keeps a recipe as a build of a template, under tags. The caller has called Hold on the store.
func (c *catalog) publish(ctx context.Context, template, build string, tags []string, recipe Recipe) error {
	if err := c.files.Pin(ctx, build, recipe.Files); err != nil {
		return err
	}
	err := c.edit(ctx, template, func(t *Template) error {
		for _, tag := range tags {
			t.Tags[tag] = Tag{build, time.Now(), recipe}
		}
		return nil
	})
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrLimit) { // no tag names the build
		return errors.Join(err, c.unpin(ctx, build))
	}
	return err
}

// Snapshot stores the sandbox's files and settings as a template, and returns that with its tag. The reference may be empty.
func (s *Sandbox) Snapshot(ctx context.Context, reference string) (template Template, tag string, err error) {
	name, tag := splitReference(reference)
	if err := checkNames(cmp.Or(name, tag), tag); err != nil {
		return Template{}, "", err
	}
	err = s.capture(ctx, func(c *catalog, r Record) (err error) {
		if template, err = s.fleet.ensureTemplate(c, name, s.id); err != nil {
			return err
		}
		return c.publish(ctx, template.ID, uuid.NewString(), []string{tag}, r.Recipe)
	})
	return template, tag, err
}

// DeleteTemplate deletes one of a key's own templates or snapshots. Sandboxes that were made from it go on.
func (f *Fleet) DeleteTemplate(ctx context.Context, key apikey.Key, reference string) error {
	return f.editOwn(ctx, key, reference, func(t *Template) error {
		t.Tags = nil
		return nil
	})
}

// AddTags gives more tags to the build that a reference names, and returns that build's id.
func (f *Fleet) AddTags(ctx context.Context, key apikey.Key, reference string, tags []string) (build string, err error) {
	if err := checkTags(tags); err != nil {
		return "", err
	}
	err = f.editOwn(ctx, key, reference, func(t *Template) error {
		_, tag := splitReference(reference)
		target, found := t.Tags[tag]
		if !found {
			return noTemplate(reference)
		}
		build, target.Created = target.Build, time.Now()
		for _, tag := range tags {
			t.Tags[tag] = target
		}
		return nil
	})
	return build, err
}

// RemoveTags takes tags from one of a key's own templates.
func (f *Fleet) RemoveTags(ctx context.Context, key apikey.Key, reference string, tags []string) error {
	return f.editOwn(ctx, key, reference, func(t *Template) error {
		for _, tag := range tags {
			delete(t.Tags, tag)
		}
		return nil
	})
}

func (f *Fleet) editOwn(ctx context.Context, key apikey.Key, reference string, change func(*Template) error) error {
	name, _ := splitReference(reference)
	if _, configured := f.config().Templates[name]; configured {
		return Refuse(ErrForbidden, "template '%s' is the gateway's, and only its config changes it", name)
	}
	c, err := f.catalogOf(ctx, key)
	if err != nil {
		return err
	}
	return c.edit(ctx, reference, change)
}

// Template returns the one of [Fleet.Templates] that a reference means. If the reference has a tag, the template must have that.
func (f *Fleet) Template(ctx context.Context, key apikey.Key, reference string) (Template, error) {
	all, err := f.Templates(ctx, key)
	_, tag, _ := strings.Cut(reference, ":")
	for _, template := range all {
		if _, tagged := template.findTag(tag); template.Is(reference) && (tag == "" || tagged) {
			return template, nil
		}
	}
	return Template{}, cmp.Or(err, noTemplate(reference))
}
