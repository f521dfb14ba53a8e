package shellguard

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// maxPinned leaves room in the 2 MiB that Linux gives to a program's arguments and environment.
const maxPinned = MaxScript * 3 / 2

// An edit replaces a span of a script, which may be empty.
type edit struct {
	span
	text string
}

// A launch collects the programs of one simple command, such as xargs and sort in `xargs sort`.
type launch struct {
	// started are the programs to pin. Each comes after those that it starts.
	started []start
	// placeholders are the texts that xargs or find replace in the arguments.
	placeholders []string
	added        []addition
	// variables are set for these programs alone, as in NODE_ENV=test npm test.
	variables []passedVariable
}

type start struct {
	name    *arg
	program *program
}

// An addition is an argument that a tool would supply itself, such as the echo of a bare xargs. Pinning writes it out, after another.
type addition struct{ after, arg *arg }

// launch judges a simple command that is not a builtin, and pins its programs.
// If hashes is set the shell is Bash, and `hash -p` can pin the first program.
func (j *judge) launch(args []*arg, hashes bool) {
	l, pathUses := &launch{variables: j.prefix}, j.pathUses
	j.prefix = nil
	j.program(l, args)
	if j.verdict != Allow {
		return
	}
	bare := slices.DeleteFunc(l.started, func(s start) bool { return strings.Contains(s.name.text, "/") })
	switch {
	case len(bare) == 0:
	case hashes && len(bare) == 1 && bare[0].name == args[0]:
		j.hash(bare[0].program)
	case j.pathUses == pathUses && j.narrowPath(args[0], bare):
	default:
		for _, s := range bare {
			if hashes && s.name == args[0] {
				j.hash(s.program)
			} else {
				s.name.replacement = s.program.Path
			}
		}
	}
	for _, added := range l.added {
		if added.arg.replacement != "" {
			added.after.after = added.arg.replacement
		}
	}
	for _, a := range args {
		j.rewrite(a, l, a == args[0])
	}
}

func (s *shell) hash(p *program) {
	if !slices.Contains(s.hashed, p) {
		s.hashed = append(s.hashed, p)
	}
}

// narrowPath pins tools that share a directory by making that the whole PATH.
// Unlike a full path, this keeps the name that they print in their errors.
func (j *judge) narrowPath(first *arg, tools []start) bool {
	dir := path.Dir(tools[0].program.Path)
	if slices.ContainsFunc(tools, func(s start) bool { return path.Dir(s.program.Path) != dir }) {
		return false
	}
	// A plain PATH=dir before the command would make Bash forget what it was told with hash.
	env := j.systemProgram("env")
	if env == nil {
		return false
	}
	first.before = []string{env.Path, "PATH=" + dir}
	return true
}

// startsHelpers lists the tools that look for other programs on the PATH, as tar does for gzip.
const startsHelpers = "tar gunzip zcat egrep fgrep less"

// pinHelpers keeps a tool from starting a program that the guard has not judged.
func (u *use) pinHelpers(p *program, listing match) {
	name := u.args[0]
	if u.policy.Inspect && hasWord(startsPager, u.name) && u.isSystem(p) {
		name.after = "--no-pager"
	}
	if !hasWord(startsHelpers, u.name) || listing == matches || !u.isSystem(p) {
		return
	}
	env := u.systemProgram("env")
	if env == nil {
		u.ask(name.span, u.name+" starts other programs, and without env the guard cannot pin them")
		return
	}
	name.before = []string{env.Path, "PATH=" + path.Dir(p.Path) + ":/usr/bin:/bin"}
	if u.name == "less" { // so that neither a key nor a file of settings starts a program
		name.before = append(name.before, "LESSSECURE=1")
	}
}

// rewrite turns what pinning did to an argument into edits of the script.
func (j *judge) rewrite(a *arg, l *launch, first bool) {
	if a.before == nil && a.replacement == "" && a.after == "" {
		return
	}
	var edits []edit
	for _, word := range a.before {
		edits = append(edits, edit{span{a.start, a.start}, quote(word) + " "})
	}
	if a.replacement != "" {
		edits = append(edits, edit{a.span, quote(a.replacement)})
	}
	if a.after != "" {
		edits = append(edits, edit{span{a.end, a.end}, " " + quote(a.after)})
	}
	added := strings.Join(a.before, "\x00") + "\x00" + a.replacement + "\x00" + a.after
	if !first && slices.ContainsFunc(l.placeholders, func(p string) bool { return strings.Contains(added, p) }) {
		j.ask(a.span, "the text that xargs replaces also stands in a program's path: use -I {}")
	}
	if a.braced {
		j.ask(a.span, "the guard cannot pin a command that braces put together: write it out")
	}
	j.edit(edits...)
}

func (j *judge) edit(edits ...edit) {
	for _, e := range edits {
		if j.backquotes > 0 && unsafeInBackquotes(e.text) {
			j.ask(e.span, "the guard cannot pin this command within backquotes: use $(…)")
		}
	}
	j.edits = append(j.edits, edits...)
}

// pinned returns the script with its edits. What goes before it shares its
// first line, so that the shell's messages give the same line numbers.
func (s *shell) pinned() string {
	if len(s.hashed) == 0 && len(s.edits) == 0 {
		return s.text
	}
	var out strings.Builder
	out.Grow(len(s.text) + 32*(len(s.hashed)+len(s.edits)))
	for _, p := range s.hashed {
		out.WriteString("hash -p " + quote(p.Path) + " -- " + quote(p.name) + "; ")
	}
	slices.SortStableFunc(s.edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	done := 0
	for _, e := range s.edits {
		out.WriteString(s.source(span{done, e.start}))
		out.WriteString(e.text)
		done = e.end
	}
	out.WriteString(s.source(span{done, len(s.text)}))
	return out.String()
}

// quote returns text as one word, for any shell.
func quote(text string) string {
	if consistsOf(text, wordChars+"/.-+=:") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// addPreludes puts the set-up that the run-time checks need before the outermost script.
func (j *judge) addPreludes(script string, whole span) string {
	if j.checksInSubstitution {
		// Bash would run the command around a substitution before it runs a trap. A subshell dies at once.
		if (len(script)-len(strings.TrimRight(script, `\`)))%2 == 1 {
			script += `\`
		}
		script = "( " + script + "\n)"
	}
	if j.checks {
		script = j.checkPrelude(whole) + script
	}
	if names := j.variables.plain; len(names) > 0 && len(j.programs) > 0 {
		var guard strings.Builder
		for _, name := range names {
			guard.WriteString("${" + name + "+ " + name + "}")
		}
		script = `case "` + guard.String() + `" in ?*) echo "corf: stopped: the environment has` + guard.String() +
			`, so programs would see the script's value: choose another name" >&2; exit 126; esac; ` + script
	}
	if len(script) > maxPinned {
		j.ask(whole, "the script would be too long with its programs pinned: split it up")
	}
	return script
}
