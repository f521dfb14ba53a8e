package shellguard

import (
	"slices"
	"strings"
)

// notFound is the script that runs in the place of a missing program, whose name is $0.
const notFound = `echo "$0: command not found" >&2; ! command -v "$0" >/dev/null || ` +
	`echo "corf: the script made $0 after it was judged: run it in a command of its own" >&2; exit 127`

// allowsAnyProgram reports whether a rule for * lets the script start whatever it likes.
func (j *judge) allowsAnyProgram() bool {
	return slices.ContainsFunc(j.policy.Allowlist, func(r Rule) bool { return strings.TrimSpace(r.Pattern) == "*" && r.ArgPattern == "" })
}

// missing judges the start of a program that does not exist. It reports whether that is allowed.
func (j *judge) missing(name *arg) bool {
	if !j.policy.FailMissing {
		return false
	}
	at := j.locate(name.span)
	if j.allowsAnyProgram() {
		j.mayWrite = true
		j.pathUses++
		j.allow(at, brief(name.text), " is on the allowlist, as every program is")
		return true
	}
	// After a build, ./program is meant to exist. Asking serves the author better than failing.
	if strings.Contains(name.text, "/") && j.mayWrite {
		return false
	}
	sh := j.systemProgram("sh")
	if sh == nil {
		return false
	}
	name.before = []string{sh.Path, "-c", notFound}
	j.allow(at, brief(name.text), " does not exist, and will fail as such")
	return true
}
