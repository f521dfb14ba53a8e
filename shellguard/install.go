package shellguard

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// Install is a command that only updates apt's lists, or installs packages by their names.
type Install struct {
	// Start and End are byte offsets into the script.
	Start, End int
	Packages   []string
}

var (
	// aptPrefix matches the words that people put before apt, and aptOption the options that do not change what it installs.
	aptPrefix = lazyRegexp(`^(sudo|env|-[EHn]+|(DEBIAN_FRONTEND|DEBCONF_\w+|TZ)=[\w/]*)$`)
	aptOption = lazyRegexp(`^(-[yq]+|--(yes|assume-yes|quiet|no-install-recommends|no-install-suggests|fix-missing))$`)
	// To apt, a name that ends in a hyphen is one to remove.
	packageName = lazyRegexp(`^[a-z0-9][a-z0-9+.-]{0,98}[a-z0-9+]$`)
)

// lazyRegexp compiles on first use, since the guest links this package and starts anew for each check.
func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// IsPackage reports whether name is a valid name for a Debian package.
func IsPackage(name string) bool { return packageName().MatchString(name) }

// FindInstalls returns a script's calls of `apt-get update` and `apt-get install`, with or without sudo, whose words are all literal.
// It also returns the script with `:` in the place of each, and all else at its old position. Judge that script, and run only that.
func FindInstalls(script string) (installs []Install, without string) {
	if !strings.Contains(script, "apt") || len(script) > MaxScript {
		return nil, script
	}
	file, err := parse(script, syntax.LangBash)
	if err != nil {
		return nil, script
	}
	rewritten := []byte(script)
	for node := range syntax.Preorder(file) {
		stmt, ok := node.(*syntax.Stmt)
		if !ok {
			continue
		}
		call, ok := stmt.Cmd.(*syntax.CallExpr)
		if !ok {
			continue
		}
		at := Install{Start: int(call.Pos().Offset()), End: int(call.End().Offset())}
		if at.Start >= at.End || at.End > len(script) {
			continue
		}
		// No quote, expansion or redirection fits the patterns, so the text's fields are the command's words.
		at.Packages, ok = readApt(strings.Fields(strings.ReplaceAll(script[at.Start:at.End], " \\\n", " ")))
		if ok {
			installs = append(installs, at)
			blank(rewritten[at.Start:at.End])
		}
	}
	return installs, string(rewritten)
}

func readApt(words []string) (packages []string, ok bool) {
	for len(words) > 0 && aptPrefix().MatchString(words[0]) {
		words = words[1:]
	}
	words = slices.DeleteFunc(words, aptOption().MatchString)
	if len(words) < 2 || !hasWord("apt-get apt /usr/bin/apt-get /usr/bin/apt", words[0]) {
		return nil, false
	}
	verb, packages := words[1], words[2:]
	allNames := !slices.ContainsFunc(packages, func(name string) bool { return !IsPackage(name) })
	return packages, verb == "update" && len(packages) == 0 || verb == "install" && len(packages) > 0 && allNames
}

// blank turns a command into `:`, and keeps its line continuations.
func blank(command []byte) {
	for i, c := range command {
		if c != '\\' && c != '\n' {
			command[i] = ' '
		}
	}
	command[0] = ':'
}
