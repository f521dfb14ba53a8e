package shellguard

import (
	"path"
	"slices"
	"strings"
)

// The words of a find expression, by what follows them and what they do.
const (
	findSwitches = "( ) ! , -a -and -o -or -not -true -false -print -print0 -ls -prune -quit -empty -readable -writable " +
		"-executable -nouser -nogroup -depth -d -daystart -mount -xdev -noleaf -ignore_readdir_race " +
		"-noignore_readdir_race -warn -nowarn -help --help -version --version"
	findValued = "-name -iname -type -xtype -path -ipath -wholename -iwholename -regex -iregex -regextype -lname -ilname " +
		"-maxdepth -mindepth -size -perm -user -group -uid -gid -links -inum -fstype -context -printf " +
		"-mtime -atime -ctime -mmin -amin -cmin -used -newermt -newerat -newerct -newerBt"
	findCompares = "-newer -anewer -cnewer -samefile -neweraa -newerac -neweram -newerca -newercc -newercm -newerma -newermc -newermm"
	findWrites   = "-fprint -fprint0 -fls -fprintf"
	findStarts   = "-exec -execdir -ok -okdir"
)

// find judges a find command, whose arguments are an expression and not ordinary options.
func (u *use) find() {
	rest, follows := u.args[1:], false
	for len(rest) > 0 && rest[0].known && hasWord("-H -L -P -O0 -O1 -O2 -O3", rest[0].text) {
		follows = follows || rest[0].is("-L")
		rest = rest[1:]
	}
	count := slices.IndexFunc(rest, func(a *arg) bool {
		return len(a.text) > 1 && a.text[0] == '-' || a.is("(") || a.is("!")
	})
	if count < 0 {
		count = len(rest)
	}
	roots, rest := u.orHere(rest[:count]), rest[count:]
	for _, root := range roots {
		u.undecided = u.undecided || !root.known && root.mayBeOption()
		u.lists(root)
	}
	follows = follows || slices.ContainsFunc(rest, func(a *arg) bool { return a.is("-follow") })
	if follows && !u.policy.Sandboxed {
		u.needConsent(u.args[0].span, "find follows links here, which can lead out of the workspace")
	}
	found := u.foundIn(roots)
	for len(rest) > 0 {
		if rest[0].is("-delete") && u.policy.Undo {
			u.findDelete(rest[0], roots, follows)
		}
		rest = u.findPrimary(rest[0], rest[1:], found)
	}
}

func (u *use) findDelete(primary *arg, roots []*arg, follows bool) {
	for _, root := range roots {
		u.writes(root)
	}
	selects := slices.ContainsFunc(u.args, func(a *arg) bool { return a.is("-empty") || a.known && hasWord(findValued, a.text) })
	if follows || !selects && slices.ContainsFunc(roots, u.isRootOrHome) {
		u.needConsent(primary.span, "this find -delete follows links, or removes all of home")
	}
}

// findPrimary judges one word of the expression, and returns what is left after its values.
func (u *use) findPrimary(primary *arg, rest []*arg, found *arg) []*arg {
	values := 1
	switch name := primary.text; {
	case !primary.known:
		u.undecided = true
		return rest
	case hasWord(findSwitches, name) || name == "-follow":
		return rest
	case hasWord(findStarts, name):
		return u.findCommand(primary, rest, found)
	case name == "-delete":
		if !u.policy.Undo {
			u.needConsent(primary.span, "find -delete removes whole trees of files")
		}
		return rest
	case hasWord(findValued, name):
	case hasWord(findCompares, name) && len(rest) > 0:
		u.lists(rest[0])
	case hasWord(findWrites, name) && len(rest) > 0:
		if !isSink(rest[0]) {
			u.writes(rest[0])
		}
		if name == "-fprintf" {
			values = 2
		}
	default:
		u.unknownOption(primary)
		return rest
	}
	values = min(values, len(rest))
	u.undecided = u.undecided || anyMany(rest[:values])
	return rest[values:]
}

func (u *use) findCommand(primary *arg, rest []*arg, found *arg) []*arg {
	end := 0
	for ; end < len(rest) && !rest[end].is(";"); end++ {
		if rest[end].is("+") && end > 0 && strings.Contains(rest[end-1].text, "{}") && strings.HasPrefix(primary.text, "-exec") {
			break
		}
		u.undecided = u.undecided || !rest[end].known // it may be the ;
	}
	command := rest[:end]
	// With no end at all, find fails before it starts anything.
	if end < len(rest) && rest[end].is("+") && !rest[end-1].is("{}") {
		u.needConsent(primary.span, "find "+primary.text+` needs a command that ends in \; or {} +`)
	}
	var files []*arg
	for _, a := range command {
		if a.is("{}") {
			files = append(files, a)
		}
	}
	u.substitute(command, "{}")
	dirs := u.dirs
	if strings.HasSuffix(primary.text, "dir") {
		dirs = dirs.join(&arg{text: found.text, known: found.below}).or(anywhere)
		found = &arg{operand: true}
	}
	for _, file := range files {
		file.text, file.below, file.operand = found.text, found.below, found.operand
		file.many = end < len(rest) && rest[end].is("+")
	}
	u.startIn(dirs, command)
	return rest[min(end+1, len(rest)):]
}

// foundIn returns what is known of the files that find passes on. Of several
// roots, one outside the writable places decides the result.
func (u *use) foundIn(roots []*arg) *arg {
	found := &arg{operand: !slices.ContainsFunc(roots, (*arg).mayBeOption)}
	for _, root := range roots {
		only := len(roots) == 1 && root.known && root.text != ""
		if only || path.IsAbs(root.text) && u.location(root) == outside {
			found.text, found.below = root.text, only
			if root.known {
				found.text = strings.TrimSuffix(root.text, "/") + "/"
			}
		}
	}
	return found
}
