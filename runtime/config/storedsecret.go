package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/store"
)

const secretsVersion = 1

// secretsFile holds what `corf secrets set` has stored.
type secretsFile struct {
	Secrets []storedSecret `json:"secrets"`
}

type storedSecret struct {
	Target string   `json:"target"`
	Name   string   `json:"name"`
	Value  string   `json:"value"`
	Hosts  []string `json:"hosts,omitempty"`
	Write  string   `json:"write,omitempty"`
	// ForConfig says that the hosts are in corf.yaml. If they are taken out there, commands must not get the value.
	ForConfig bool `json:"forConfig,omitempty"`
}

func secretsPath(dir state.Dir) string { return dir.Path("secrets.json") }

// addStoredSecrets gives the targets their stored secrets. It warns of one that no longer fits the config, and leaves it out.
func (c *Config) addStoredSecrets() error {
	file, err := store.OpenDocument[secretsFile](secretsPath(c.dir), secretsVersion)
	if err != nil {
		return err
	}
	c.writtenSecrets = map[[2]string]Secret{}
	for targetName, target := range c.Targets {
		for name, secret := range target.Secrets {
			c.writtenSecrets[[2]string{targetName, name}] = secret
		}
	}
	c.storedSecrets = file.Get().Secrets
	for _, stored := range c.storedSecrets {
		secret, err := c.merge(stored)
		if err != nil {
			c.Warnings = append(c.Warnings, fmt.Sprintf("the stored secret %s is not used: %v; `corf secrets rm --target %s %[1]s` removes it", stored.Name, err, stored.Target))
			continue
		}
		target := c.Targets[stored.Target]
		target.Secrets = withKey(target.Secrets, stored.Name)
		target.Secrets[stored.Name], c.Targets[stored.Target] = secret, target
	}
	return nil
}

// merge returns a stored secret as its target gets it. Where corf.yaml names its hosts, those hold.
func (c *Config) merge(stored storedSecret) (Secret, error) {
	target, err := c.Target(stored.Target)
	if err != nil {
		return Secret{}, err
	}
	secret := Secret{stored.Value, stored.Hosts, stored.Write}
	_, isVariable := target.Env[stored.Name]
	written := c.writtenSecrets[[2]string{stored.Target, stored.Name}]
	switch {
	case written.Value != "" || isVariable:
		return secret, errors.New("corf.yaml gives it a value already")
	case written.Held() && (secret.Held() || secret.Write != ""):
		return secret, errors.New("corf.yaml says where it may go, so store only its value")
	case written.Held():
		secret.Hosts, secret.Write = written.Hosts, written.Write
	case stored.ForConfig:
		return secret, errors.New("corf.yaml no longer names its hosts")
	}
	return secret, secret.check(stored.Name, target)
}

// StoreSecret stores a secret for a target, in place of any of that name. One that is given no hosts keeps those that it had.
// It returns the secret as the target will get it.
func (c *Config) StoreSecret(target, name string, secret Secret) (merged Secret, err error) {
	switch {
	case !variableName().MatchString(name):
		return secret, errors.New("a secret's name has only letters, digits and _; its value is read from standard input")
	case secret.Value == "":
		return secret, errors.New("the value is empty")
	case !slices.Contains([]string{"", "ask", "allow"}, secret.Write):
		return secret, fmt.Errorf("%q is not one of ask, allow", secret.Write)
	}
	err = state.Update(c.dir, secretsPath(c.dir), secretsVersion, func(file *secretsFile) error {
		stored := storedSecret{target, name, secret.Value, secret.Hosts, secret.Write, c.writtenSecrets[[2]string{target, name}].Held()}
		if old, ok := file.take(target, name); ok && !secret.Held() && !stored.ForConfig {
			stored.Hosts, stored.Write, stored.ForConfig = old.Hosts, cmp.Or(secret.Write, old.Write), old.ForConfig
		}
		file.Secrets = append(file.Secrets, stored)
		merged, err = c.merge(stored)
		if err == nil && merged.Write != "" && !merged.Held() {
			return errors.New("only a secret with hosts asks before a write: name them with --host")
		}
		return err
	})
	return merged, err
}

// RemoveSecret removes a stored secret.
func (c *Config) RemoveSecret(target, name string) error {
	return state.Update(c.dir, secretsPath(c.dir), secretsVersion, func(file *secretsFile) error {
		if _, ok := file.take(target, name); !ok {
			return fmt.Errorf("target %s has no stored secret %q: see `corf secrets list`, and edit corf.yaml for those that are written there", target, name)
		}
		return nil
	})
}

// IsStored reports whether the value of a target's secret comes from `corf secrets set`.
func (c *Config) IsStored(target, name string) bool {
	return c.writtenSecrets[[2]string{target, name}].Value == "" &&
		slices.ContainsFunc(c.storedSecrets, func(s storedSecret) bool { return s.Target == target && s.Name == name })
}

// take removes a secret from the file, and returns it.
func (f *secretsFile) take(target, name string) (storedSecret, bool) {
	i := slices.IndexFunc(f.Secrets, func(s storedSecret) bool { return s.Target == target && s.Name == name })
	if i < 0 {
		return storedSecret{}, false
	}
	taken := f.Secrets[i]
	f.Secrets = slices.Delete(f.Secrets, i, i+1)
	return taken, true
}
