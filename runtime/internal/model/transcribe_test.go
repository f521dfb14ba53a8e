package model

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/internal/usage"
)

func TestATranscriptionIsBoundedLikeAnAnswer(t *testing.T) {
	for size, refused := range map[int]bool{maxAnswer / 2: false, maxAnswer: true} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"text":%q}`, strings.Repeat("a", size))
		}))
		defer server.Close()
		f := newFixture(t, nil)
		f.settings.Providers["one"] = config.Provider{API: "openai", BaseURL: server.URL, Keys: []string{"key-1"}}
		text, err := f.Transcribe(t.Context(), usage.Meter{}, "one/m", "note.ogg", []byte("audio"))
		if refused != (err != nil) || !refused && len(text) != size {
			t.Errorf("%d bytes: got %d bytes, %v", size, len(text), err)
		}
	}
}
