package config

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/corf-dev/corf/internal/lazy"
	"github.com/corf-dev/corf/internal/paths"
	"github.com/corf-dev/corf/internal/state"
)

// Mount shows a file or a directory of the gateway's machine in a target's sandboxes.
// It is written with its keys, or as SOURCE[:TARGET][:ro|rw].
type Mount struct {
	Source string `yaml:"source"`
	// Target is the source's own path by default.
	Target   string `yaml:"target"`
	Writable bool   `yaml:"writable"`
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Mount) UnmarshalText(text []byte) error {
	paths, writable := strings.CutSuffix(strings.TrimSuffix(string(text), ":ro"), ":rw")
	source, target, _ := strings.Cut(paths, ":")
	if source == "" || strings.Contains(target, ":") {
		return fmt.Errorf("%q is not a mount: write it like ~/data:/data, with :rw at its end to make it writable", text)
	}
	*m = Mount{source, target, writable}
	return nil
}

// UnmarshalYAML accepts both forms.
func (m *Mount) UnmarshalYAML(decode func(any) error) error {
	var text string
	if decode(&text) == nil {
		return m.UnmarshalText([]byte(text))
	}
	type keys Mount
	return decode((*keys)(m))
}

func (m *Mount) fillDefaults(dir state.Dir) (err error) {
	m.Source, err = absolute(dir, m.Source)
	m.Target = path.Clean(cmp.Or(m.Target, m.Source))
	return err
}

// reservedPaths are the places in a sandbox that no mount may cover.
var reservedPaths = []string{"/", "/corf", "/corf/bin", "/corf/home", "/dev", "/etc", "/proc", "/skills", "/sys", "/tmp", "/workspace"}

func (c *Config) validateMount(s *source, key string, mount Mount) {
	switch {
	case mount.Source == "":
		s.fail(key, "a mount needs a source")
	case !path.IsAbs(mount.Target):
		s.fail(key, "the target %q is not an absolute path: write it like /data", mount.Target)
	case slices.Contains(reservedPaths, mount.Target) || paths.Within("/workspace", mount.Target):
		s.fail(key, "a sandbox needs %s for itself: choose another target, such as /data", mount.Target)
	case paths.Contains(mount.Source, string(c.dir)):
		s.fail(key, "%s holds the state directory, so commands could read the token: name a directory next to it", mount.Source)
	}
	for id, agent := range c.Agents {
		if mount.Source != agent.Workspace && paths.Within(agent.Workspace, mount.Source) {
			s.fail(key, "%s lies in the workspace of agent %s, who could replace it with a link to any other file", mount.Source, id)
		}
	}
}

var variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)

// validateAdditions checks what a target adds to the default sandbox, and that its kind can do that.
func (c *Config) validateAdditions(s *source, key string, target Target) {
	for name := range target.Env {
		if _, isSecret := target.Secrets[name]; isSecret {
			s.fail(key+".env."+name, "it is one of the target's secrets too: keep one of the two")
		} else if !variableName().MatchString(name) {
			s.fail(key+".env."+name, "a variable's name has only letters, digits and _")
		}
	}
	for _, mount := range target.Mounts {
		c.validateMount(s, key+".mounts", mount)
	}
	if len(target.Mounts) > 0 && target.Kind != "docker" && target.Kind != "bwrap" {
		s.fail(key+".mounts", "a %s target cannot mount a directory of this machine: only docker and bwrap can", target.Kind)
	}
	if target.Root && !target.Contained() {
		s.fail(key+".root", "a %s target has no root of its own to give: only docker and kubernetes have", target.Kind)
	}
}
