package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/corf-dev/corf/internal/secret"
	"github.com/corf-dev/corf/sandbox/egress"
)

// Secret is an environment variable of a target's commands. It is written with its keys, or as its value alone.
type Secret struct {
	Value string `yaml:"value"`
	// Hosts are the servers that may get the value. If there are any, commands see only a placeholder.
	Hosts []string `yaml:"hosts"`
	// Write says what happens to a request that carries the secret and is not a read.
	Write string `yaml:"write" oneof:"ask allow"`
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Secret) UnmarshalText(text []byte) error {
	*s = Secret{Value: string(text)}
	return nil
}

// UnmarshalYAML accepts both forms.
func (s *Secret) UnmarshalYAML(decode func(any) error) error {
	if decode(&s.Value) == nil {
		return nil
	}
	type keys Secret
	if err := decode((*keys)(s)); err != nil {
		return err
	}
	s.Hosts = append([]string{}, s.Hosts...) // not nil, so that a forgotten list is an error
	return nil
}

// Held reports whether the value stays in the gateway, so that commands get only a placeholder.
func (s Secret) Held() bool { return s.Hosts != nil }

// Addresses returns the hosts, each with a port.
func (s Secret) Addresses() []string { return withPort(s.Hosts, 443) }

// SSHAddresses returns the hosts of SSHAgent, each with a port.
func (t Target) SSHAddresses() []string { return withPort(t.SSHAgent, 22) }

func withPort(hosts []string, port uint16) (addresses []string) {
	for _, host := range hosts {
		addresses = append(addresses, egress.WithPort(host, port))
	}
	return addresses
}

// SecretValues returns the values of all of the target's secrets.
func (t Target) SecretValues() (values []string) {
	for _, s := range t.Secrets {
		values = append(values, s.Value)
	}
	return values
}

// check returns what is wrong with a secret of a target.
func (s Secret) check(name string, target Target) error {
	switch {
	case !s.Held():
		return nil
	case !variableName().MatchString(name):
		return errors.New("a secret's name has only letters, digits and _")
	case len(s.Hosts) == 0:
		return errors.New("name the hosts that may get it, as in hosts: [github.com], or write the value alone to give it to commands")
	case !target.Isolated():
		return fmt.Errorf("the commands of a %s target do not go through the gateway, so a secret cannot have hosts there", target.Kind)
	case strings.ContainsFunc(s.Value, unicode.IsControl):
		return errors.New("the value has a line break or another control character, which no header can carry")
	case s.Value != "" && len(s.Value) < secret.MinLength:
		return fmt.Errorf("a value of under %d characters cannot be told from a reply's other text", secret.MinLength)
	}
	for _, host := range s.Hosts {
		if err := egress.CheckHost(host); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) validateSecrets(s *source, key string, target Target) {
	for name, value := range target.Secrets {
		if err := value.check(name, target); err != nil {
			s.fail(key+".secrets."+name, "%v", err)
		} else if value.Held() && value.Value == "" {
			c.Warnings = append(c.Warnings, s.at(key+".secrets."+name, "it has no value, so commands do not get it: run `corf secrets set "+name+"`"))
		}
	}
	for _, host := range target.SSHAgent {
		if err := egress.CheckHost(host); err != nil {
			s.fail(key+".sshAgent", "%v", err)
		}
	}
	if slices.ContainsFunc(target.SSHAgent, func(host string) bool { return strings.Contains(host, "*") }) {
		s.fail(key+".sshAgent", "each host is known by its own key, so name them without a wildcard")
	}
	if len(target.SSHAgent) > 0 && !target.Isolated() {
		s.fail(key+".sshAgent", "the commands of a %s target do not go through the gateway, and use their own machine's agent", target.Kind)
	}
}
