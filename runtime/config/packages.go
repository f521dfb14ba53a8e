package config

import (
	"slices"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/shellguard"
)

const packagesVersion = 1

// packagesFile holds the packages that the owner has allowed when asked. It is read at each use, so it may be edited.
type packagesFile struct {
	Targets map[string][]string `json:"targets"`
}

func packagesPath(dir state.Dir) string { return dir.Path("packages.json") }

// PackagesOf returns the packages in a target's sandboxes, sorted: those that it lists, and those that the owner has allowed since.
func (c *Config) PackagesOf(target string) ([]string, error) {
	if c.Targets[target].Kind != "docker" {
		return nil, nil
	}
	file, err := store.OpenDocument[packagesFile](packagesPath(c.dir), packagesVersion)
	if err != nil {
		return nil, err
	}
	return union(c.Targets[target].Packages, file.Get().Targets[target]), nil
}

// AddPackages stores that a target's later sandboxes get packages.
func (c *Config) AddPackages(target string, packages []string) error {
	return state.Update(c.dir, packagesPath(c.dir), packagesVersion, func(file *packagesFile) error {
		file.Targets = withKey(file.Targets, target)
		file.Targets[target] = union(file.Targets[target], packages)
		return nil
	})
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (t Target) validatePackages(s *source, key string) {
	for _, name := range t.Packages {
		if !shellguard.IsPackage(name) {
			s.fail(key, "%q is not the name of a Debian package: list each on its own, as in [jq, postgresql-client]", name)
		}
	}
	if len(t.Packages) > 0 && t.Kind != "docker" {
		s.fail(key, "Corf builds no image for a %s target: only docker can have packages", t.Kind)
	}
}
