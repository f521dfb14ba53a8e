package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sashabaranov/go-openai"

	"github.com/corf-dev/corf/internal/secret"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/internal/usage"
	"github.com/corf-dev/corf/runtime/internal/window"
)

const (
	queryTimeout = 3 * time.Second
	listTimeout  = time.Second
	// slowQueryTimeout bounds a query that continues in the background, and listTTL is how long a list of models is cached.
	slowQueryTimeout = 30 * time.Second
	listTTL          = 30 * time.Second
)

var (
	errNoModel = errors.New("no embedding model is set up (memory.embeddingModel in corf.yaml)")
	errRefused = errors.New("the text was refused")
)

// A model identifies an embedding space. Only vectors of the same model can be compared.
type model struct {
	ref        string
	dimensions int
}

// An embedder calls the embedding model that the current config gives an agent.
type embedder struct {
	config func() *config.Config
	agent  string
	meter  usage.Meter

	mu      sync.Mutex
	offers  map[string]offer // by base URL
	slow    string           // the model that last timed out
	overdue context.Context  // of that request, which ends when the model answers
}

// An offer is the embedding model that a server listed, if any.
type offer struct {
	model string
	until time.Time
}

// query embeds a search query. It stops waiting after queryTimeout but leaves the request running under
// background, because a local server stops loading its model when the client disconnects.
func (e *embedder) query(ctx, background context.Context, query string) (model, vector, error) {
	ref := e.choose(background)
	if ref == "" {
		return model{}, vector{}, errNoModel
	}
	tooSlow := fmt.Errorf("%s did not answer within %v", ref, queryTimeout)
	e.mu.Lock()
	busy := e.slow == ref && e.overdue.Err() == nil
	e.mu.Unlock()
	if busy {
		return model{}, vector{}, tooSlow
	}
	request, cancel := context.WithTimeout(background, slowQueryTimeout)
	var vectors []vector
	answered := make(chan error, 1)
	go func() {
		defer cancel()
		var err error
		vectors, err = e.embed(request, ref, []string{query})
		answered <- err
	}()
	select {
	case <-ctx.Done():
		return model{}, vector{}, context.Cause(ctx)
	case <-time.After(queryTimeout):
		e.mu.Lock()
		defer e.mu.Unlock()
		e.slow, e.overdue = ref, request
		return model{}, vector{}, tooSlow
	case err := <-answered:
		if err != nil {
			return model{}, vector{}, err
		}
		return model{ref, len(vectors[0].values)}, vectors[0], nil
	}
}

// passages embeds texts. A text that the model rejects gets the zero vector, so that it does not hold up the rest.
func (e *embedder) passages(ctx context.Context, m model, texts []string) ([]vector, error) {
	if !e.serves(m) {
		return nil, fmt.Errorf("%s is no longer the embedding model", m.ref)
	}
	timed, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	vectors, err := e.embed(timed, m.ref, texts)
	if !errors.Is(err, errRefused) {
		return vectors, err
	} else if len(texts) == 1 {
		// Gemini answers 400 to a bad key too, so check that a harmless text is accepted.
		if _, err := e.embed(timed, m.ref, []string{"hello"}); err != nil {
			return nil, err
		}
		return []vector{{}}, nil
	}
	for half := range slices.Chunk(texts, (len(texts)+1)/2) {
		some, err := e.passages(ctx, m, half)
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, some...)
	}
	return vectors, nil
}

// serves reports whether the config still allows sending notes to m.
func (e *embedder) serves(m model) bool {
	provider, _, _ := strings.Cut(m.ref, "/")
	choices := e.config().EmbeddingModels(e.agent)
	return slices.Contains(choices, m.ref) || slices.Contains(choices, provider+"/")
}

func (e *embedder) choose(ctx context.Context) (ref string) {
	settings := e.config()
	for _, ref := range settings.EmbeddingModels(e.agent) {
		provider, name, _ := strings.Cut(ref, "/")
		if name == "" {
			name = e.offered(ctx, settings.Providers[provider])
		}
		if name != "" {
			return provider + "/" + name
		}
	}
	return ""
}

// offered returns an embedding model from a server's list. The list does not give kinds, so it guesses from the names.
func (e *embedder) offered(ctx context.Context, provider config.Provider) string {
	e.mu.Lock()
	known := e.offers[provider.BaseURL]
	e.mu.Unlock()
	if time.Now().Before(known.until) {
		return known.model
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	// If the server is down, keep the known model: a change would embed every note again.
	if names, err := listModels(ctx, provider); err == nil && !slices.Contains(names, known.model) {
		known.model = ""
		if i := slices.IndexFunc(names, isEmbeddingModel); i >= 0 {
			known.model = names[i]
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.offers == nil {
		e.offers = map[string]offer{}
	}
	e.offers[provider.BaseURL] = offer{known.model, time.Now().Add(listTTL)}
	return known.model
}

func isEmbeddingModel(name string) bool {
	name = strings.ToLower(name)
	has := func(part string) bool { return strings.Contains(name, part) }
	return (has("embed") || has("minilm") || has("bge-")) && !has("rerank")
}

func listModels(ctx context.Context, provider config.Provider) (names []string, err error) {
	client, err := connect(ctx, provider)
	if err != nil {
		return nil, err
	}
	listed, err := client.ListModels(ctx)
	for _, m := range listed.Models {
		names = append(names, m.ID)
	}
	slices.Sort(names)
	return names, err
}

func connect(ctx context.Context, provider config.Provider) (*openai.Client, error) {
	key, err := provider.Bearer(ctx)
	if err != nil {
		return nil, err
	}
	settings := openai.DefaultConfig(key)
	settings.BaseURL, settings.HTTPClient = provider.BaseURL, provider
	return openai.NewClientWithConfig(settings), nil
}

func (e *embedder) embed(ctx context.Context, ref string, texts []string) (vectors []vector, err error) {
	provider, name, err := e.config().Model(ref)
	if err := cmp.Or(err, e.meter.Admit()); err != nil {
		return nil, err
	}
	client, err := connect(ctx, provider)
	if err != nil {
		return nil, err
	}
	estimate := window.Tokens(strings.Join(texts, " "))
	bill := e.meter.Start(usage.Request{Model: ref, Tokens: usage.Tokens{Input: estimate}})
	defer bill.Close()
	response, err := client.CreateEmbeddings(ctx, openai.EmbeddingRequest{Model: openai.EmbeddingModel(name), Input: texts})
	if err != nil {
		// The server's message may quote the key.
		words := text.Shorten(secret.NewSet(e.config().Secrets()...).Mask(err.Error()), 300)
		if refused(err) {
			return nil, fmt.Errorf("%s: %w: %s", ref, errRefused, words)
		}
		return nil, fmt.Errorf("%s failed: %s", ref, words)
	}
	counted := response.Usage.PromptTokens
	bill.Charge(usage.Request{Model: ref, Tokens: usage.Tokens{Input: cmp.Or(counted, estimate)}, Estimated: counted == 0})
	// The sort is stable, because some servers give every vector index 0.
	slices.SortStableFunc(response.Data, func(a, b openai.Embedding) int { return cmp.Compare(a.Index, b.Index) })
	for _, item := range response.Data {
		if len(item.Embedding) > 0 {
			vectors = append(vectors, quantize(item.Embedding))
		}
	}
	if len(vectors) != len(texts) {
		return nil, fmt.Errorf("%s returned %d vectors for %d texts", ref, len(vectors), len(texts))
	}
	return vectors, nil
}

// refused reports whether the server rejected a request because of its content.
func refused(err error) bool {
	if strings.Contains(err.Error(), "too large to process") {
		return true // llama.cpp gives this the status 500
	}
	status := 0
	if failure, ok := errors.AsType[*openai.APIError](err); ok {
		status = failure.HTTPStatusCode
	} else if failure, ok := errors.AsType[*openai.RequestError](err); ok {
		status = failure.HTTPStatusCode
	}
	return status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity
}
