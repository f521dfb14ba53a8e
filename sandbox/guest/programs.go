package guest

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/corf-dev/corf/sandbox/guest/internal/kernel"
	"github.com/corf-dev/corf/sandbox/internal/wire"
)

func (s *server) findProgram(name string) (wire.Found, error) {
	program, err := lookPath(name)
	// Outside a container, a read-only folder may be the machine's own, which its owner changes.
	return wire.Found{Program: program, Fixed: err == nil && s.inContainer && isFixed(name, program)}, err
}

func lookPath(name string) (wire.Program, error) {
	found, err := exec.LookPath(name)
	if err != nil {
		return wire.Program{}, &wire.Error{Code: wire.CodeNotFound, Message: name + ": no such program"}
	}
	found, err = filepath.Abs(found)
	if err != nil {
		return wire.Program{}, err
	}
	resolved, err := filepath.EvalSymlinks(found)
	return wire.Program{Path: found, Resolved: resolved}, err
}

// isFixed reports whether no command can make the name lead anywhere else.
func isFixed(name string, program wire.Program) bool {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !kernel.IsReadOnly(dir) {
			return false
		} else if filepath.Join(dir, name) == program.Resolved {
			return program.Path == program.Resolved
		}
	}
	return false
}
