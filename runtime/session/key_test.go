package session

import (
	"strings"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
)

func TestParseKey(t *testing.T) {
	for given, want := range map[[2]string]Key{
		{"", ""}:                   "agent:main:main",
		{" work ", ""}:             "agent:main:work",
		{"work", "ops"}:            "agent:ops:work",
		{"agent:ops:a:b", ""}:      "agent:ops:a:b",
		{"agent:ops:a", "main"}:    "",
		{"agent:ops", ""}:          "",
		{"a\nb", ""}:               "",
		{strings.Repeat("a", 600)}: "",
	} {
		key, err := ParseKey(given[0], given[1])
		testenv.Equal(t, key, want)
		testenv.Equal(t, err != nil, want == "")
	}
}

func TestTheZeroKeyHasAKind(t *testing.T) {
	testenv.Equal(t, Key("").Kind(), "other")
}
