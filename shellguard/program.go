package shellguard

import (
	"path"
	"slices"
	"strings"
)

// maxLookUps bounds the calls of Policy.LookPath for one script.
const maxLookUps = 128

const notLiteralName = "the program's name is not literal: write it out"

// A program is one that was found on the target.
type program struct {
	Program
	name  string // the name that it was looked up by
	rules []rule // those whose pattern matches it
	// byLink says that the program is a link which a script could replace, and that a rule matches only its target.
	byLink bool
}

func (j *judge) lookUp(name string) *program {
	if found, ok := j.programs[name]; ok || len(j.programs) == maxLookUps || j.policy.LookPath == nil {
		return found
	}
	if j.programs == nil {
		j.programs = map[string]*program{}
	}
	j.programs[name] = nil
	if found, ok := j.policy.LookPath(name); ok && path.IsAbs(found.Path) {
		p := &program{Program: found, name: name}
		p.rules = rulesFor(p.name, j.policy, p.Path, p.Resolved)
		p.byLink = p.Path != p.Resolved && !j.isSystem(p) && len(rulesFor(p.name, j.policy, p.Path)) < len(p.rules)
		p.rules = append(p.rules, j.inspectRules(p)...)
		j.programs[name] = p
	}
	return j.programs[name]
}

// A search is the outcome of looking for the program that a name starts.
type search struct {
	program *program
	// sure is false if the shell may find another file under that name at run time.
	sure bool
	// problem says why there is no program, and absent that the target was asked and has none.
	problem string
	absent  bool
}

func (j *judge) find(name string) search {
	sure := true
	if strings.Contains(name, "/") {
		// After a link, .. leads elsewhere than the text says.
		sure = !strings.Contains("/"+name, "/../") && (path.IsAbs(name) || len(j.dirs) == 1)
		from := j.dirs.intended()
		if !path.IsAbs(name) && (len(from) > 1 || from[0].path == "") {
			return search{problem: brief(name) + " is in a directory that is not known: use an absolute path"}
		}
		name = resolve(from[0].path, name)
	}
	if p := j.lookUp(name); p != nil {
		return search{program: p, sure: sure && !p.byLink}
	}
	_, tried := j.programs[name]
	switch {
	case j.finalName != nil:
		return search{problem: brief(name) + " is not among the programs that were judged", absent: slices.Contains(j.knownMissing, name)}
	case !tried && len(j.programs) == maxLookUps:
		return search{problem: "the script names over 128 programs: split it up"}
	}
	return search{problem: "there is no program " + brief(name) + " now, so the guard cannot tell what would run", absent: tried && sure}
}

// isSystem reports whether p is in a system directory, where a script cannot have put it.
func (j *judge) isSystem(p *program) bool {
	dir := path.Dir(p.Path)
	found := hasWord("/usr/bin /bin /usr/sbin /sbin", dir) || dir == "/usr/local/bin" && j.policy.Sandboxed
	return found && anyHolds([]string{"/usr", "/bin", "/sbin"}, p.Resolved) && !anyHolds(j.writableDirs(), p.Resolved)
}

// systemProgram returns the program with that name if it is in a system directory, and otherwise nil.
func (j *judge) systemProgram(name string) *program {
	if p := j.lookUp(name); p != nil && j.isSystem(p) {
		return p
	}
	return nil
}

// program judges the start of a program by the shell or by a wrapper, as part of l.
func (j *judge) program(l *launch, args []*arg) {
	name := args[0]
	if !name.known || name.braced {
		j.ask(name.span, notLiteralName)
		return
	}
	base := path.Base(name.text)
	var found search
	if !hasWord(privileged, base) {
		found = j.find(name.text)
	}
	p := found.program
	j.restrict(args, p)
	if hasWord(privileged, base) || p != nil && hasWord(privileged, path.Base(p.Resolved)) {
		j.privileged(args)
		return
	}

	// A known tool is read even if it is listed or missing: it may hold a command, or be denied.
	u := &use{judge: j, launch: l, name: base, tool: tools[base], args: args}
	listing, started := noMatch, len(l.started)
	if p != nil {
		listing = j.matchAllowlist(p, args[1:])
	}
	if u.tool != nil {
		u.examine()
	}
	listed := listing != noMatch || j.allowsAnyProgram()
	if !listed {
		j.tripwire(args, p)
	}
	if hasWord(launchers, base) || u.misread && u.tool.operands == wrapped {
		j.restrictInside(args, listed)
	}
	if p == nil {
		l.started = l.started[:started]
		if !found.absent || !j.missing(name) {
			j.ask(name.span, found.problem)
		}
		return
	}
	u.receiveVariables(listing)
	needsCheck, allowed := j.decide(u, p, listing)
	if allowed {
		u.pinHelpers(p, listing)
	}
	switch {
	case !allowed:
	case needsCheck && name == j.finalName:
		j.ask(name.span, "the guard cannot tell what "+brief(name.text)+" would do with these arguments")
	case (needsCheck || !found.sure) && name != j.finalName:
		l.started = l.started[:started] // the guest will pin what it holds
		j.checkCommand(args)
	case name.before == nil:
		l.started = append(l.started, start{name, p})
	}
}

// decide gives the verdict on one use of a program.
func (j *judge) decide(u *use, p *program, listing match) (needsCheck, allowed bool) {
	at := j.locate(spanOfArgs(u.args))
	approved := u.tool != nil && j.isSystem(p)
	switch {
	case approved && u.objection == "" && (!u.undecided || listing != matches):
		j.allow(at, u.name, " is a pre-approved tool")
		j.mayWrite = j.mayWrite || !u.onlyReads()
		return u.undecided, true
	case listing != noMatch:
		j.pathUses++
		j.mayWrite = true
		j.allow(at, p.Path, " is on the allowlist")
		mayBeDenied := u.undecided && (j.substitutions > 0 || u.name == "rm" || u.tool.operands == wrapped)
		return listing == mayMatch || mayBeDenied, true
	case approved:
		j.note(Ask, j.locate(u.objectionAt), u.objection, j.narrowestRule(p, u.args[1:]))
	default:
		j.note(Ask, at, brief(p.Path)+" is not on the allowlist", j.narrowestRule(p, u.args[1:]))
	}
	return false, false
}

// allow records why a program is allowed, for the first few programs.
func (j *judge) allow(at span, name, why string) {
	const most = 8
	if j.counts[Allow] < most {
		j.note(Allow, at, name+why, nil)
	}
}
