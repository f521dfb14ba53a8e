package fakechat

import "slices"

// Sent returns all that the agent has written.
func (s *Service) Sent() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sent)
}
