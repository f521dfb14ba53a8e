package docker

import (
	"fmt"

	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/types"
	"github.com/docker/docker/api/types/registry"
)

// loginFor returns what `docker login` stored for an image's registry, since an engine keeps no logins.
// It is empty if there is none, so that Podman turns to its own.
func loginFor(image string) (string, error) {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return "", err
	}
	settings, err := config.Load(configDir())
	if err != nil {
		return "", err
	}
	login, err := settings.GetAuthConfig(reference.Domain(named))
	if err != nil {
		return "", fmt.Errorf("the login to %s cannot be read: %w", reference.Domain(named), err)
	} else if login.Password+login.IdentityToken+login.RegistryToken == "" {
		return "", nil
	}
	return registry.EncodeAuthConfig(forEngine(login))
}

// allLogins is for a build, which may start from any registry's image.
func allLogins() map[string]registry.AuthConfig {
	settings, _ := config.Load(configDir())
	stored, _ := settings.GetAllCredentials()
	logins := map[string]registry.AuthConfig{}
	for server, login := range stored {
		logins[server] = forEngine(login)
	}
	return logins
}

func forEngine(login types.AuthConfig) registry.AuthConfig {
	return registry.AuthConfig{
		Username: login.Username, Password: login.Password, ServerAddress: login.ServerAddress, IdentityToken: login.IdentityToken, RegistryToken: login.RegistryToken,
	}
}
