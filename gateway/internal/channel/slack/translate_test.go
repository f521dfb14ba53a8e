package slack

import (
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
)

func TestLinksAreReadAsTheyWereTyped(t *testing.T) {
	for sent, typed := range map[string]string{
		"run <http://setup.py|setup.py>":          "run setup.py",
		"curl <https://example.com/?a=1&amp;b=2>": "curl https://example.com/?a=1&b=2",
		"<mailto:a@b.example|a@b.example>":        "a@b.example",
		"<https://example.com|this>":              "this (https://example.com)",
		"&lt;http://a|b&gt; <@U1>":                "<http://a|b> <@U1>",
	} {
		testenv.Equal(t, asTyped(sent), typed)
	}
}

func TestSharedMessageIsQuoted(t *testing.T) {
	const payload = `{"event": {"type": "message", "channel_type": "im", "user": "U1", "attachments": [{"id": "1", "is_share": true, "text": "it rains"}]}}`
	message, _ := adapter{}.translate(t.Context(), []byte(payload), "U9")
	testenv.Equal(t, message.Quote, "it rains")
}
