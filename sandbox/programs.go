package sandbox

import (
	"context"
	"strings"

	"github.com/corf-dev/corf/sandbox/internal/wire"
)

// Program is where a command's name leads.
type Program = wire.Program

// Bounds on what a guest can make the gateway remember.
const (
	maxFixedPrograms = 256
	maxFixedBytes    = 512 // of one
)

// LookPath finds a program as a shell in the workspace would.
// If there is none, the error is fs.ErrNotExist.
func (s *Sandbox) LookPath(ctx context.Context, name string) (Program, error) {
	s.mu.Lock()
	program, known := s.fixed[name]
	s.mu.Unlock()
	if known {
		return program, nil
	}
	found, err := call(ctx, s, wire.LookPath, name)
	if err == nil && found.Fixed {
		s.remember(name, found.Program)
	}
	return found.Program, err
}

// remember spares each later script a round trip for each of its programs, which to a pod is slow.
func (s *Sandbox) remember(name string, program Program) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fixed == nil {
		s.fixed = map[string]Program{}
	}
	if len(s.fixed) < maxFixedPrograms && len(name)+len(program.Path)+len(program.Resolved) <= maxFixedBytes {
		s.fixed[strings.Clone(name)] = program // the name may be part of a large script
	}
}
