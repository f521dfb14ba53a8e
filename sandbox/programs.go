package sandbox

import (
	"context"
	"strings"

	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// Program is the file that a command's name resolves to.
type Program = wire.Program

// Bounds on the cache of programs, which a guest fills.
const (
	maxCachedPrograms = 256
	maxCachedBytes    = 512 // of one program
)

// LookPath finds a program as a shell in the workspace would.
// If there is none, the error is fs.ErrNotExist.
func (s *Sandbox) LookPath(ctx context.Context, name string) (Program, error) {
	s.mu.Lock()
	program, known := s.programs[name]
	s.mu.Unlock()
	if known {
		return program, nil
	}
	found, err := call(ctx, s, wire.LookPath, name)
	if err == nil && found.Fixed {
		s.cacheProgram(name, found.Program)
	}
	return found.Program, err
}

// cacheProgram saves later scripts a round trip to the guest.
func (s *Sandbox) cacheProgram(name string, program Program) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.programs == nil {
		s.programs = map[string]Program{}
	}
	if len(s.programs) < maxCachedPrograms && len(name)+len(program.Path)+len(program.Resolved) <= maxCachedBytes {
		s.programs[strings.Clone(name)] = program // the name may be part of a large script
	}
}
