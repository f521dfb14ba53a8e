package text

import (
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
)

func TestCutsFallBetweenCharacters(t *testing.T) {
	testenv.Equal(t, Head("a—b", 3), "a")
	testenv.Equal(t, Tail("a—b", 3), "b")
	testenv.Equal(t, Shorten("a—b", 4), "a—…")
	testenv.Equal(t, Finished("a\xe2\x80"), "a")
	testenv.Equal(t, Finished("a—"), "a—")
}

func TestNothingHidesFromVisible(t *testing.T) {
	for hidden, want := range map[string]string{
		"a\x1b[2Kb":     "a<U+001B>[2Kb",
		"a\rb":          "a<U+000D>b",
		"a\u202eb":      "a<U+202E>b",
		"a\u200b\u3164": "a<U+200B><U+3164>",
		"a\u00a0b":      "a<U+00A0>b",
		"é\t游戏\n":       "é\t游戏\n",
	} {
		testenv.Equal(t, Visible(hidden), want)
	}
}

func TestJSONKeepsCodeReadable(t *testing.T) {
	encoded, err := JSON([]string{"a < b && c"})
	testenv.Must(t, err)
	testenv.Equal(t, encoded, `["a < b && c"]`)
}
