package rendezvous

import "github.com/throngnet/throng/internal/host"

// startProbes opens the spare STUN ports (set s.core.stun.NextPort; append to s.closers).
func (s *Server) startProbes(host.Env) error { return nil }
