package model

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/corf-dev/corf/internal/metrics"
	"github.com/corf-dev/corf/internal/secret"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/internal/transcript"
)

// usageOption asks an OpenAI-compatible server to count tokens.
const usageOption = "stream_options"

// A question is a request made fit for one route.
type question struct {
	*Client
	Request
	route
	token              string
	renewed, rethought bool
}

func (f *failover) question(r route) *question {
	q := &question{Client: f.Client, Request: f.request, route: r, token: r.key}
	q.Messages = replay(q.Messages, r)
	for q.Thinking != "" && q.ledger.refuses(q.option(q.Thinking)) {
		q.Thinking = nearestLevel(q.Thinking)
	}
	return q
}

func (q *question) option(name string) option { return option{q.ref(), name} }

// nearestLevel is what to ask of a model that refuses a level of thinking.
func nearestLevel(level string) string {
	if level == "off" {
		return "low"
	}
	return ""
}

// isAt reports whether the provider is a vendor's, by its name or its server.
func (q *question) isAt(name, host string) bool {
	return q.provider == name || strings.Contains(q.settings.BaseURL, "://"+host)
}

// ask sends the question, and again without whatever the provider turns out not to take.
func (q *question) ask(ctx context.Context) (transcript.Message, *failure) {
	for {
		started := time.Now()
		answer, err := q.send(ctx)
		answer.Role, answer.API, answer.Provider, answer.Model = transcript.Assistant, q.settings.API, q.provider, q.model
		if err == nil {
			metrics.ModelSeconds.Since(started, q.provider)
			answer.Rethought, answer.Notice = q.rethought, q.shortWindow(ctx)
			countTokens(answer.Usage)
			return answer, nil
		}
		answer.Content = transcript.Text(answer.Text())
		failed := asFailure(err)
		failed.words = text.Shorten(secret.NewSet(append(slices.Clone(q.settings.Keys), q.token)...).Mask(failed.words), 1000)
		if ctx.Err() != nil {
			return answer, failed
		}
		metrics.ModelErrors.Count(string(failed.kind))
		if q.key == loginKey && failed.kind == denied && failed.status != 0 && !q.renewed {
			if _, err := q.settings.Login.Renew(ctx, q.token); err != nil {
				return answer, asFailure(err)
			}
			q.renewed = true
			q.OnRetry("the login to " + q.provider + " was refreshed")
		} else if without := q.concede(failed); without != "" {
			q.OnRetry(complain(q.ref(), failed) + "; trying without " + without)
		} else {
			return answer, failed
		}
	}
}

func countTokens(usage transcript.Usage) {
	for kind, count := range map[string]int{"input": usage.Input, "output": usage.Output, "cache_read": usage.CacheRead, "cache_write": usage.CacheWrite} {
		metrics.ModelTokens.WithLabelValues(kind).Add(float64(max(count, 0))) // a counter panics on less
	}
}

// concede takes out of the question what a refusal may be about, and names it. No server says beforehand what it takes.
func (q *question) concede(f *failure) (without string) {
	refused := f.kind == invalid && f.status != 0
	switch {
	case refused && !q.rethought && mentions(f.words, "signature", "encrypted", "cannot be modified"):
		// Signed thinking holds only for one account and one history, which a compaction changes.
		q.Messages, q.rethought = withoutThinking(q.Messages), true
		return "its earlier thinking"
	case refused && q.Thinking != "" && mentions(f.words, "think", "reasoning", "effort"):
		// A complaint about a block is about this conversation, not the model.
		if !mentions(f.words, "block", "reasoning_content") {
			q.ledger.refuse(q.option(q.Thinking))
		}
		without, q.Thinking = "the thinking level "+q.Thinking, nearestLevel(q.Thinking)
		return without
	case refused && mentions(f.words, usageOption) && !q.ledger.refuses(q.option(usageOption)):
		q.ledger.refuse(q.option(usageOption))
		return "counting tokens"
	case countImages(q.Messages) > 0 && (refused || f.status == http.StatusRequestEntityTooLarge || f.kind != overflow && mentions(f.words, "image")):
		q.Messages = dropImages(q.Messages, countImages(q.Messages), "this model did not take it")
		return "images"
	}
	return ""
}

func (q *question) send(ctx context.Context) (answer transcript.Message, err error) {
	if q.key == loginKey {
		if q.token, err = q.settings.Login.Token(ctx); err != nil {
			return answer, err
		}
	}
	ctx, w := openWire(ctx, q.http)
	defer w.close()
	switch q.settings.API {
	case "anthropic":
		answer, err = q.streamAnthropic(ctx, w)
	case "openai-responses":
		answer, err = q.streamResponses(ctx, w)
	default:
		answer, err = q.streamChat(ctx, w)
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return answer, err
}
