package shellguard

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// otherBuiltins are the builtins of Bash and dash that builtinOrProgram has no case for. They all ask.
const otherBuiltins = "bg bind caller chdir compgen complete compopt coproc declare disown enable export fc fg " +
	"getopts hash help kill let local logout readonly suspend times trap typeset ulimit unalias"

const unsafeBuiltin = " is a builtin that can run code, or change the shell or other processes"

// call judges a simple command.
func (j *judge) call(call *syntax.CallExpr) outcome {
	args := j.args(call.Args)
	var prefix []passedVariable
	for _, assign := range call.Assigns {
		// `IFS= read` tells only read how to split.
		if assign.Name.Value == "IFS" && assign.Index == nil && assign.Array == nil && len(args) > 0 && args[0].is("read") {
			if assign.Value != nil {
				j.word(assign.Value)
			}
			continue
		}
		if len(args) > 0 && j.mayPass(assign.Name.Value) && assign.Index == nil && assign.Array == nil {
			j.assignedValue(assign)
			prefix = append(prefix, j.pass(assign.Name.Value, spanOf(assign)))
			continue
		}
		j.assignment(assign, len(args) > 0)
	}
	if len(args) == 0 {
		return j.stay()
	}
	j.prefix = prefix
	after := j.builtinOrProgram(args)
	j.refuseVariables(j.prefix) // they were meant for a builtin
	j.prefix = nil
	return after
}

func (j *judge) builtinOrProgram(args []*arg) outcome {
	name, rest := args[0], args[1:]
	if !name.known || name.braced {
		j.ask(name.span, notLiteralName)
		return j.stay()
	}
	j.restrict(args, nil)
	if hasWord("pushd popd dirs shopt mapfile readarray", name.text) {
		j.bashOnly(name.span)
	}
	switch name.text {
	case ":", "true", "false", "echo", "pwd", "dirs", "shift", "return":
	case "type":
		j.pathUses++
	case "cd", "pushd", "popd":
		return j.changeDir(args)
	case "exit":
		if len(rest) == 0 || len(rest) == 1 && rest[0].known && consistsOf(rest[0].text, digits) {
			return outcome{}
		}
		return outcome{j.dirs.accidental(), j.dirs.accidental()} // with --help, say, it goes on
	case "break", "continue":
		j.history.jumped = j.history.jumped.or(j.dirs)
	case "printf":
		j.printf(args)
	case "test":
		j.test(name, rest)
	case "[":
		j.test(name, rest[:max(len(rest)-1, 0)])
		if len(rest) > 0 && !rest[len(rest)-1].known {
			j.ask(spanOfArgs(args), "[ does not end in a literal ]")
		}
	case "read":
		j.read(args, &readOptions, "REPLY")
	case "mapfile", "readarray":
		j.read(args, &mapfileOptions, "MAPFILE")
	case "unset":
		j.read(args, &unsetOptions, "_")
	case "set":
		j.setOptions(rest)
	case "shopt":
		j.onlyWords(args, "-s -u -q nullglob failglob dotglob globstar nocaseglob nocasematch extglob")
	case "jobs", "alias", "history", "umask": // these only list, unless they are given more
		j.onlyWords(args, map[string]string{"jobs": "-l -p -r -s", "alias": "-p"}[name.text])
	case "wait":
		j.onlyWords(args, "-n")
	case "command", "builtin", "exec":
		return j.prefixed(args)
	case "source", ".":
		j.sourced(args)
	case "eval":
		j.ask(spanOfArgs(args), "eval runs text as code: write the command out")
		if texts, complete := knownTexts(rest); complete && len(rest) > 0 { // it may be denied
			j.script(j.nestedShell(&arg{span: spanOfArgs(rest), text: strings.Join(texts, " ")}, j.posix))
		}
	default:
		if hasWord(otherBuiltins, name.text) {
			j.ask(spanOfArgs(args), name.text+unsafeBuiltin)
		} else {
			j.launch(args, !j.posix)
		}
	}
	return j.stay()
}

// sourced judges source. The sourced file can redefine any command, so the script cannot be pinned.
func (j *judge) sourced(args []*arg) {
	if !j.allowsAnyProgram() {
		j.ask(spanOfArgs(args), args[0].text+unsafeBuiltin)
		return
	}
	j.asWritten, j.mayWrite = true, true
	j.allow(j.locate(spanOfArgs(args)), args[0].text, " is allowed, as every program is")
}

// prefixed judges the builtins that run the rest of their arguments.
func (j *judge) prefixed(args []*arg) outcome {
	name, rest := args[0], args[1:]
	if name.text != "command" {
		j.ask(name.span, name.text+" changes how the shell runs commands: leave it out")
	}
	if len(rest) > 0 && (rest[0].is("-v") || rest[0].is("-V")) {
		j.pathUses++
		return j.stay()
	}
	if len(rest) > 0 && rest[0].is("-p") {
		j.ask(rest[0].span, "command -p looks for programs on another PATH")
		rest = rest[1:]
	}
	if len(rest) > 0 && rest[0].is("--") {
		rest = rest[1:]
	}
	if len(rest) == 0 || !j.enter(name.span) {
		return j.stay()
	}
	defer j.leave()
	return j.builtinOrProgram(rest)
}

// onlyWords asks about each argument that is not in the list allowed.
func (j *judge) onlyWords(args []*arg, allowed string) {
	for _, a := range args[1:] {
		if !a.known || !hasWord(allowed, a.text) {
			j.ask(a.span, args[0].text+" "+a.String()+" is not known to be harmless")
		}
	}
}

// printf judges the builtin, which can set a variable with -v, or with %n in its format.
func (j *judge) printf(args []*arg) {
	rest := args[1:]
	if len(rest) > 0 && rest[0].is("--") {
		rest = rest[1:]
	} else if len(rest) > 0 && strings.HasPrefix(rest[0].text, "-v") {
		j.ask(spanOfArgs(args), "printf -v sets a variable whose name Bash evaluates: use name=$(printf …)")
		return
	}
	if len(rest) == 0 {
		return
	}
	format := rest[0]
	if !format.known && (format.many || len(rest) > 1 || format.mayBeOption()) {
		j.ask(format.span, "printf's format is not literal, and could set a variable: use printf '%s' \"$value\"")
	}
	for _, directive := range strings.Split(format.text, "%")[1:] {
		if len(rest) > 1 && strings.HasPrefix(strings.TrimLeft(directive, digits+"#'-+ .*hjlLtz"), "n") {
			j.ask(format.span, "printf's %n sets a variable")
		}
	}
}

// test judges the builtins test and [. They evaluate the name after -v, and an unquoted value can expand to both words.
func (j *judge) test(name *arg, args []*arg) {
	const splits = "a value without quotes can make test evaluate it: put it in double quotes"
	var unquoted *arg
	for i, a := range args {
		switch {
		case a.is("-v") || a.is("-R"):
			j.ask(a.span, testsVariable)
		case a.known:
		case a.many:
			if n, numeric := asNumber(a.word.Parts); !numeric || !j.relyOnNumber(n, a.span, splits) {
				unquoted = a
			}
		case a.mayBeOption() && i+1 < len(args) && (!args[i+1].known || strings.Contains(args[i+1].text, "[")):
			j.ask(a.span, "test's operator is not literal")
		}
	}
	if unquoted != nil && !j.testWithProgram(name, args) {
		j.ask(unquoted.span, splits)
	}
}

// testWithProgram pins a plain test such as [ -f $file ] to the program of that name, which evaluates nothing.
func (j *judge) testWithProgram(name *arg, args []*arg) bool {
	hasOperator := slices.ContainsFunc(args, func(a *arg) bool { return a.known })
	if !hasOperator || slices.ContainsFunc(args, func(a *arg) bool { return strings.Contains(a.text, "[") }) {
		return false
	}
	p := j.systemProgram(name.text)
	if p == nil {
		return false
	}
	j.edit(edit{name.span, quote(p.Path)})
	return true
}

var (
	readOptions    = tool{switches: "rs", valued: "adnNptu", inOrder: true}
	mapfileOptions = tool{switches: "t", valued: "dnsu", inOrder: true}
	unsetOptions   = tool{switches: "v", inOrder: true}
)

// read judges a builtin whose operands are variables to set.
func (j *judge) read(args []*arg, options *tool, fallback string) {
	u := use{judge: j, name: args[0].text, tool: options, args: args}
	u.parse()
	if u.objection != "" {
		j.ask(u.objectionAt, u.objection)
	}
	names := slices.Concat(u.operands, u.values("a"))
	if u.undecided || slices.ContainsFunc(names, func(name *arg) bool { return !name.known }) {
		j.ask(spanOfArgs(args), u.name+" may take a variable's name from data, which can run a command")
		return
	}
	if len(names) == 0 {
		j.assign(fallback, nil, args[0].span)
	}
	for _, name := range names {
		j.assign(name.text, nil, name.span)
	}
}

// harmlessShellOptions change neither how Bash parses nor what it exports or finds.
const harmlessShellOptions = "errexit nounset pipefail xtrace verbose noglob noclobber errtrace"

func (j *judge) setOptions(args []*arg) {
	for i := 0; i < len(args); i++ {
		a := args[i]
		if a.is("--") || a.text != "" && a.text[0] != '-' && a.text[0] != '+' {
			return // the rest are $1, $2, …
		}
		harmless := a.known && len(a.text) > 1 && consistsOf(a.text[1:], "euxvfCEo")
		for range strings.Count(a.text, "o") {
			if i+1 < len(args) {
				i++
				harmless = harmless && args[i].known && hasWord(harmlessShellOptions, args[i].text)
			}
		}
		if !harmless {
			j.ask(span{a.start, args[i].end}, "this option of set may change what the rest of the script means")
		}
	}
}
