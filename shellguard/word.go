package shellguard

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// An arg is what is known of a command's argument before the script runs.
type arg struct {
	span
	word *syntax.Word // nil if a program supplies it
	// text is its value if that is known, and otherwise the known prefix.
	text  string
	known bool
	// many says that it may expand to any number of arguments. With splits, those need not start with text.
	many, splits bool
	// below says that it names something under the directory in text. With everything, it is dir/*.
	below, everything bool
	// operand says that it cannot start with a dash.
	operand bool
	// braced says that it is one of several that braces made of one word.
	braced bool

	// Pinning inserts before and after around the argument, and writes replacement in its place.
	before             []string
	replacement, after string
}

func literal(text string) *arg { return &arg{text: text, known: true} }

func (a *arg) is(text string) bool { return a.known && a.text == text }

// mayBeOption reports whether an argument that is not known could turn out to be an option.
func (a *arg) mayBeOption() bool {
	return a.splits || !a.operand && (a.text == "" || a.text[0] == '-')
}

// anyMany reports whether any of args may expand to several arguments, or to none.
func anyMany(args []*arg) bool {
	return slices.ContainsFunc(args, func(a *arg) bool { return a.many })
}

// String shows the argument in a message.
func (a *arg) String() string {
	if a.known {
		return brief(a.text)
	}
	return brief(a.text) + "…"
}

// spanOfArgs returns the span of a command. Arguments that xargs adds have no place in the script, and do not count.
func spanOfArgs(args []*arg) span {
	at := args[0].span
	for _, a := range args {
		at.end = max(at.end, a.end)
	}
	return at
}

// A field collects the value of a word from its parts.
type field struct {
	value    strings.Builder
	prefix   int // how much of value came before the first glob or expansion
	glob     bool
	expanded bool
	splits   bool
}

func (f *field) add(text string) {
	f.value.WriteString(text)
	if !f.glob && !f.expanded {
		f.prefix = f.value.Len()
	}
}

// addUnquoted removes backslashes and finds globs. A [ starts a glob only if brackets is set.
func (f *field) addUnquoted(text string, brackets bool) {
	for {
		i := strings.IndexAny(text, `\*?[`)
		if i < 0 {
			f.add(text)
			return
		}
		f.add(text[:i])
		if text[i] == '\\' && i+1 < len(text) {
			i++
		} else if text[i] != '\\' && (text[i] != '[' || brackets) {
			f.glob = true
		}
		f.add(text[i : i+1])
		text = text[i+1:]
	}
}

func (f *field) addDoubleQuoted(text string) {
	for {
		before, after, found := strings.Cut(text, `\`)
		f.add(before)
		if !found {
			return
		}
		if after != "" && strings.IndexByte("$`\"\\", after[0]) >= 0 {
			f.add(after[:1])
			text = after[1:]
		} else {
			f.add(`\`)
			text = after
		}
	}
}

func (f *field) arg(word *syntax.Word) *arg {
	value := f.value.String()
	a := &arg{span: spanOf(word), word: word, text: value[:f.prefix], known: !f.glob && !f.expanded, many: f.glob || f.splits, splits: f.splits}
	if f.glob && !f.expanded {
		// Only a pattern that starts with a dot can match "..".
		pattern := value[strings.LastIndexByte(a.text, '/')+1:]
		a.below = !strings.Contains("/"+pattern, "/.")
		a.everything = strings.TrimRight(pattern, "/") == "*"
	}
	return a
}

// args judges a command's words, and returns what is known of its arguments.
func (j *judge) args(words []*syntax.Word) []*arg {
	args := make([]*arg, 0, len(words))
	for _, word := range words {
		a := j.word(word)
		var texts []string
		if a.splits && !j.posix {
			texts = expandBraces(word)
		}
		if texts == nil {
			args = append(args, a)
		}
		for _, text := range texts {
			var f field
			f.addUnquoted(j.tilde(&f, text, true), strings.Contains(text, "]"))
			a = f.arg(word)
			a.braced = true
			args = append(args, a)
		}
	}
	return args
}

// word judges the expansions in a word, and returns what is known of its value.
func (j *judge) word(word *syntax.Word) *arg {
	var f field
	at := spanOf(word)
	j.wordEnd(at)
	brackets := strings.Contains(j.source(at), "]")
	for i, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text := part.Value
			if strings.Contains(text, "<(") || strings.Contains(text, ">(") {
				j.ambiguous(spanOf(part), "a pattern seems to hold a process substitution")
			}
			if i == 0 {
				text = j.tilde(&f, text, len(word.Parts) == 1)
			}
			f.addUnquoted(text, brackets)
		case *syntax.SglQuoted:
			if part.Dollar {
				j.bashOnly(spanOf(part))
			}
			j.markQuoted(spanOf(part), singleQuoted)
			text, known := singleQuotedText(part)
			f.expanded = f.expanded || !known
			f.add(text)
		case *syntax.DblQuoted:
			if part.Dollar {
				j.ask(spanOf(part), `Bash translates $"…" and expands the result: leave out the $`)
			}
			j.doubleQuoted(&f, part.Parts)
		default:
			j.expansion(&f, part, false)
		}
	}
	if hasBraces(word) {
		j.braces(word)
		return &arg{span: at, word: word, many: true, splits: true}
	}
	return f.arg(word)
}

func (j *judge) doubleQuoted(f *field, parts []syntax.WordPart) {
	for _, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok {
			j.markQuoted(spanOf(lit), doubleQuoted)
			f.addDoubleQuoted(lit.Value)
		} else {
			j.expansion(f, part, true)
		}
	}
}

// tilde adds home for a leading ~, and returns the rest of text.
func (j *judge) tilde(f *field, text string, whole bool) string {
	switch {
	case !strings.HasPrefix(text, "~"):
		return text
	case j.policy.Home != "" && (text == "~" && whole || strings.HasPrefix(text, "~/")):
		f.add(j.policy.Home)
	default:
		f.expanded = true
	}
	return text[1:]
}

// singleQuotedText returns the value of '…' or $'…', unless it has an escape that shells read differently.
func singleQuotedText(quoted *syntax.SglQuoted) (text string, known bool) {
	if !quoted.Dollar {
		return quoted.Value, true
	}
	var value strings.Builder
	for rest := quoted.Value; rest != ""; {
		r, _, tail, err := strconv.UnquoteChar(rest, '\'')
		if err != nil || rest[0] == '\\' && (r <= 1 || r >= utf8.RuneSelf-1 || rest[1] == 'u' || rest[1] == 'U') {
			return "", false
		}
		value.WriteRune(r)
		rest = tail
	}
	return value.String(), true
}
