package shellguard

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// expansion judges a part of a word that the shell replaces, and adds it to f.
func (j *judge) expansion(f *field, part syntax.WordPart, quoted bool) {
	at := spanOf(part)
	splits := !quoted
	switch part := part.(type) {
	case *syntax.ParamExp:
		if home := j.policy.Home; home != "" && plainName(part) == "HOME" && (quoted || !strings.ContainsAny(home, " \t\n*?[\\")) {
			f.add(home)
			return
		}
		j.parameter(part)
		splits = splits && !isCount(part) || !part.Length && strings.Contains(j.source(at), "@")
	case *syntax.ArithmExp:
		if part.Bracket {
			j.bashOnly(at)
		}
		j.arithmetic(part.X, at)
		splits = false
	case *syntax.CmdSubst:
		j.commandSubstitution(part)
	case *syntax.ProcSubst:
		j.substitution(part.Stmts, at)
		if f.value.Len() == 0 {
			f.add(pipePath)
			return
		}
	case *syntax.ExtGlob:
		if j.arrays > 0 {
			j.ambiguous(at, "an extended glob stands in an array")
		} else if !consistsOf(part.Pattern.Value, wordChars+"|.*?[]-") {
			j.ambiguous(at, "an extended glob holds more than plain patterns")
		}
	default:
		j.ask(at, unknownSyntax)
	}
	f.expanded, f.splits = true, f.splits || splits
}

func (j *judge) commandSubstitution(part *syntax.CmdSubst) {
	at := spanOf(part)
	if part.TempFile || part.ReplyVar {
		j.ask(at, "${ …; } runs in the shell itself: use $(…)")
	}
	if part.Backquotes {
		if unsafeInBackquotes(j.source(span{at.start + 1, at.end - 1})) {
			j.ask(at, "backquotes with escapes in them are read twice: use $(…)")
		}
		j.backquotes++
		defer func() { j.backquotes-- }()
	}
	j.substitution(part.Stmts, at)
}

func (j *judge) substitution(stmts []*syntax.Stmt, at span) {
	j.forbid(at, "substitution", "run the inner command first, and write its output into the next")
	if len(stmts) != 1 || !isPipeline(stmts[0]) {
		j.lists++
		defer func() { j.lists-- }()
	}
	j.substitutions++
	j.subshell(stmts...)
	j.substitutions--
}

// isPipeline reports whether stmt is no more than simple commands and the pipes between them.
func isPipeline(stmt *syntax.Stmt) bool {
	for {
		pipe, ok := stmt.Cmd.(*syntax.BinaryCmd)
		if !ok || !isPipe(pipe) || !isPipeline(pipe.Y) {
			_, simple := stmt.Cmd.(*syntax.CallExpr)
			return simple
		}
		stmt = pipe.X
	}
}

// plainName returns the name in $name or ${name}, and nothing for any other form.
func plainName(exp *syntax.ParamExp) string {
	if exp.Param == nil || exp.Excl || exp.Length || exp.Index != nil || exp.Slice != nil || exp.Repl != nil || exp.Exp != nil {
		return ""
	}
	return exp.Param.Value
}

// isCount reports whether an expansion is a number whatever the script has done.
func isCount(exp *syntax.ParamExp) bool {
	isStatus := exp.Param != nil && exp.Param.Value == "PIPESTATUS" && !exp.Excl && exp.Repl == nil && exp.Exp == nil
	return exp.Length || isStatus || hasWord(shellNumbers, plainName(exp))
}

func (j *judge) parameter(exp *syntax.ParamExp) {
	at := spanOf(exp)
	if !j.enter(at) {
		return
	}
	defer j.leave()
	if exp.Param == nil {
		j.ask(at, unknownSyntax)
		return
	}
	if exp.Param.Value == "PATH" {
		j.pathUses++
	}
	index, _ := exp.Index.(*syntax.Word)
	all := index != nil && hasWord("@ *", index.Lit())
	if !all {
		j.arithmetic(exp.Index, at)
	}
	listsNames := exp.Names != 0 || all && exp.Exp == nil && exp.Repl == nil && exp.Slice == nil
	if exp.Excl && !listsNames {
		j.ask(at, "${!name} takes a variable's name from data, which can run a command")
	}
	if exp.Slice != nil {
		j.arithmetic(exp.Slice.Offset, at)
		j.arithmetic(exp.Slice.Length, at)
	}
	if exp.Repl != nil {
		j.parameterOperand(exp.Repl.Orig)
		j.parameterOperand(exp.Repl.With)
	}
	if exp.Exp == nil {
		return
	}
	j.parameterOperand(exp.Exp.Word)
	switch exp.Exp.Op {
	case syntax.AssignUnset, syntax.AssignUnsetOrNull:
		j.assign(exp.Param.Value, exp.Exp.Word, at)
	case syntax.OtherParamOps:
		if exp.Exp.Word == nil || !hasWord("Q E A K a k u U L", exp.Exp.Word.Lit()) {
			j.ask(at, "${name@P} expands data as a prompt, which can run a command")
		}
	}
}

func (j *judge) parameterOperand(word *syntax.Word) {
	if word != nil {
		j.operandQuotes(word)
		j.word(word)
	}
}

// condition judges the inside of [[ … ]].
func (j *judge) condition(expr syntax.TestExpr) {
	start := int(expr.Pos().Offset())
	if !j.enter(span{start, start + 1}) {
		return
	}
	defer j.leave()
	for { // not recursion, since a long a || b || c would exceed maxDepth
		chain, ok := expr.(*syntax.BinaryTest)
		if !ok || chain.Op != syntax.AndTest && chain.Op != syntax.OrTest {
			break
		}
		j.condition(chain.X)
		expr = chain.Y
	}
	switch expr := expr.(type) {
	case *syntax.Word:
		j.word(expr)
	case *syntax.ParenTest:
		j.condition(expr.X)
	case *syntax.UnaryTest:
		if expr.Op == syntax.TsVarSet || expr.Op == syntax.TsRefVar {
			j.ask(spanOf(expr), testsVariable)
		}
		j.condition(expr.X)
	case *syntax.BinaryTest:
		for _, side := range []syntax.TestExpr{expr.X, expr.Y} {
			if word, ok := side.(*syntax.Word); ok && hasWord("-eq -ne -lt -le -gt -ge", expr.Op.String()) {
				j.arithmetic(word, spanOf(word))
			} else {
				j.condition(side)
			}
		}
	}
}

const testsVariable = `testing with -v evaluates a variable's name, which can run a command: use [ -n "${name+set}" ]`
