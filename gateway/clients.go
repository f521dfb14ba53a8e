package gateway

import (
	"encoding/json"
	"sync"
)

func (s *Server) add(c *conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.conns[c] = struct{}{}
		s.serving.Add(1)
	}
	return !s.closed
}

func (s *Server) remove(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
	s.serving.Done()
}

// clients returns the admitted connections that match.
func (s *Server) clients(match func(*conn) bool) (found []*conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		if c.admitted.Load() && match(c) {
			found = append(found, c)
		}
	}
	return found
}

// broadcast sends an event to every client that has scope.
func (s *Server) broadcast(scope, name string, payload any) {
	s.publish(func(c *conn) bool { return c.wants(scope) }, name, payload)
}

// publish sends an event to the clients that match, and never waits for one.
func (s *Server) publish(match func(*conn) bool, name string, payload any) {
	encoded := sync.OnceValue(func() json.RawMessage { return encode(payload) })
	for _, c := range s.clients(match) {
		c.event(name, encoded())
	}
}
