package config

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/corf-dev/corf/internal/lazy"
	"github.com/corf-dev/corf/runtime/session"
)

// The templates that exist without a config.
const (
	BaseTemplate        = "base"
	InterpreterTemplate = "code-interpreter-v1"
)

const templatePrefix = "template/"

var templateName = lazy.Regexp(`^[a-z0-9][a-z0-9._-]{0,63}$`)

// SandboxAPI says under which names programs and browsers reach the sandbox API.
type SandboxAPI struct {
	// URL is the gateway's address as programs see it. By default it is where the gateway listens.
	URL string `yaml:"url"`
	// Domain is the name, with a port if need be, below which sandboxes' ports are served. By default it is localhost.
	Domain string `yaml:"domain"`
}

// Template is a kind of sandbox that the sandbox API creates.
type Template struct {
	// Target names the one whose back end is used, and whose limits are the defaults. Its secrets and mounts are not shared.
	Target     string  `yaml:"target"`
	Image      string  `yaml:"image"`
	Dockerfile string  `yaml:"dockerfile"`
	Runtime    string  `yaml:"runtime"`
	Memory     Bytes   `yaml:"memory"`
	CPUs       float64 `yaml:"cpus"`
	Pids       int64   `yaml:"pids"`

	Pool         *int `yaml:"pool"`
	MaxSandboxes int  `yaml:"maxSandboxes"`

	Env map[string]string `yaml:"env"`
	// Start runs in the background in each new sandbox. Its creation ends once Ready has succeeded.
	Start string `yaml:"start"`
	Ready string `yaml:"ready"`
}

// TemplateTarget returns the name of the target that holds a template's sandboxes.
func TemplateTarget(template string) string { return templatePrefix + template }

// TargetOf returns the settings of the target that holds a template's sandboxes.
func (c *Config) TargetOf(t Template) Target {
	host := c.Targets[t.Target]
	target := Target{
		Kind: host.Kind, Runtime: cmp.Or(t.Runtime, host.Runtime), Kubernetes: host.Kubernetes, Ask: "on-miss", Syntax: "standard",
		Image: t.Image, Dockerfile: t.Dockerfile, Pool: t.Pool, MaxSandboxes: t.MaxSandboxes, Root: host.Kind == "docker" || host.Root,
		Memory: cmp.Or(t.Memory, host.Memory), CPUs: cmp.Or(t.CPUs, host.CPUs), Pids: cmp.Or(t.Pids, host.Pids),
	}
	if host.Kind == "kubernetes" { // a cluster builds no image
		target.Image = cmp.Or(t.Image, host.Image)
	}
	return target
}

// TargetNamed returns the settings behind a lease's target, which may be one of browsers or of a template.
func (c *Config) TargetNamed(name string) Target {
	if template, isTemplate := strings.CutPrefix(name, templatePrefix); isTemplate {
		return c.TargetOf(c.Templates[template])
	}
	name, _ = CommandTarget(name)
	return c.Targets[name]
}

// fillTemplates adds the built-in templates, if there is a sandbox target to run them on.
func (c *Config) fillTemplates() (err error) {
	host := c.Agents[session.Main].Target
	if c.Targets[DefaultTarget].Isolated() {
		host = DefaultTarget
	}
	if c.Targets[host].Isolated() {
		c.Templates = withKey(withKey(c.Templates, BaseTemplate), InterpreterTemplate)
	}
	for name, template := range c.Templates {
		if template.Dockerfile, err = absolute(c.dir, template.Dockerfile); err != nil {
			return err
		}
		if name == BaseTemplate {
			template.Pool = cmp.Or(template.Pool, new(2))
		}
		template.Target, template.Pool = cmp.Or(template.Target, host), cmp.Or(template.Pool, new(0))
		template.MaxSandboxes = cmp.Or(template.MaxSandboxes, 1000)
		c.Templates[name] = template
	}
	return nil
}

func (c *Config) validateTemplates(s *source) {
	for name, template := range c.Templates {
		key := "templates." + name
		switch host, err := c.Target(template.Target); {
		case !templateName().MatchString(name):
			s.fail(key, "a template's name has only lower-case letters, digits, dots, - and _")
		case err != nil:
			s.fail(key+".target", "%v", err)
		case !host.Isolated():
			s.fail(key+".target", "target %q is no sandbox: name a docker, bwrap or kubernetes target", template.Target)
		case template.Runtime != "" && !host.Contained():
			s.fail(key+".runtime", "target %q has no runtimes: name a docker or kubernetes target", template.Target)
		case template.Dockerfile != "" && host.Kind == "kubernetes":
			s.fail(key+".dockerfile", "a cluster builds no image: push one, and name it as the template's image")
		case template.Image+template.Dockerfile != "" || template.Memory != 0 || template.CPUs != 0 || template.Pids != 0:
			c.validateTarget(s, key, c.TargetOf(template))
		}
	}
	for name := range c.Targets {
		if strings.HasPrefix(name, templatePrefix) {
			s.fail("targets."+name, "names that start with %s are for templates: choose another", templatePrefix)
		}
	}
	c.SandboxAPI.validate(s)
}

func (a SandboxAPI) validate(s *source) {
	if address, _ := url.Parse(a.URL); a.URL != "" && (!isHTTPURL(a.URL) || strings.Trim(address.Path, "/") != "") {
		s.fail("sandboxApi.url", "%q is not an address without a path: write it like https://sandboxes.example.com", a.URL)
	}
	if strings.ContainsAny(a.Domain, "/* ") {
		s.fail("sandboxApi.domain", "%q is not a name: write it like ports.example.com, or ports.example.com:8443", a.Domain)
	}
}
