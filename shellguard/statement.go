package shellguard

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// An outcome is where the shell may be once a command has succeeded, and once it has failed.
type outcome struct{ ok, failed dirs }

func (o outcome) either() dirs { return o.ok.or(o.failed) }

func (o outcome) or(other outcome) outcome {
	return outcome{o.ok.or(other.ok), o.failed.or(other.failed)}
}

// stay returns the outcome of a command that changes no directory.
func (j *judge) stay() outcome { return outcome{j.dirs, j.dirs} }

func (j *judge) proceed(after outcome) { j.moveTo(after.either()) }

// moveTo sets the directories for the code that follows. Unreachable code has none, and keeps the previous ones.
func (j *judge) moveTo(dirs dirs) {
	if len(dirs) > 0 {
		j.dirs = dirs
	}
}

// forbid denies what `syntax: strict` does not have.
func (j *judge) forbid(at span, what, instead string) {
	if j.policy.Strict {
		j.deny(at, "this target has syntax: strict, which allows no "+what+": "+instead)
	}
}

const (
	oneAtATime       = "run one command or pipeline at a time"
	runsInBackground = "it runs in the background, and may outlive the script"
	unknownSyntax    = "the guard does not know this syntax"
)

func (j *judge) forbidChain(stmts []*syntax.Stmt) {
	if j.policy.Strict && len(stmts) > 1 {
		j.forbid(spanOf(stmts[1]), "chain of commands", oneAtATime)
	}
}

func (j *judge) statements(stmts []*syntax.Stmt) outcome {
	j.forbidChain(stmts)
	after := j.stay()
	for _, stmt := range stmts {
		j.proceed(after)
		after = j.statement(stmt)
	}
	return after
}

// subshell judges statements whose changes of directory do not last.
func (j *judge) subshell(stmts ...*syntax.Stmt) {
	dirs, history := j.dirs, j.history
	j.statements(stmts)
	j.dirs, j.history = dirs, history
}

func (j *judge) statement(stmt *syntax.Stmt) outcome {
	before, start := j.stay(), int(stmt.Pos().Offset())
	if !j.enter(span{start, start + 1}) {
		return before
	}
	defer j.leave()
	inputs := j.inputs
	for _, redirect := range stmt.Redirs {
		j.redirect(redirect, runsCommand(stmt))
	}
	after := j.command(stmt)
	j.inputs = inputs
	if len(stmt.Redirs) > 0 { // a redirection that fails skips the command
		after.failed = after.failed.or(before.failed.accidental())
	}
	if stmt.Negated {
		after.ok, after.failed = after.failed, after.ok
	}
	if stmt.Background {
		j.forbid(spanOf(stmt), "background command", "leave out the &")
		if !j.allowsAnyProgram() {
			j.ask(spanOf(stmt), runsInBackground)
		}
		return before
	}
	return after
}

// runsCommand reports whether stmt holds more than redirections and assignments.
func runsCommand(stmt *syntax.Stmt) bool {
	call, simple := stmt.Cmd.(*syntax.CallExpr)
	return stmt.Cmd != nil && (!simple || len(call.Args) > 0)
}

func (j *judge) command(stmt *syntax.Stmt) outcome {
	switch cmd := stmt.Cmd.(type) {
	case nil:
		return j.stay()
	case *syntax.CallExpr:
		return j.call(cmd)
	case *syntax.DeclClause:
		j.declare(cmd)
		return j.stay()
	case *syntax.BinaryCmd:
		return j.chain(cmd)
	}
	if len(stmt.Redirs) > 0 && stmt.Cmd.Pos().After(stmt.Redirs[0].Pos()) {
		j.ambiguous(spanOf(stmt.Redirs[0]), "a redirection stands before a keyword")
	}
	start := int(stmt.Cmd.Pos().Offset())
	keyword := span{start, start + 2}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.Subshell:
		j.forbid(spanOf(cmd), "subshell", "leave out the parentheses")
		j.subshell(cmd.Stmts...)
	case *syntax.TestClause:
		j.bashOnly(keyword)
		j.condition(cmd.X)
	case *syntax.ArithmCmd:
		j.bashOnly(keyword)
		j.arithmetic(cmd.X, spanOf(cmd))
	case *syntax.TimeClause:
		j.bashOnly(keyword)
		if cmd.Stmt != nil {
			return j.statement(cmd.Stmt)
		}
	case *syntax.FuncDecl:
		j.ask(span{start, int(cmd.Body.Pos().Offset())}, "it defines a function, which can stand in for any command")
		j.subshell(cmd.Body)
	case *syntax.CoprocClause:
		j.ask(span{start, start + len("coproc")}, runsInBackground)
		j.subshell(cmd.Stmt)
	case *syntax.LetClause:
		at := span{start, start + len("let")}
		j.ask(at, "let evaluates its arguments as code: use $((…))")
		for _, expr := range cmd.Exprs {
			j.arithmetic(expr, at)
		}
	default:
		j.forbid(spanOf(cmd), "group, loop or conditional", oneAtATime)
		return j.compound(cmd)
	}
	return j.stay()
}

// chain judges a && b || c, or a pipeline. It does not recurse, since a long chain would exceed maxDepth.
func (j *judge) chain(last *syntax.BinaryCmd) outcome {
	links := []*syntax.BinaryCmd{last}
	for {
		left := links[len(links)-1].X
		link, ok := left.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(link) != isPipe(last) || left.Negated || len(left.Redirs) > 0 {
			break
		}
		links = append(links, link)
	}
	slices.Reverse(links)
	if isPipe(last) {
		j.subshell(links[0].X)
		for _, link := range links {
			if clause, ok := link.Y.Cmd.(*syntax.TimeClause); ok {
				j.ambiguous(span{int(clause.Time.Offset()), int(clause.Time.Offset()) + len("time")}, "time is no keyword after a pipe")
			}
			j.subshell(link.Y)
		}
		return j.stay()
	}
	after := j.statement(links[0].X)
	for _, link := range links {
		j.forbid(span{int(link.OpPos.Offset()), int(link.OpPos.Offset()) + 2}, "chain of commands", oneAtATime)
		if link.Op == syntax.AndStmt {
			j.moveTo(after.ok)
			after = j.statement(link.Y).or(outcome{failed: after.failed})
		} else {
			j.moveTo(after.failed)
			after = outcome{ok: after.ok}.or(j.statement(link.Y))
		}
	}
	return after
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

func (j *judge) compound(cmd syntax.Command) outcome {
	switch cmd := cmd.(type) {
	case *syntax.Block:
		return j.statements(cmd.Stmts)
	case *syntax.IfClause:
		return j.ifClause(cmd)
	case *syntax.CaseClause:
		return j.caseClause(cmd)
	case *syntax.WhileClause:
		return j.whileLoop(cmd)
	case *syntax.ForClause:
		return j.forLoop(cmd)
	}
	j.ask(spanOf(cmd), unknownSyntax)
	return j.stay()
}

func (j *judge) ifClause(clause *syntax.IfClause) outcome {
	var after outcome
	for ; clause != nil; clause = clause.Else {
		if len(clause.Cond) == 0 {
			return after.or(j.statements(clause.Then))
		}
		condition := j.statements(clause.Cond)
		j.moveTo(condition.ok)
		after = after.or(j.statements(clause.Then))
		j.moveTo(condition.failed)
	}
	return after.or(j.stay())
}

func (j *judge) caseClause(clause *syntax.CaseClause) outcome {
	j.word(clause.Word)
	start, after := j.dirs, j.stay()
	for _, item := range clause.Items {
		for _, pattern := range item.Patterns {
			j.word(pattern)
		}
		branch := j.statements(item.Stmts)
		if item.Op != syntax.Break { // it falls through
			start = start.or(branch.either())
		}
		after, j.dirs = after.or(branch), start
	}
	return after
}
