package rendezvous

// PaceAsIf has each room paced as if it had n more players.
func (s *Server) PaceAsIf(n int) {
	s.lock().pace.Ballast = n
	s.unlock()
}

// AddConnectionsElsewhere has the server count n more players in other rooms, and as many on other nodes.
func (s *Server) AddConnectionsElsewhere(n int) {
	pace := &s.lock().pace
	pace.Local, pace.Remote = pace.Local+n, pace.Remote+n
	s.unlock()
}
