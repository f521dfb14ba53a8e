package shellguard

import "mvdan.cc/sh/v3/syntax"

// A passedVariable is one that is set for a single command, as in NODE_ENV=test npm test. A program on the
// allowlist may run any code anyway, so it may be given one. A pre-approved tool may not: it could act on it.
type passedVariable struct {
	name string
	at   span
}

// transparentWrappers pass their environment on, and act on none of it.
const transparentWrappers = "env timeout nice nohup stdbuf time"

// mayPass reports whether a variable that may not be exported may still be set for a listed program.
func (j *judge) mayPass(name string) bool {
	return j.policy.Undo && j.policy.Sandboxed && syntax.ValidName(name) && !isHarmless(name) && !listsVariable(systemVariables, name)
}

// pass records a variable that is set for one command.
func (j *judge) pass(name string, at span) passedVariable {
	j.markText(j.variables.get(name))
	return passedVariable{name, at}
}

// receiveVariables asks about the launch's variables, unless this program may be given them.
func (u *use) receiveVariables(listing match) {
	isWrapper := u.tool != nil && u.tool.operands == wrapped
	if isWrapper && hasWord(transparentWrappers, u.name) && !u.undecided || !isWrapper && listing == matches {
		return
	}
	u.refuseVariables(u.launch.variables)
}

func (j *judge) refuseVariables(variables []passedVariable) {
	for _, v := range variables {
		j.ask(v.at, "it exports "+brief(v.name)+", which programs may act on")
	}
}
