package channel

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

// Fetch returns an [Incoming]'s Open for what is at a URL.
func Fetch(url string) func(context.Context) (io.ReadCloser, error) {
	return func(ctx context.Context) (io.ReadCloser, error) { return Get(ctx, url, http.Header{}) }
}

// Get returns the body of a successful answer.
func Get(ctx context.Context, url string, header http.Header) (io.ReadCloser, error) {
	return do(ctx, http.MethodGet, url, header, nil)
}

// PostJSON is [Post] for a body that is JSON.
func PostJSON(ctx context.Context, url string, body, result any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return Post(ctx, url, "application/json", bytes.NewReader(encoded), result)
}

// Post decodes the answer into result, unless that is nil. Its errors are those that [Adapter.Send] returns.
func Post(ctx context.Context, url, contentType string, body io.Reader, result any) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	answer, err := do(ctx, http.MethodPost, url, http.Header{"Content-Type": {contentType}}, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	if result == nil {
		return nil
	}
	return json.NewDecoder(answer).Decode(result)
}

func do(ctx context.Context, method, url string, header http.Header, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	} else if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		return nil, &Throttled{Wait: time.Duration(seconds) * time.Second}
	}
	words, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	return nil, ByStatus(response.StatusCode, fmt.Errorf("the service answered %s: %s", response.Status, words))
}

// ByStatus makes err a [*Rejected] if an HTTP status blames the message, and not the credentials or the moment.
func ByStatus(status int, err error) error {
	if status/100 == 4 && status != http.StatusUnauthorized && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests {
		return &Rejected{err}
	}
	return err
}
