package rendezvous

// PaceAsIf has the server pace itself as if it had n more players.
func (s *Server) PaceAsIf(n int) {
	s.lock().pace.Ballast = n
	s.unlock()
}
