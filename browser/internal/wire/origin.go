package wire

import (
	"cmp"
	"errors"
	"net"
	"net/url"

	"github.com/corf-dev/corf/internal/lazy"
)

var (
	// origin matches a URL up to its path, since Chromium accepts paths that url.Parse refuses.
	origin       = lazy.Regexp(`^[^/]*//[^/?#\\]*`)
	defaultPorts = map[string]string{"http": "80", "https": "443"}
)

// Origin returns the scheme, host and port of an http or https URL.
func Origin(rawURL string) (*url.URL, error) {
	parsed, err := url.Parse(origin().FindString(rawURL))
	if err != nil || defaultPorts[parsed.Scheme] == "" || parsed.Hostname() == "" {
		return nil, errors.New("not an http or https URL")
	}
	return &url.URL{Scheme: parsed.Scheme, Host: net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), defaultPorts[parsed.Scheme]))}, nil
}
