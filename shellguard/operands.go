package shellguard

import (
	"path"
	"slices"
	"strings"
)

// This file judges the tools whose operands need more than the one role that the table in tools.go gives them.

// cp also checks each source's name in the target directory, since cp writes through a link there.
func (u *use) cp() {
	u.files(u.operands)
	sources, targets := u.operands, u.values(u.tool.writes)
	if len(targets) == 0 && len(sources) > 0 {
		sources, targets = sources[:len(sources)-1], sources[len(sources)-1:]
	}
	for _, target := range slices.DeleteFunc(slices.Clone(targets), isSink) {
		for _, source := range sources {
			u.confineThroughLinks(literal(target.text+"/"+path.Base(source.text)), true)
		}
	}
}

func (u *use) rm() {
	if u.has("r R recursive") && slices.ContainsFunc(u.operands, u.isRootOrHome) {
		u.deny(spanOfArgs(u.args), "it removes all of / or home: name just the files to remove")
	}
	for _, o := range u.options {
		if hasWord("r R recursive", o.name) && !u.policy.Undo {
			u.needConsent(o.at, "rm -r removes whole trees of files")
		}
	}
	u.files(u.operands)
}

// date asks about an operand that is not a format, since that would set the clock.
func (u *use) date() {
	for _, a := range u.operands {
		u.undecided = u.undecided || a.splits || a.text == ""
		if a.text != "" && a.text[0] != '+' {
			u.needConsent(a.span, "date with an operand that does not start with + sets the clock")
		}
	}
}

// mktemp asks about a template with "..", since a template need not be relative to the working directory.
func (u *use) mktemp() {
	for _, template := range u.operands {
		if strings.Contains(template.text, "..") {
			u.needConsent(template.span, "mktemp's template holds .., and may lead outside "+u.describeAllowedDirs())
		}
	}
	u.files(u.operands)
}

// jq asks about a filter that loads modules or data, which may be in any directory.
func (u *use) jq() {
	if u.confined() && len(u.operands) > 0 {
		filter := u.operands[0]
		u.undecided = u.undecided || !filter.known
		if slices.ContainsFunc([]string{"import", "include", "modulemeta"}, func(word string) bool { return mentions(filter.text, word) }) {
			u.needConsent(filter.span, "this jq filter can read files that the command does not name")
		}
	}
	u.files(u.operands)
}

// chmodModes are the letters that chmod takes for the start of a mode, as in chmod -x file.
const chmodModes = "rwxXstugoa"

// chmod judges chmod, chown and chgrp, whose first operand is a mode or an owner.
func (u *use) chmod() {
	files := u.operands
	modeIsOption := slices.ContainsFunc(u.options, func(o option) bool { return len(o.name) == 1 && strings.Contains(chmodModes, o.name) })
	if !modeIsOption && !u.has("reference") && len(files) > 0 {
		u.undecided = u.undecided || files[0].many
		files = files[1:]
	}
	u.files(files)
}

// ln judges where the link is made. A symbolic one may lead anywhere, since each write through it is checked.
func (u *use) ln() {
	sources := u.operands
	u.undecided = u.undecided || anyMany(sources)
	switch {
	case u.has(u.tool.writes):
	case len(sources) > 1:
		u.writes(sources[len(sources)-1])
		sources = sources[:len(sources)-1]
	default:
		u.writes(u.here())
	}
	if !u.has("s symbolic") { // a write to a hard link changes its source
		u.files(sources)
	}
}

func (u *use) split() {
	u.undecided = u.undecided || anyMany(u.operands)
	output := u.here()
	for i, file := range u.operands {
		if i == 0 {
			u.reads(file)
		} else {
			output = &arg{span: file.span, text: file.text, known: file.known}
			if file.known {
				output.text += "aa"
			}
		}
	}
	u.writes(output)
}

// compressor judges gzip and its like, which replace each file unless they are told to print.
func (u *use) compressor() {
	prints := u.has("c stdout to-stdout l list t test") && !u.has("z compress")
	if u.has("r recursive") && u.confined() {
		u.needConsent(u.args[0].span, u.name+" -r can read files that the command does not name")
	}
	for _, file := range u.operands {
		u.reads(file)
		if !file.is("-") && !prints {
			u.writes(file)
		}
	}
}

// withTarDashes rewrites the old form `tar czf out` as `tar -c -z -f out`.
func withTarDashes(args []*arg) []*arg {
	if len(args) < 2 || !args[1].known || !consistsOf(args[1].text, lowercase+uppercase) {
		return args
	}
	rewritten, rest := []*arg{args[0]}, args[2:]
	for _, letter := range args[1].text {
		rewritten = append(rewritten, &arg{span: args[1].span, text: "-" + string(letter), known: true})
		if strings.ContainsRune(tools["tar"].valued, letter) && len(rest) > 0 {
			rewritten, rest = append(rewritten, rest[0]), rest[1:]
		}
	}
	return append(rewritten, rest...)
}

func (u *use) tar() {
	if u.confined() {
		u.needConsent(u.args[0].span, "tar can read files that the command does not name")
	}
	if len(u.args) > 1 && !strings.HasPrefix(u.args[1].text, "-") { // it may be options in the old form
		u.undecided = true
	}
	for _, archive := range u.values("f file") {
		host, _, isRemote := strings.Cut(archive.text, ":")
		u.undecided = u.undecided || !archive.known
		if isRemote && !strings.Contains(host, "/") {
			u.needConsent(archive.span, "tar takes a name with a colon for another machine: put ./ before it")
		}
		if u.has("c create r append u update") && !archive.is("-") && !isSink(archive) {
			u.writes(archive)
		}
	}
	if !u.has("x extract get") || u.has("O to-stdout") {
		return
	}
	dirs := u.values("C directory")
	if len(dirs) > 1 {
		u.needConsent(dirs[1].span, "tar extracts into more than one directory")
	}
	if len(dirs) == 0 || len(u.operands) > 0 { // a member that is named before -C goes here
		dirs = append(dirs, u.here())
	}
	u.files(dirs)
}

// unzip is judged as extracting here whatever its options, since it takes most that follow the archive for members' names.
func (u *use) unzip() {
	if len(u.operands) > 0 {
		u.reads(u.operands[0])
	}
	u.writes(u.here())
}
