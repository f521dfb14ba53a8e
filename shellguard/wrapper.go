package shellguard

import (
	"slices"
	"strings"
)

// wrapper judges a tool that starts the command in its operands.
func (u *use) wrapper() {
	command := u.operands
	switch {
	case u.misread:
	case u.name == "env":
		u.env()
	case u.name == "xargs":
		u.xargs()
	case u.name == "sh" || u.name == "bash" || u.name == "dash":
		u.shellScript()
	case u.name == "timeout" && len(command) > 0:
		u.undecided = u.undecided || command[0].many
		u.start(command[1:])
	default:
		u.start(command)
	}
}

// start judges a command that the tool starts.
func (u *use) start(command []*arg) {
	if len(command) > 0 && u.enter(command[0].span) {
		u.program(u.launch, command)
		u.leave()
	}
}

// startIn is like start, for a command that runs in dirs.
func (u *use) startIn(dirs dirs, command []*arg) {
	before := u.dirs
	u.dirs = dirs
	u.start(command)
	u.dirs = before
}

func (u *use) env() {
	if u.has("S split-string") {
		return
	}
	if u.has("i ignore-environment") {
		u.pathUses++
	}
	for _, name := range u.values("u unset") {
		if !name.known || name.text == "" || listsVariable(activeVariables, name.text) {
			u.ask(name.span, "it unsets "+name.String()+", which the shell or programs act on")
		}
	}
	command := u.operands
	for ; len(command) > 0 && strings.Contains(command[0].text, "="); command = command[1:] {
		pair := command[0]
		name, _, _ := strings.Cut(pair.text, "=")
		u.undecided = u.undecided || pair.many
		if u.mayPass(name) {
			u.launch.variables = append(u.launch.variables, u.pass(name, pair.span))
		} else {
			u.export(name, pair.from(len(name)+1), pair.span)
		}
	}
	if len(command) == 0 {
		u.pathUses++
		if !u.policy.Sandboxed {
			u.needConsent(spanOfArgs(u.args), "env shows the environment of a machine that is not a sandbox")
		}
	}
	dirs := u.dirs
	for _, target := range u.values("C chdir") {
		dirs = u.dirs.join(target).or(anywhere) // unlike cd, it follows links before ..
	}
	u.startIn(dirs, command)
}

func (u *use) xargs() {
	command := slices.Clone(u.operands)
	if len(command) == 0 {
		// It would look for echo on the PATH, so name that.
		end := spanOfArgs(u.args).end
		echo := &arg{span: span{end, end}, text: "echo", known: true}
		if !u.misread && !slices.ContainsFunc(u.args, func(a *arg) bool { return !a.known }) && u.optionsAreComplete() {
			u.launch.added = append(u.launch.added, addition{u.args[len(u.args)-1], echo})
		} else {
			u.undecided = true
		}
		command = []*arg{echo}
	}
	replaces := false
	for _, o := range u.options {
		if !hasWord("I i replace", o.name) {
			continue
		}
		placeholder := literal("{}")
		if o.value != nil {
			placeholder = o.value
		}
		if !placeholder.known || placeholder.text == "" || replaces {
			u.needConsent(o.at, "the text that xargs replaces is not one literal: use -I {}")
			return
		}
		replaces = true
		u.substitute(command, placeholder.text)
	}
	if !replaces || u.has("L l n max-lines max-args") { // these cancel -I
		command = append(command, &arg{span: command[0].span, many: true, splits: true})
	}
	u.start(command)
}

// optionsAreComplete reports whether each option has its value, so that an argument added at the end would be an operand.
func (u *use) optionsAreComplete() bool {
	return !slices.ContainsFunc(u.options, func(o option) bool {
		return o.value == nil && (len(o.name) == 1 && strings.Contains(u.tool.valued, o.name) || hasWord(u.tool.long, o.name+"="))
	})
}

// substitute notes that the tool will put data where placeholder stands in command.
func (u *use) substitute(command []*arg, placeholder string) {
	if !slices.Contains(u.launch.placeholders, placeholder) {
		u.launch.placeholders = append(u.launch.placeholders, placeholder)
	}
	for _, a := range command {
		if i := strings.Index(a.text, placeholder); i >= 0 {
			a.text, a.known, a.below, a.operand = a.text[:i], false, false, false
		} else if !a.known { // the placeholder may start in the known part
			a.text, a.below, a.operand = a.text[:max(len(a.text)-len(placeholder)+1, 0)], false, false
		}
	}
}

// shellScript judges `sh -c 'script'`.
func (u *use) shellScript() {
	for _, name := range u.values("o") {
		if !name.known || !hasWord(harmlessShellOptions, name.text) {
			u.needConsent(name.span, "this option of "+u.name+" may change what its script means")
		}
	}
	if !u.has("c") || len(u.operands) == 0 {
		if len(u.options) != 1 || len(u.operands) > 0 || !u.has("version help") {
			u.needConsent(spanOfArgs(u.args), u.name+" "+hiddenScript)
		}
		return
	}
	script := u.operands[0]
	if !script.known || script.braced || script.text == "-" || strings.HasPrefix(script.text, "+") {
		u.needConsent(script.span, "the script of "+u.name+" -c is not literal: put it in single quotes, and pass data as arguments")
		return
	}
	if pinned := u.script(u.nestedShell(script, u.name != "bash")); pinned != script.text {
		script.replacement = pinned
	}
	if u.name == "bash" { // it reads ~/.bashrc if it believes that sshd started it
		u.args[1].before = []string{"--norc"}
	}
}

func (j *judge) nestedShell(script *arg, posix bool) *shell {
	s := &shell{text: script.text, posix: posix, nested: true, origin: j.locate(script.span)}
	if quoted := j.source(span{script.start + 1, script.end - 1}); quoted == script.text && (!j.nested || j.verbatim) {
		s.verbatim = true
		s.origin.start++
	}
	return s
}
