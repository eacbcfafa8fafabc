package peertest

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/udp"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/rendezvous"
)

// Sim is a simulated network for real servers and peers. Time passes only in
// its methods, so a minute's play takes milliseconds, and one seed gives one
// run. Use it, and all that it makes, from one goroutine.
type Sim struct {
	net *simulated
	// The maps are behind a pointer, so that a Sim stays comparable, as it was released.
	*machines
}

// machines is what a Sim has put on its network.
type machines struct {
	made    int // peers
	lines   map[*peer.Peer]*line
	servers map[string]*simnet.Host // by address
}

// line is one peer's own way to the network.
type line struct {
	site    *simnet.Site
	link    simnet.Link
	outages int
}

func (l *line) apply() {
	link := l.link
	if l.outages > 0 {
		link.Loss = 1
	}
	l.site.SetLink(link)
}

// NewSim returns an empty network.
func NewSim(seed uint64, c Conditions) (*Sim, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	return &Sim{newSimulated(seed, c, 1), &machines{lines: map[*peer.Peer]*line{}, servers: map[string]*simnet.Host{}}}, nil
}

// Listen is [rendezvous.Listen] on the network, at an address of its choosing. To restart
// a server, close it, and give its address as cfg.Listen together with the same key.
func (s *Sim) Listen(cfg rendezvous.Config) (*rendezvous.Server, error) {
	machine := simnet.HostConfig{Coalesce: udp.ForServer.Coalesce}
	if old := s.servers[cfg.Listen]; old != nil && old.Gone() {
		machine.Addrs = old.Addrs()
	}
	h := s.net.net.NewHost(machine)
	s.servers[h.Addrs()[0].String()] = h
	return rendezvous.Listen(host.With(context.Background(), host.Env{Host: h}), cfg)
}

// Join is [peer.Join] on the network. Time passes until it has its answer.
func (s *Sim) Join(cfg peer.Config) (*peer.Peer, error) { return s.JoinWith(cfg, Conditions{}) }

// JoinWith is Join for a peer that has conditions of its own from the start, as
// [Sim.SetConditions] gives them. If own has NAT, the peer is behind a router
// whatever the network has, and a HardNAT of 1 makes that one symmetric.
func (s *Sim) JoinWith(cfg peer.Config, own Conditions) (*peer.Peer, error) {
	if err := own.validate(); err != nil {
		return nil, err
	}
	return s.join(cfg, own, false)
}

// JoinAll has many peers join at the same time, and lets time pass until all are
// in. If one is refused or cannot get in, it closes them all.
func (s *Sim) JoinAll(cfgs []peer.Config) ([]*peer.Peer, error) {
	peers := make([]*peer.Peer, 0, len(cfgs))
	fail := func(i int, err error) ([]*peer.Peer, error) {
		for _, p := range peers {
			p.Close()
		}
		return nil, fmt.Errorf("peer %d: %w", i, err)
	}
	for i, cfg := range cfgs {
		p, err := s.join(cfg, Conditions{}, true)
		if err != nil {
			return fail(i, err)
		}
		peers = append(peers, p)
	}
	for i, p := range peers {
		if !s.RunUntil(func() bool { return p.Stats().Connected || p.Err() != nil }, joinTimeout) {
			return fail(i, peer.ErrUnreachable)
		}
		if err := p.Err(); err != nil {
			return fail(i, err)
		}
	}
	return peers, nil
}

func (s *Sim) join(cfg peer.Config, own Conditions, detached bool) (*peer.Peer, error) {
	routers := &s.net.conditions
	if own.NAT {
		routers = &own
	}
	h := s.net.hostBehind(routers, s.made)
	s.made++
	l := &line{site: h.Site(), link: own.link()}
	l.apply()
	p, err := peer.Join(host.With(context.Background(), host.Env{Host: h, Detached: detached}), cfg)
	if err == nil {
		s.lines[p] = l
	}
	return p, err
}

// SetConditions changes what one peer's datagrams meet from now on, in both
// directions and on top of the network's conditions. The zero value takes that
// away again. A peer's router is chosen when it joins, so own cannot have NAT.
func (s *Sim) SetConditions(p *peer.Peer, own Conditions) error {
	l, err := s.lineOf(p)
	if err = cmp.Or(err, own.validate()); err != nil {
		return err
	}
	if own.NAT {
		return invalid("a peer cannot be put behind a NAT once it has joined: use JoinWith")
	}
	l.link = own.link()
	l.apply()
	return nil
}

// Outage drops every datagram to or from one peer for the next d of virtual time. It
// returns at once. Outages may overlap.
func (s *Sim) Outage(p *peer.Peer, d time.Duration) error {
	l, err := s.lineOf(p)
	if err != nil {
		return err
	}
	if d < 0 || d > maxRun {
		return invalid("the outage is %v, and must be from 0s to 10000h", d)
	}
	l.outages++
	l.apply()
	s.net.net.After(d, func() {
		l.outages--
		l.apply()
	})
	return nil
}

func (s *Sim) lineOf(p *peer.Peer) (*line, error) {
	if l := s.lines[p]; l != nil {
		return l, nil
	}
	return nil, invalid("the peer did not join on this Sim")
}

// Elapsed is the time that has passed on the network.
func (s *Sim) Elapsed() time.Duration { return s.net.now() }

// Every calls f once in each period as time passes, as a game's loop would. f must not
// call a method that lets time pass, such as [Sim.Join] or [Sim.Run].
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
