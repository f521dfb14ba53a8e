// Package model streams answers from language models, and falls back to other keys and models when one fails.
package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/internal/transcript"
	"github.com/corf-dev/corf/runtime/internal/usage"
	"github.com/corf-dev/corf/runtime/session"
)

// ErrOverflow means that a prompt was too long for the model's context window, or for the key's plan.
var ErrOverflow = errors.New("the conversation is too long for the model")

// Prompt is a conversation with its tools, and the models that may answer it.
type Prompt struct {
	// Model is a "provider/model" ref. Fallbacks are tried in turn if that fails.
	Model     string
	Fallbacks []string
	// Session keeps a conversation on one API key, so that the provider's cache hits.
	Session session.Key
	// Meter admits and records each request.
	Meter usage.Meter
	// Thinking is one of [config.ThinkingLevels], or empty for the model's own default.
	Thinking string

	System   string
	Messages []transcript.Message
	Tools    []Tool
	// AllowEmpty accepts an answer that has neither text nor tool calls.
	AllowEmpty bool

	// OnText is called with each piece of the answer's text as it arrives.
	OnText func(delta string)
	// OnRetry is called with the reason when the text passed to OnText so far must be discarded.
	OnRetry func(why string)
}

// Tool is something that the model may call.
type Tool struct {
	Name, Description string
	Parameters        json.RawMessage
}

// Client sends prompts to the configured providers. It is safe for concurrent use.
type Client struct {
	config  func() *config.Config
	http    *http.Client
	tracker *tracker
}

// NewClient returns a client for the providers in config.
func NewClient(config func() *config.Config) *Client {
	client := &http.Client{}
	// A program that embeds Corf may have wrapped the default transport, which then stays as it is.
	if pool, ok := http.DefaultTransport.(*http.Transport); ok {
		// By default only two connections to a server are kept, and all further sessions would dial for each request.
		pool = pool.Clone()
		pool.MaxIdleConnsPerHost = pool.MaxIdleConns
		client.Transport = pool
	}
	return &Client{config: config, http: client, tracker: newTracker()}
}

// Window returns how many tokens a prompt may have. It can shrink after [ErrOverflow],
// if the provider named a lower limit for the key's plan.
func (c *Client) Window(ref string) int {
	provider, _, _ := c.config().Model(ref)
	window := cmp.Or(provider.ContextWindow, 128_000)
	return min(window, cmp.Or(c.tracker.promptLimit(ref), window))
}
