package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"

	"github.com/corf-dev/corf/internal/login"
	"github.com/corf-dev/corf/internal/loopback"
	"github.com/corf-dev/corf/internal/state"
)

// Provider is a server that offers models.
type Provider struct {
	API     string   `yaml:"api" oneof:"openai openai-responses anthropic"`
	BaseURL string   `yaml:"baseUrl"`
	Keys    []string `yaml:"keys"`
	// Headers are added to each request.
	Headers map[string]string `yaml:"headers"`
	// ContextWindow and MaxTokens are the defaults for models that have no entry in Models.
	ContextWindow int               `yaml:"contextWindow"`
	MaxTokens     int               `yaml:"maxTokens"`
	Models        map[string]Limits `yaml:"models"`
	OAuth         *OAuth            `yaml:"oauth"`

	// Login is set if `corf login` has stored tokens.
	Login *login.Account `yaml:"-"`
}

// Bearer returns the provider's first key, or else the token of its login. It is empty for a server that needs none.
func (p Provider) Bearer(ctx context.Context) (string, error) {
	if len(p.Keys) == 0 && p.Login != nil {
		return p.Login.Token(ctx)
	}
	return cmp.Or(p.Keys...), nil
}

// maxResponse bounds what Do reads. A batch of embeddings takes a few MiB.
const maxResponse = 32 << 20

// Do sends an HTTP request with the provider's headers. Reading more than 32 MiB of its response fails.
func (p Provider) Do(request *http.Request) (*http.Response, error) {
	for name, value := range p.Headers {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxResponse)
	}
	return response, err
}

// Secrets returns the provider's keys, its OAuth client's secret, and the headers whose names suggest a credential.
func (p Provider) Secrets() []string {
	return slices.Concat(p.Keys, p.OAuth.secrets(), credentialsIn(p.Headers))
}

// credentialsIn returns the values of the headers or variables whose names suggest a credential.
func credentialsIn(values map[string]string) (secrets []string) {
	for name, value := range values {
		if slices.ContainsFunc([]string{"auth", "key", "token", "secret", "password"}, func(word string) bool { return strings.Contains(strings.ToLower(name), word) }) {
			secrets = append(secrets, strings.TrimPrefix(value, "Bearer "))
		}
	}
	return secrets
}

// Limits are a model's context window and maximum output, in tokens, and its price.
type Limits struct {
	ContextWindow int    `yaml:"contextWindow"`
	MaxTokens     int    `yaml:"maxTokens"`
	Price         *Price `yaml:"price"`
}

// OAuth is a client that the user has registered with a provider.
type OAuth struct {
	AuthURL      string   `yaml:"authUrl"`
	TokenURL     string   `yaml:"tokenUrl"`
	ClientID     string   `yaml:"clientId"`
	ClientSecret string   `yaml:"clientSecret"`
	Scopes       []string `yaml:"scopes"`
	RedirectURL  string   `yaml:"redirectUrl"`
}

func (o *OAuth) secrets() []string {
	if o == nil {
		return nil
	}
	return []string{o.ClientSecret}
}

// missingKeyError means that a provider is known, but has no key or login yet.
type missingKeyError struct{ error }

// Model resolves a "provider/model" reference, split at its first slash. The returned provider has that model's limits.
func (c *Config) Model(ref string) (provider Provider, model string, err error) {
	name, model, _ := strings.Cut(ref, "/")
	switch {
	case ref == "":
		return provider, "", errors.New(noModelAdvice())
	case model == "":
		return provider, "", fmt.Errorf("%q does not name its provider: write provider/model", ref)
	}
	provider, err = lookUp("provider", c.Providers, name)
	window := defaultWindow
	p, known := findPreset(name)
	if known {
		window = p.window(model)
	}
	provider.ContextWindow = cmp.Or(provider.Models[model].ContextWindow, provider.ContextWindow, window)
	provider.MaxTokens = cmp.Or(provider.Models[model].MaxTokens, provider.MaxTokens)
	if canLogIn := provider.OAuth != nil || name == "openrouter" && err != nil; canLogIn && provider.Login == nil && len(provider.Keys) == 0 {
		err = missingKeyError{fmt.Errorf("provider %s has no key: run `corf login %[1]s`", name)}
	} else if err != nil && known {
		err = missingKeyError{fmt.Errorf("provider %s needs %s: export it and restart the gateway (`corf stop`)", name, p.variable)}
	}
	return provider, model, err
}

func noModelAdvice() string {
	var variables []string
	for _, p := range presets {
		variables = append(variables, p.variable)
	}
	return "no model is set up: run `corf login`, or export one of " + strings.Join(variables, ", ") +
		" and restart the gateway (`corf stop`), or set agents.main.model in corf.yaml"
}

// Refs returns, sorted, every model that the config names and each preset's default.
func (c *Config) Refs() (refs []string) {
	for _, agent := range c.Agents {
		refs = append(append(refs, agent.Model, agent.Subagents.Model), agent.Fallbacks...)
	}
	for name, provider := range c.Providers {
		if p, known := findPreset(name); known {
			refs = append(refs, name+"/"+p.model)
		}
		for model := range provider.Models {
			refs = append(refs, name+"/"+model)
		}
	}
	slices.Sort(refs)
	return slices.DeleteFunc(slices.Compact(refs), func(ref string) bool { return ref == "" })
}

// Account returns the settings for logging in to a provider.
func (c *Config) Account(dir state.Dir, name string) (*login.Account, error) {
	p, _ := findPreset(name)
	provider := c.Providers[name]
	account := &login.Account{Dir: dir, Provider: name, BaseURL: strings.TrimRight(cmp.Or(provider.BaseURL, p.baseURL), "/")}
	if o := provider.OAuth; o != nil {
		endpoint := oauth2.Endpoint{AuthURL: o.AuthURL, TokenURL: o.TokenURL}
		if o.ClientSecret == "" {
			endpoint.AuthStyle = oauth2.AuthStyleInParams
		}
		account.Client = oauth2.Config{ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scopes: o.Scopes, RedirectURL: o.RedirectURL, Endpoint: endpoint}
	} else if name != "openrouter" {
		return nil, fmt.Errorf("%q has no login: give it a key, or set authUrl, tokenUrl and your own clientId under providers.%[1]s.oauth in corf.yaml", name)
	}
	return account, nil
}

// storedLogin returns the provider's account if the user has logged in to it, and otherwise nil.
func (c *Config) storedLogin(name string) *login.Account {
	account, err := c.Account(c.dir, name)
	if err != nil {
		return nil
	}
	if loggedIn, err := account.LoggedIn(); loggedIn {
		return account
	} else if err != nil && !slices.Contains(c.Warnings, err.Error()) {
		c.Warnings = append(c.Warnings, err.Error())
	}
	return nil
}

// addProviders fills in the configured providers from the presets, and adds those that have a key in the environment or
// a login. It returns the default model of the first preset in use.
func (c *Config) addProviders() (defaultModel string) {
	for _, p := range presets {
		offer, offered := p.fromEnv()
		provider, configured := c.Providers[p.name]
		if !configured && !offered && c.storedLogin(p.name) == nil {
			continue
		}
		provider.API = cmp.Or(provider.API, p.api)
		provider.BaseURL = cmp.Or(strings.TrimRight(provider.BaseURL, "/"), offer.BaseURL)
		// A vendor's key from the environment is used only with that vendor's URL.
		if provider.BaseURL == offer.BaseURL && len(provider.Keys) == 0 {
			provider.Keys = offer.Keys
		}
		if provider.BaseURL == offer.BaseURL && len(provider.Headers) == 0 {
			provider.Headers = offer.Headers
		}
		c.Providers = withKey(c.Providers, p.name)
		c.Providers[p.name] = provider
		defaultModel = cmp.Or(defaultModel, p.name+"/"+p.model)
	}
	for name, provider := range c.Providers {
		if _, known := findPreset(name); !known && len(provider.Keys) == 0 {
			provider.Keys = keysFromEnv(strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "_API_KEY")
		}
		provider.BaseURL = strings.TrimRight(provider.BaseURL, "/")
		if provider.BaseURL == openAIURL {
			// OpenAI's newer models support tools only in the Responses API.
			provider.API = cmp.Or(provider.API, "openai-responses")
		}
		provider.API = cmp.Or(provider.API, "openai")
		provider.Keys = distinct(provider.Keys)
		provider.Login = c.storedLogin(name)
		c.Providers[name] = provider
	}
	return defaultModel
}

func distinct(keys []string) (kept []string) {
	for _, key := range keys {
		key = strings.TrimSpace(key)
		if key != "" && !slices.Contains(kept, key) {
			kept = append(kept, key)
		}
	}
	return kept
}

func (p Provider) validate(s *source, key string) {
	if !isHTTPURL(p.BaseURL) {
		s.fail(key+".baseUrl", "expected a URL such as http://127.0.0.1:11434/v1")
	}
	validateHeaders(s, key, p.Headers)
	if p.OAuth == nil {
		return
	}
	if p.OAuth.ClientID == "" {
		s.fail(key+".oauth.clientId", "register a client with the provider, and give its id")
	}
	for name, address := range map[string]string{"authUrl": p.OAuth.AuthURL, "tokenUrl": p.OAuth.TokenURL} {
		if !isSecureURL(address) {
			s.fail(key+".oauth."+name, "expected an https:// URL")
		}
	}
}

func validateHeaders(s *source, key string, headers map[string]string) {
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			s.fail(key+".headers."+name, "expected a header's name without spaces, and a value of one line")
		}
	}
}

func isHTTPURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// isSecureURL reports whether address uses HTTPS, or HTTP to this machine.
func isSecureURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && isLocal(address))
}

// isLocal reports whether address is on this machine.
func isLocal(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	return loopback.Is(u.Hostname()) || net.ParseIP(u.Hostname()).IsUnspecified()
}
