package peertest

import (
	"context"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/rendezvous"
)

// Sim is a simulated network for real servers and peers. Time passes only in
// its methods, so a minute's play takes milliseconds, and one seed gives one
// run. Use it, and all that it makes, from one goroutine.
type Sim struct {
	net   *simulated
	peers int
}

// NewSim returns an empty network.
func NewSim(seed uint64, c Conditions) (*Sim, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	return &Sim{net: newSimulated(seed, c, 1)}, nil
}

// Listen is [rendezvous.Listen] on the network, at an address of its choosing.
func (s *Sim) Listen(cfg rendezvous.Config) (*rendezvous.Server, error) {
	h, err := s.net.serverHost()
	if err != nil {
		return nil, err
	}
	return rendezvous.Listen(host.With(context.Background(), host.Env{Host: h}), cfg)
}

// Join is [peer.Join] on the network. Time passes until it has its answer.
func (s *Sim) Join(cfg peer.Config) (*peer.Peer, error) {
	h, err := s.net.peerHost(s.peers)
	if err != nil {
		return nil, err
	}
	s.peers++
	return peer.Join(host.With(context.Background(), host.Env{Host: h}), cfg)
}

// Elapsed is the time that has passed on the network.
func (s *Sim) Elapsed() time.Duration { return s.net.now() }

// Every calls f once in each period as time passes, as a game's loop would.
// Neither Join nor Run may be called from f.
func (s *Sim) Every(period time.Duration, f func()) {
	if period <= 0 {
		panic("peertest: Every needs a period above zero")
	}
	s.net.net.Every(period, f)
}

// Run lets d pass.
func (s *Sim) Run(d time.Duration) { s.net.net.Run(d) }

// RunUntil lets time pass until done returns true, or for limit. It reports
// whether done did.
func (s *Sim) RunUntil(done func() bool, limit time.Duration) bool {
	return s.net.net.RunUntil(done, limit)
}
