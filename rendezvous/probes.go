package rendezvous

import (
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/punch"
)

// startProbes opens the spare STUN ports, which tell players their kind of NAT.
func (s *Server) startProbes(env host.Env) error {
	if s.core.cfg.STUNPort < 0 {
		return nil
	}
	spares, err := punch.OpenSpares(env.Host, uint16(s.core.cfg.STUNPort))
	if err != nil {
		return err
	}
	s.core.stun.NextPort = spares.Port
	s.closers = append(s.closers, spares.Close)
	return nil
}
