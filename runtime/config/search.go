package config

import (
	"cmp"
	"os"
	"strings"
)

// Search is the service behind the web_search tool. Once defaults are filled in, Provider is empty if there is none.
type Search struct {
	Provider string `yaml:"provider" oneof:"searxng brave tavily none"`
	BaseURL  string `yaml:"baseUrl"`
	Key      string `yaml:"key"`
}

// SearchAdvice says how to get the web_search tool.
const SearchAdvice = "export SEARXNG_URL, BRAVE_API_KEY or TAVILY_API_KEY and restart the gateway (`corf stop`), or set search.provider in corf.yaml"

// searchesFromEnv returns each service as its usual variables describe it, in order of preference.
func searchesFromEnv() []Search {
	first := func(names ...string) (value string) {
		for _, name := range names {
			value = cmp.Or(value, strings.TrimSpace(os.Getenv(name)))
		}
		return value
	}
	return []Search{
		{"searxng", first("SEARXNG_URL", "SEARXNG_BASE_URL", "SEARXNG_API_BASE"), ""},
		{"brave", "https://api.search.brave.com", first("BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY")},
		{"tavily", "https://api.tavily.com", first("TAVILY_API_KEY")},
	}
}

func (s Search) isUsable() bool { return s.BaseURL != "" && (s.Key != "" || s.Provider == "searxng") }

func (c *Config) fillSearch() {
	given := c.Search
	if given.Provider == "none" {
		c.Search = Search{}
	}
	for _, found := range searchesFromEnv() {
		switch {
		case given.Provider == found.Provider:
			c.Search.BaseURL = cmp.Or(given.BaseURL, found.BaseURL)
			if c.Search.BaseURL == found.BaseURL { // a key from the environment goes only to its vendor
				c.Search.Key = cmp.Or(given.Key, found.Key)
			}
		// With the network off, a variable alone must not send queries out.
		case c.Search == Search{} && given == Search{} && found.isUsable() && c.Egress.Mode != "off":
			c.Search = found
		}
	}
	c.Search.BaseURL = strings.TrimSuffix(strings.TrimRight(c.Search.BaseURL, "/"), "/search")
}

func (c *Config) validateSearch(s *source) {
	search := c.Search
	var problem string
	switch {
	case search == Search{}:
		return
	case search.Provider == "":
		s.fail("search", "name its provider: searxng, brave or tavily")
		return
	case !search.isUsable():
		problem = search.Provider + " needs its key, or for searxng its baseUrl"
	case !isHTTPURL(search.BaseURL):
		problem = "the address of " + search.Provider + " is not a URL such as http://127.0.0.1:8888"
	default:
		return
	}
	// The fault may be in a variable, which must not keep the gateway from starting.
	c.Warnings = append(c.Warnings, s.at("search", "there is no web_search, since "+problem))
	c.Search = Search{}
}
