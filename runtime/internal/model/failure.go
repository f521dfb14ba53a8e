package model

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/corf-dev/corf/internal/login"
)

// kind says what may help after a failure.
type kind string

const (
	busy      kind = "busy"      // the same request again, or another model
	absent    kind = "absent"    // another model
	limited   kind = "limited"   // a pause, another key or another model
	forbidden kind = "forbidden" // another key or another model
	denied    kind = "denied"    // another key
	unpaid    kind = "unpaid"    // another key
	overflow  kind = "overflow"  // a shorter request
	invalid   kind = "invalid"   // nothing
)

// failure is why an attempt gave no answer, in the provider's words if it had any.
type failure struct {
	kind       kind
	status     int
	words      string
	retryAfter time.Duration
}

var errEndedEarly = errors.New("the stream ended before the answer did")

func (f *failure) Error() string {
	words := f.words
	if f.status != 0 {
		words = fmt.Sprintf("HTTP %d: %s", f.status, words)
	}
	if f.status != 0 && f.kind == denied || f.status == http.StatusForbidden {
		words += " (check the provider's key)"
	}
	if f.retryAfter > patient.waiting {
		words += fmt.Sprintf(" (it asked for a pause of %v)", f.retryAfter.Round(time.Second))
	}
	return words
}

// blames returns how much around a route a failure rules out.
func (f *failure) blames(s scope) scope {
	switch f.kind {
	case denied, unpaid:
		return s.wholeKey()
	case limited, forbidden: // providers set limits and rights model by model
		return s
	default:
		return s.wholeModel()
	}
}

// pause returns how long to wait after so many attempts.
func (f *failure) pause(attempts int) time.Duration {
	first := time.Second / 2
	if f.kind == limited {
		first = 3 * time.Second
	}
	return cmp.Or(f.retryAfter, first<<(attempts-1))
}

func mentions(words string, phrases ...string) bool {
	words = strings.ToLower(words)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(words, phrase) })
}

// statusNoCapacity is Groq's own.
const statusNoCapacity = 498

// Statuses alone do not tell these apart.
var (
	overflowPhrases = []string{
		"context length", "context_length", "context window", "context size", "context limit", "prompt is too long", "prompt too long",
		"input is too long", "maximum prompt length", "input token count", "reduce the length of the messages", "model token limit",
	}
	unpaidPhrases = []string{
		"insufficient_quota", "credit balance", "credit_balance", "insufficient balance", "insufficient credits", "billing_error",
		"spend_limit", "usage_limit_exceeded", "api usage limits",
	}
	// Groq gives these a 400, though it is the model that slipped.
	slipPhrases    = []string{"tool_use_failed", "output_parse_failed"}
	deniedPhrases  = []string{"api key not valid", "api key expired", "valid api key", "incorrect api key", "authentication_error"}
	limitedPhrases = []string{"rate limit", "rate_limit", "too many requests", "resource_exhausted", "throttl"}
	absentPhrases  = []string{"not loaded", "model_not_found", "model not found", "model not exist", "not a valid model", "decommissioned", "does not support tools"}
)

// refusal reads an error as servers send it: in a response with that status, or in a stream with none.
func refusal(status int, body string) *failure {
	f := &failure{status: status, words: cmp.Or(strings.TrimSpace(body), http.StatusText(status))}
	if gjson.Valid(body) {
		for _, path := range []string{"error.message", "0.error.message", "error", "message", "detail"} {
			if words := gjson.Get(body, path).Str; words != "" {
				// OpenRouter keeps the words of the provider behind it apart.
				f.words = strings.TrimSpace(words + " " + gjson.Get(body, "error.metadata.raw").String())
				break
			}
		}
		status = cmp.Or(status, int(gjson.Get(body, "error.code").Int()))
		// Gemini has this in place of Retry-After.
		f.retryAfter, _ = time.ParseDuration(gjson.Get(body, "@dig:retryDelay|0").Str)
		// What an error quotes of the conversation says nothing of its kind.
		body = strings.Replace(body, gjson.Get(body, "error.metadata.flagged_input").Raw, "", 1)
	}
	f.kind = classify(status, body)
	return f
}

func classify(status int, body string) kind {
	switch {
	case status == statusNoCapacity || mentions(body, slipPhrases...):
		return busy
	case mentions(body, "in_flight_budget"):
		return limited // OpenRouter's 402 while other requests hold the credit
	case status == http.StatusPaymentRequired || mentions(body, unpaidPhrases...):
		return unpaid
	case status == http.StatusUnauthorized || mentions(body, deniedPhrases...):
		return denied
	case mentions(body, "request too large for") && mentions(body, limitedPhrases...):
		return forbidden // Groq and OpenAI, for a request above the key's tokens per minute: no pause helps
	case status == http.StatusTooManyRequests || mentions(body, limitedPhrases...):
		return limited
	case status == http.StatusRequestEntityTooLarge || mentions(body, overflowPhrases...):
		return overflow
	case status == http.StatusForbidden:
		return forbidden
	case status == http.StatusNotFound || status < 500 && mentions(body, absentPhrases...):
		return absent
	case status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusConflict:
		return invalid
	default:
		return busy
	}
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	seconds, _ := strconv.ParseFloat(value, 64)
	milliseconds, _ := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64) // which the vendors' own clients prefer
	if seconds = cmp.Or(milliseconds/1000, seconds); seconds > 0 {
		return time.Duration(min(seconds, (24*time.Hour).Seconds()) * float64(time.Second))
	} else if date, err := http.ParseTime(value); err == nil {
		return min(max(time.Until(date), 0), 24*time.Hour)
	}
	return 0
}

// cutOff is the failure of an answer that the provider ended for a reason other than being done.
func cutOff(reason string) *failure {
	f := &failure{kind: busy, words: "the provider cut the answer off: " + reason}
	if mentions(reason, "content_filter", "refusal", "safety") {
		f.kind = invalid
	}
	return f
}

// asFailure sorts the errors that are not the provider's own.
func asFailure(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return new(*f)
	}
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, login.ErrLapsed):
		return &failure{kind: denied, words: err.Error()}
	case network != nil && (network.Op == "dial" || network.Op == "proxyconnect"),
		errors.As(err, new(*tls.CertificateVerificationError)), errors.Is(err, http.ErrSchemeMismatch):
		return &failure{kind: absent, words: err.Error() + ": check that the server runs, and the provider's baseUrl"}
	default:
		return &failure{kind: busy, words: err.Error()}
	}
}
