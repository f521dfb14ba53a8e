package shellguard

import (
	"path"
	"slices"
	"strings"
)

// A location says whether a path lies in the directories that a script may use without consent:
// the workspace and, in a sandbox, /tmp and home. A worse location is greater.
type location int

const (
	inside location = iota
	// probablyInside is inside unless a cd has failed, or the guard has lost track of one.
	probablyInside
	unknown
	outside
)

func (j *judge) location(file *arg) location {
	name := file.text
	if !file.known {
		name, _ = path.Split(name)
	}
	found := inside
	if path.IsAbs(name) {
		found = j.locationFrom("/", name)
	} else {
		for _, from := range j.dirs.intended() {
			found = max(found, j.locationFrom(from.path, name))
		}
		for _, from := range j.dirs {
			if found == inside && from.accidental && j.locationFrom(from.path, name) != inside {
				found = probablyInside
			}
		}
	}
	switch {
	case file.known || file.below:
		return found
	case file.text == "":
		return unknown
	}
	return max(found, unknown)
}

// locationFrom returns the location of name, for a shell that is in dir.
func (j *judge) locationFrom(dir, name string) location {
	const maxSteps = 32
	steps := strings.Count(name, "..")
	if steps == 0 && j.locationOfPath(dir) == inside && !path.IsAbs(name) {
		return inside
	}
	found := j.locationOfPath(resolve(dir, name))
	if found != inside || steps == 0 {
		return found
	}
	if steps > maxSteps {
		return unknown
	}
	// A detour may pass a link, as in /bin/../tmp, and mkdir -p creates what it passes.
	for i := range name {
		if strings.HasPrefix(name[i:], "..") && (i == 0 || name[i-1] == '/') {
			passed := resolve(dir, name[:i])
			if j.locationOfPath(passed) != inside && !within(passed, j.policy.Workspace) && !within(passed, j.policy.Home) {
				return unknown
			}
		}
	}
	return inside
}

func (j *judge) locationOfPath(clean string) location {
	switch {
	case clean == "":
		return unknown
	case anyHolds(j.allowedDirs(), clean):
		return inside
	}
	return outside
}

// allowedDirs returns the directories that a script may use without consent.
func (j *judge) allowedDirs() []string {
	if j.policy.Sandboxed {
		return j.writableDirs()
	}
	dirs := j.writableDirs()
	for _, dir := range j.policy.Readable {
		if dir == "~" || strings.HasPrefix(dir, "~/") {
			dir = j.policy.Home + dir[1:]
		}
		dirs = append(dirs, resolve("", dir))
	}
	if j.policy.Inspect {
		dirs = append(dirs, inspectedFiles...)
	}
	return dirs
}

// writeLocation is like location, but counts the places that may only be read as outside.
func (j *judge) writeLocation(file *arg) location {
	writer := judge{policy: j.policy, dirs: j.dirs}
	writer.policy.Readable, writer.policy.Inspect = nil, false
	return writer.location(file)
}

// writableDirs returns the directories that a script may change. Outside a sandbox, each change needs consent.
func (j *judge) writableDirs() []string {
	if j.policy.Sandboxed {
		return append([]string{j.policy.Workspace, "/tmp", j.policy.Home}, j.policy.Writable...)
	}
	return append([]string{j.policy.Workspace}, j.policy.Writable...)
}

// startsAllowedDir reports whether text is a prefix of one of the allowed directories.
func (j *judge) startsAllowedDir(text string) bool {
	return slices.ContainsFunc(append(j.writableDirs(), j.policy.Home, "/tmp"), func(dir string) bool {
		return strings.HasPrefix(dir, text)
	})
}

// describeAllowedDirs names the allowed directories, for a message.
func (j *judge) describeAllowedDirs() string {
	if j.policy.Sandboxed {
		return "the workspace, /tmp and home"
	}
	return "the workspace"
}

// within reports whether a clean path is dir or lies below it.
func within(dir, clean string) bool {
	rest, ok := strings.CutPrefix(clean, strings.TrimSuffix(dir, "/"))
	return ok && dir != "" && (rest == "" || rest[0] == '/')
}

// anyHolds reports whether a clean path is within one of dirs.
func anyHolds(dirs []string, clean string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(dir, clean) })
}

// pipePath stands for the path that a process substitution expands to.
const pipePath = "/dev/fd/63"

// isPipePath reports whether name is a descriptor above 9. A script may not open those itself, so for a
// program it is a process substitution. Bash also saves redirected descriptors there, but does not pass them on.
func isPipePath(name string) bool {
	descriptor, ok := strings.CutPrefix(name, "/dev/fd/")
	return ok && len(descriptor) > 1 && descriptor[0] != '0' && consistsOf(descriptor, digits)
}

// isSink reports whether writing to file changes no file.
func isSink(file *arg) bool {
	return file.known && (hasWord("/dev/null /dev/stdout /dev/stderr /dev/fd/1 /dev/fd/2", file.text) || isPipePath(file.text))
}

// isSource reports whether reading file reveals no file.
func isSource(file *arg) bool {
	return file.known && (hasWord("/dev/null /dev/stdin /dev/fd/0 /dev/zero /dev/random /dev/urandom", file.text) || isPipePath(file.text))
}

func (j *judge) denyRead(file *arg) {
	j.deny(file.span, "a substitution reads "+file.String()+", which is outside "+j.describeAllowedDirs()+": read it in a command of its own")
}

// isRootOrHome reports whether removing file recursively would take / or home, or all that is in one.
func (j *judge) isRootOrHome(file *arg) bool {
	if !file.known && !file.everything || file.is("") {
		return false
	}
	for _, from := range j.dirs.intended() {
		if clean := resolve(from.path, file.text); clean == "/" || within(clean, path.Clean(j.policy.Home)) {
			return true
		}
	}
	return false
}
