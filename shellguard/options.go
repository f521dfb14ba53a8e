package shellguard

import (
	"slices"
	"strings"
)

// A tool describes a pre-approved program. An option that it does not name asks.
type tool struct {
	// Short options: those with no value, with one, and with one only if it is attached.
	switches, valued, optional string
	// long lists the long options. One ends in = for each value that it takes, or in ? if a value is optional.
	long string
	// inOrder says that options end at the first operand.
	inOrder bool
	// separateValue says that a short option's value is always the next argument, as in bash -oe pipefail.
	separateValue bool

	// The next fields list options, by letter or long name, for what they do.
	asks        string // needs consent, and askReason says why
	reads       string // its last value is a file to read
	writes      string // its last value is a file to write
	readsOthers string // reads files that the arguments do not name, by a list or through links
	pattern     string // supplies the pattern or script, which is otherwise the first operand
	readsCwd    string // reads the working directory if there is no operand; * if the tool always does

	askReason string
	operands  role
	// sandboxOnly marks a tool that tells about the machine beyond the workspace.
	sandboxOnly bool
	// needsUndo marks a tool that is pre-approved only where its changes can be undone.
	needsUndo bool
}

// A role is what a tool does with its operands.
type role int

const (
	ignored     role = iota // they are text
	refused                 // any would change something
	listed                  // it looks at the files, but not into them
	read                    // it reads them
	searched                // it reads them, after a pattern or script
	readWritten             // it reads the first, and writes the second
	written                 // it creates, changes or removes them
	copied                  // it reads them, and writes the last
	wrapped                 // they hold a command
)

// An option is one that a command was given.
type option struct {
	name  string // a letter, or the long name in full
	value *arg   // the last of its values, or nil
	at    span
}

// parse sorts the arguments into options and operands, as getopt_long would.
func (u *use) parse() {
	for rest := u.args[1:]; len(rest) > 0; {
		a := rest[0]
		rest = rest[1:]
		switch {
		case a.is("--"):
			u.operands = append(u.operands, rest...)
			return
		case a.known && strings.HasPrefix(a.text, "--"):
			rest = u.parseLong(a, rest)
		case a.known && len(a.text) > 1 && a.text[0] == '-':
			rest = u.parseShort(a, rest)
		case !a.known && len(a.text) > 1 && a.text[0] == '-':
			u.parsePartial(a)
		default:
			u.undecided = u.undecided || !a.known && a.mayBeOption()
			u.operands = append(u.operands, a)
			if u.tool.inOrder {
				u.operands = append(u.operands, rest...)
				return
			}
		}
	}
}

// parsePartial reads as much as is known of an option such as --output="$file".
func (u *use) parsePartial(a *arg) {
	u.undecided = true
	if !strings.HasPrefix(a.text, "--") {
		u.parseShort(a, nil)
	} else if strings.Contains(a.text, "=") {
		u.parseLong(a, nil)
	}
}

// from returns the end of an argument as a value of its own.
func (a *arg) from(i int) *arg { return &arg{span: a.span, text: a.text[i:], known: a.known} }

func (u *use) parseShort(a *arg, rest []*arg) []*arg {
	for i := 1; i < len(a.text); i++ {
		letter := a.text[i : i+1]
		valued := strings.Contains(u.tool.valued, letter)
		switch attached := i+1 < len(a.text) || !a.known; {
		case valued && (attached && u.tool.separateValue && !consistsOf(a.text[i+1:], digits) || u.tool.startsWithCount(a.text)):
			u.unknownOption(a)
			return rest
		case attached && (valued || strings.Contains(u.tool.optional, letter)):
			u.options = append(u.options, option{letter, a.from(i + 1), a.span})
			return rest
		case valued:
			return u.takeValues(letter, a, rest, 1)
		case strings.Contains(u.tool.switches, letter) || strings.Contains(u.tool.optional, letter):
			u.options = append(u.options, option{letter, nil, a.span})
		default:
			u.unknownOption(a)
			return rest
		}
	}
	return rest
}

// startsWithCount reports whether an option is of an old form such as head -5c, in which letters are units.
func (t *tool) startsWithCount(option string) bool {
	return strings.Contains(t.switches, digits) && consistsOf(option[1:2], digits)
}

func (u *use) parseLong(a *arg, rest []*arg) []*arg {
	typed, _, attached := strings.Cut(a.text[2:], "=")
	entry := u.tool.findLong(typed)
	name := strings.TrimRight(entry, "=?")
	switch {
	case entry == "" || attached && entry == name:
		u.unknownOption(a)
	case attached:
		u.options = append(u.options, option{name, a.from(len("--=") + len(typed)), a.span})
	default:
		return u.takeValues(name, a, rest, strings.Count(entry, "="))
	}
	return rest
}

// findLong returns the entry that typed names in full, or the only one that it abbreviates.
func (t *tool) findLong(typed string) (entry string) {
	if typed == "help" || typed == "version" {
		return typed
	}
	candidates := 0
	for candidate := range strings.SplitSeq(t.long, " ") {
		if name := strings.TrimRight(candidate, "=?"); name == typed {
			return candidate
		} else if strings.HasPrefix(name, typed) {
			entry = candidate
			candidates++
		}
	}
	if candidates != 1 {
		return ""
	}
	return entry
}

func (u *use) takeValues(name string, a *arg, rest []*arg, count int) []*arg {
	count = min(count, len(rest))
	taken := option{name: name, at: a.span}
	for _, value := range rest[:count] {
		u.undecided = u.undecided || value.many
		taken.value = value
		if len(u.operands) > 0 && u.tool.operands != ignored { // to the tools of macOS, it is one more operand
			u.lists(value)
		}
	}
	u.options = append(u.options, taken)
	return rest[count:]
}

func (u *use) unknownOption(a *arg) {
	u.misread = true
	u.needConsent(a.span, "the guard does not know what "+a.String()+" makes "+u.name+" do")
}

// has reports whether any of the listed options was given.
func (u *use) has(names string) bool {
	return slices.ContainsFunc(u.options, func(o option) bool { return hasWord(names, o.name) })
}

// values returns the values of the listed options.
func (u *use) values(names string) []*arg {
	var values []*arg
	for _, o := range u.options {
		if o.value != nil && hasWord(names, o.name) {
			values = append(values, o.value)
		}
	}
	return values
}
