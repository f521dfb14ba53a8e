package shellguard

import (
	"path"
	"slices"
	"strings"
)

// noteFirm records a [Reason.Firm] reason, which [Policy.Contained] does not override.
func (j *judge) noteFirm(verdict Verdict, at span, message string, rule *Rule) {
	j.verdict = max(j.verdict, verdict)
	if slices.ContainsFunc(j.firm, func(r Reason) bool { return r.Message == message }) {
		return
	}
	at = j.locate(at)
	j.firm = append(j.firm, Reason{Verdict: verdict, Message: message, Start: at.start, End: at.end, Rule: rule, Firm: true})
}

// applyContained allows a script that asks, if the policy gives consent to all that stays in the sandbox.
func (j *judge) applyContained() {
	if !j.policy.Contained || j.verdict != Ask {
		return
	}
	if len(j.firm) > 0 {
		j.reasons = nil
		return
	}
	j.verdict, j.asWritten, j.mayWrite = Allow, true, true
	j.reasons = []Reason{{Verdict: Allow, Message: "it stays inside the sandbox, and can be undone"}}
}

// restrict applies the rules that ask or deny to a command. If its program was not found, p is nil.
func (j *judge) restrict(args []*arg, p *program) {
	if len(j.policy.Asklist)+len(j.policy.Denylist) == 0 {
		return
	}
	// Unlike a rule that allows, a bare name also matches a program that is typed with its path.
	name, files := path.Base(args[0].text), []string{args[0].text}
	if p != nil {
		files = []string{p.Path, p.Resolved}
	}
	for _, list := range []struct {
		verdict Verdict
		rules   []Rule
		says    string
	}{{Deny, j.policy.Denylist, "the owner has a rule that denies "}, {Ask, j.policy.Asklist, "the owner has a rule that asks about "}} {
		for _, r := range list.rules {
			if !matchesProgram(strings.TrimSpace(r.Pattern), name, files, j.policy.Home) {
				continue
			}
			switch j.matchRestriction(r, args[1:]) {
			case matches:
				j.noteFirm(list.verdict, spanOfArgs(args), list.says+r.describe(), nil)
			case mayMatch:
				j.noteFirm(Ask, spanOfArgs(args), list.says+r.describe()+", which these arguments may match", nil)
			}
		}
	}
}

// matchRestriction matches the arguments from their start, and also from each word that may be
// the subcommand. A pattern that does not compile may match anything.
func (j *judge) matchRestriction(r Rule, args []*arg) match {
	p := &program{rules: []rule{{Rule: r}}}
	best := j.matchAllowlist(p, args)
	for _, i := range subcommandsIn(args) {
		best = max(best, j.matchAllowlist(p, args[i:]))
	}
	if p.rules[0].compiled && p.rules[0].regexp == nil {
		return mayMatch
	}
	return best
}

func (r Rule) describe() string {
	if r.ArgPattern == "" {
		return brief(r.Pattern)
	}
	return brief(r.Pattern) + " with arguments matching " + brief(r.ArgPattern)
}

// subcommandsIn returns the index of each argument that may be the subcommand: the first that is neither
// an option nor follows one, and the words before it, which may or may not be the options' values.
func subcommandsIn(args []*arg) (indexes []int) {
	const most = 16
	afterOption := false
	for i, a := range args {
		switch {
		case strings.HasPrefix(a.text, "-") || strings.HasPrefix(a.text, "+"):
			afterOption = a.text[0] == '-' && !strings.Contains(a.text, "=")
		case !afterOption || len(indexes) == most:
			return append(indexes, i)
		default:
			afterOption = false
			if a.known {
				indexes = append(indexes, i)
			}
		}
	}
	return indexes
}

// publishers lists, for each program, the subcommands that send work to where it cannot be taken back.
var publishers = map[string][]string{
	"git":     {"push", "send-pack", "send-email", "subtree push", "lfs push", "svn dcommit"},
	"hg":      {"push"},
	"jj":      {"git push"},
	"svn":     {"commit", "ci"},
	"gh":      {"pr create", "pr merge", "release create", "release upload", "repo create", "repo delete", "gist create"},
	"glab":    {"mr create", "mr merge", "release create"},
	"npm":     {"publish", "publis", "publi", "publ", "pub", "pu", "unpublish", "deprecate"},
	"pnpm":    {"publish"},
	"yarn":    {"publish", "npm publish"},
	"bun":     {"publish"},
	"deno":    {"publish"},
	"twine":   {"upload"},
	"uv":      {"publish"},
	"poetry":  {"publish"},
	"hatch":   {"publish"},
	"flit":    {"publish"},
	"cargo":   {"publish", "yank"},
	"gem":     {"push", "yank"},
	"dotnet":  {"nuget push"},
	"docker":  {"push", "image push", "compose push", "manifest push"},
	"podman":  {"push", "image push", "manifest push"},
	"helm":    {"push"},
	"mvn":     {"deploy"},
	"gradle":  {"publish"},
	"gradlew": {"publish"},
}

// launchers start a program that their arguments name, in a way that the guard does not follow.
const launchers = otherWrappers + " npx pnpx bunx uv uvx pipx poetry bundle python python3"

// tripwire asks about a command that publishes. The caller has found no rule that allows it.
func (j *judge) tripwire(args []*arg, p *program) {
	name := path.Base(args[0].text)
	for _, subcommand := range publishers[name] {
		if !hasSubcommand(args[1:], strings.Fields(subcommand)) {
			continue
		}
		var rule *Rule
		if p != nil {
			rule = j.narrowestRule(p, args[1:])
		}
		j.noteFirm(Ask, spanOfArgs(args), name+" "+subcommand+" publishes, which cannot be undone", rule)
		return
	}
}

// hasSubcommand reports whether args may start with words, with any options before each.
func hasSubcommand(args []*arg, words []string) bool {
	return len(words) == 0 || slices.ContainsFunc(subcommandsIn(args), func(i int) bool {
		if !args[i].known {
			return strings.HasPrefix(words[0], args[i].text)
		}
		return args[i].text == words[0] && hasSubcommand(args[i+1:], words[1:])
	})
}

// restrictInside applies the rules and tripwires to each of a launcher's first arguments, as if a command started there.
func (j *judge) restrictInside(args []*arg, listed bool) {
	const most = 16
	for i := 1; i < min(len(args), most); i++ {
		if !args[i].known {
			continue
		}
		j.restrict(args[i:], nil)
		if !listed {
			j.tripwire(args[i:], nil)
		}
	}
}
