package model

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"github.com/corf-dev/corf/internal/secret"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/internal/usage"
)

// Transcribe returns what audio says. Providers tell its format from the extension of its name.
func (c *Client) Transcribe(ctx context.Context, meter usage.Meter, ref, name string, audio []byte) (string, error) {
	provider, model, err := c.config().Model(ref)
	if err != nil {
		return "", err
	}
	key, err := provider.Bearer(ctx)
	if err := cmp.Or(err, meter.Admit()); err != nil {
		return "", err
	}
	server, recorder := openai.DefaultConfig(key), &bodyRecorder{provider: provider}
	server.BaseURL, server.HTTPClient = provider.BaseURL, recorder
	request := openai.AudioRequest{Model: model, FilePath: name, Reader: bytes.NewReader(audio)}
	if strings.Contains(model, "whisper") { // only this format has the duration, and only Whisper has this format
		request.Format = openai.AudioResponseFormatVerboseJSON
	}
	bill := meter.Start(usage.Request{Model: ref})
	defer bill.Close()
	response, err := openai.NewClientWithConfig(server).CreateTranscription(ctx, request)
	if err != nil {
		return "", errors.New(secret.NewSet(append(provider.Secrets(), key)...).Mask(err.Error()))
	}
	counted := gjson.GetBytes(recorder.body, "usage")
	bill.Charge(usage.Request{
		Model: ref, Seconds: cmp.Or(counted.Get("seconds").Float(), response.Duration),
		Tokens: usage.Tokens{Input: int(counted.Get("input_tokens").Int()), Output: int(counted.Get("output_tokens").Int())},
	})
	return strings.TrimSpace(response.Text), nil
}

// A bodyRecorder keeps the body of a response, whose usage go-openai does not read.
type bodyRecorder struct {
	provider config.Provider
	body     []byte
}

func (r *bodyRecorder) Do(request *http.Request) (*http.Response, error) {
	response, err := r.provider.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	r.body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswer))
	response.Body = io.NopCloser(bytes.NewReader(r.body))
	return response, err
}
