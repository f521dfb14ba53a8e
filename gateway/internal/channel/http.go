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

// Fetch returns a function that downloads url, for use as [IncomingFile.Open].
func Fetch(url string) func(context.Context) (io.ReadCloser, error) {
	return func(ctx context.Context) (io.ReadCloser, error) { return Get(ctx, url, nil) }
}

// Get sends a GET request, and returns the body if the status is 2xx.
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

// Post sends a POST request, and decodes the JSON response into result unless that is nil. Its errors are classified as
// [Adapter.Send] requires.
func Post(ctx context.Context, url, contentType string, body io.Reader, result any) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	responseBody, err := do(ctx, http.MethodPost, url, http.Header{"Content-Type": {contentType}}, body)
	if err != nil {
		return err
	}
	defer responseBody.Close()
	if result == nil {
		return nil
	}
	return json.NewDecoder(responseBody).Decode(result)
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
	detail, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	return nil, ClassifyStatus(response.StatusCode, fmt.Errorf("the service answered %s: %s", response.Status, detail))
}

// ClassifyStatus wraps err in a [*Rejected] if the HTTP status means that a retry cannot succeed: any 4xx except those
// for credentials, timeouts and rate limits.
func ClassifyStatus(status int, err error) error {
	if status/100 == 4 && status != http.StatusUnauthorized && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests {
		return &Rejected{err}
	}
	return err
}
