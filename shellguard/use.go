package shellguard

import (
	"slices"
	"strings"
)

// A use holds one command line of a pre-approved tool while it is judged.
type use struct {
	*judge
	launch *launch
	name   string
	tool   *tool
	args   []*arg

	options  []option
	operands []*arg
	// misread says that an option was unknown, so that the rest may mean something else.
	misread bool

	// objection is the first reason to ask. An allowlist rule for the tool overrides it.
	objection   string
	objectionAt span
	// undecided says that the verdict depends on what is known only when it runs.
	undecided bool
}

// needConsent records a reason to ask, unless the use has one already.
func (u *use) needConsent(at span, message string) {
	if u.objection == "" {
		u.objection, u.objectionAt = message, at
	}
}

// examine judges the tool's options and operands, and sets objection and undecided.
func (u *use) examine() {
	if u.tool.sandboxOnly && !u.policy.Sandboxed {
		u.needConsent(spanOfArgs(u.args), u.name+" is pre-approved only in a sandbox")
	}
	if u.tool.needsUndo && !u.policy.Undo {
		u.needConsent(spanOfArgs(u.args), u.name+" is pre-approved only where undo is on")
	}
	switch u.name {
	case "find":
		u.find()
		return
	case "tar":
		u.args = withTarDashes(u.args)
	}
	u.parse()
	u.undecided = u.undecided && u.argumentsMatter()
	for _, o := range u.options {
		u.option(o)
	}
	switch u.name {
	case "sed":
		u.sed()
	case "jq":
		u.jq()
	case "date":
		u.date()
	case "rm":
		u.rm()
	case "cp":
		u.cp()
	case "mktemp":
		u.mktemp()
	case "awk", "gawk", "mawk", "nawk":
		u.awk()
	case "chmod", "chown", "chgrp":
		u.chmod()
	case "ln":
		u.ln()
	case "tar":
		u.tar()
	case "unzip":
		u.unzip()
	case "split":
		u.split()
	case "gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz", "zstd", "unzstd":
		u.compressor()
	case "which", "whereis", "printenv":
		u.pathUses++
	default:
		u.files(u.operands)
	}
}

// argumentsMatter reports whether any arguments at all could make this tool ask here.
func (u *use) argumentsMatter() bool {
	t := u.tool
	switch {
	case t.asks != "" || t.writes != "" || t.needsUndo:
		return true
	case t.operands == ignored:
		return t.reads != "" && u.confined()
	case t.operands == listed:
		return !u.policy.Sandboxed || t.reads != "" && u.confined()
	case t.operands == read || t.operands == searched:
		return u.confined()
	}
	return true
}

// confined reports whether reads must stay in the allowed directories.
func (j *judge) confined() bool { return !j.policy.Sandboxed || j.substitutions > 0 }

func (u *use) option(o option) {
	shown := "-" + o.name
	if len(o.name) > 1 {
		shown = "-" + shown
	}
	switch t := u.tool; {
	case hasWord(t.asks, o.name):
		u.needConsent(o.at, u.name+" "+shown+" "+t.askReason)
	case hasWord(t.readsOthers, o.name) && (!u.policy.Sandboxed || u.confined() && t.operands != listed):
		u.needConsent(o.at, u.name+" "+shown+" can read files that the command does not name")
	}
	switch {
	case o.value == nil:
	case hasWord(u.tool.reads, o.name):
		u.reads(o.value)
		if strings.HasPrefix(o.value.text, "=") { // rg takes -f=file
			u.reads(o.value.from(1))
		}
	case hasWord(u.tool.writes, o.name) && !isSink(o.value):
		u.writes(o.value)
	}
}

// files judges the operands by the tool's role.
func (u *use) files(operands []*arg) {
	t := u.tool
	if t.operands == searched && !u.has(t.pattern) && len(operands) > 0 {
		u.undecided = u.undecided || operands[0].many && u.confined()
		operands = operands[1:]
	}
	if t.readsCwd == "*" || u.has(t.readsCwd) {
		operands = u.orHere(operands)
	}
	if t.operands == wrapped {
		u.wrapper()
		return
	}
	for i, file := range operands {
		switch t.operands {
		case refused:
			u.needConsent(file.span, u.name+" with an operand can change the system")
		case listed:
			u.lists(file)
		case read, searched:
			u.reads(file)
		case readWritten:
			u.undecided = u.undecided || file.many
			if i == 0 {
				u.reads(file)
			} else if !isSink(file) {
				u.writes(file)
			}
		case copied:
			isSource := i < len(operands)-1 || u.has(t.writes)
			u.undecided = u.undecided || file.splits || !isSource && file.many
			if isSource {
				u.reads(file)
			} else if !isSink(file) {
				u.writes(file)
			}
		case written:
			if u.name != "tee" || !isSink(file) {
				u.writes(file)
			}
		}
	}
}

// here returns the working directory as an argument.
func (u *use) here() *arg { return &arg{span: u.args[0].span, text: ".", known: true} }

// orHere returns operands, or else the working directory, which a tool reads in their place.
func (u *use) orHere(operands []*arg) []*arg {
	here := u.here()
	if len(operands) == 0 {
		return []*arg{here}
	}
	mayVanish := !slices.ContainsFunc(operands, func(a *arg) bool { return !a.many }) // with nullglob
	u.undecided = u.undecided || mayVanish && u.argumentsMatter() && u.location(here) != inside
	return operands
}

// lists judges a use of file that does not read its content, as by ls.
func (u *use) lists(file *arg) {
	if u.policy.Sandboxed || isSource(file) {
		return
	}
	where := u.location(file)
	u.undecided = u.undecided || where != inside
	if where == outside {
		u.needConsent(file.span, u.name+" reads "+file.String()+", which is outside the workspace")
	}
}

func (u *use) reads(file *arg) {
	switch {
	case file.is("-") || isSource(file):
		return
	case u.substitutions == 0:
		u.lists(file)
	case u.location(file) == outside && !u.misread:
		u.denyRead(file)
	case u.location(file) != inside:
		u.undecided = true
	}
	if !u.policy.Sandboxed {
		u.confineThroughLinks(file, true)
	}
}

// onlyReads reports whether the tool changes no file, apart from those that were passed to writes.
func (u *use) onlyReads() bool {
	t := u.tool
	if u.name == "nohup" || u.name == "mktemp" { // these write without being given a name
		return false
	}
	isReader := t.operands == ignored || t.operands == listed || t.operands == read || t.operands == searched
	return !u.undecided || isReader && t.asks == "" && t.writes == "" && !t.needsUndo
}

func (u *use) writes(file *arg) {
	u.mayWrite = true
	where := u.location(file)
	u.undecided = u.undecided || where != inside
	if !u.policy.Sandboxed {
		u.needConsent(file.span, u.name+" changes "+file.String()+" on a machine that is not a sandbox")
	} else if where == outside {
		u.needConsent(file.span, u.name+" changes "+file.String()+", which is outside "+u.describeAllowedDirs())
	}
	u.confineThroughLinks(file, !u.unlinks(file))
}

// unlinks reports whether the tool removes or replaces the name file, and so does not follow a link there.
func (u *use) unlinks(file *arg) bool {
	i := slices.Index(u.operands, file)
	isTarget := i < 0 || i == len(u.operands)-1 && !u.has(u.tool.writes)
	switch u.name {
	case "mv":
		return !isTarget || !u.isDir(file)
	case "ln":
		return isTarget && (!u.isDir(file) || u.has("n no-dereference T no-target-directory"))
	}
	return u.name == "rm"
}
