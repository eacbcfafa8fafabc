package peer

import (
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/congest"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/punch"
)

// paths is what the peer knows of its own place in the network.
type paths struct {
	agent      *punch.Agent
	discovery  *punch.Discovery
	candidates punch.Candidates
	known      bool           // the candidates are settled
	dirty      bool           // the server has not been told them
	asked      netip.AddrPort // the server that discovery is using
	overdueAt  time.Duration  // no link is overdue before this
	closed     []closedLink
	chooser    chooser
	congestion congestion
}

func (c *core) initPaths() {
	c.paths.agent = punch.NewAgent(c.rand, 0)
	c.paths.discovery = punch.NewDiscovery(c.rand, c.cfg.Private)
	c.paths.congestion.Controller = congest.New(c.cfg.Budget.Bytes)
}

// discover starts STUN against a server.
func (c *core) discover(server netip.AddrPort) {
	c.paths.asked = server
	c.paths.discovery.Start(c.now, server, c.origin.stun, c.host.Addrs())
}

func (c *core) receiveSTUN(at time.Duration, from netip.AddrPort, b []byte) {
	if !c.paths.discovery.Handle(at, from, b) {
		c.meter.drops.Unknown++
	}
	c.adoptAddresses()
}

// tendPaths keeps our addresses known, and notices links that have gone quiet.
func (c *core) tendPaths() {
	p := &c.paths
	c.tendCongestion()
	if p.discovery.SetLocal(c.now, c.host.Addrs()) {
		c.uplink.urgent = true // so that the server sees the new address at once
	}
	if c.now >= p.discovery.Deadline() {
		for c.limiter.Fits(c.now, punch.MaxRequestSize+48) {
			d, ok := p.discovery.Poll(c.now, c.out.Buffer())
			if !ok || !c.admit(d.Addr, len(d.Data)) {
				break
			}
			c.transmit(d.Addr, d.Data, d.TTL)
		}
		c.adoptAddresses()
	}
	if c.now < p.overdueAt {
		return
	}
	p.overdueAt = host.Never
	for i, due := range c.overdue {
		if c.now < due {
			p.overdueAt = min(p.overdueAt, due)
			continue
		}
		c.overdue[i] = host.Never
		p.agent.Overdue(c.now, &c.links[i].path)
		c.pathChanged(index(i))
	}
}

// adoptAddresses passes on what discovery has found, if it is news.
func (c *core) adoptAddresses() {
	p := &c.paths
	self, changed := p.discovery.Changed()
	if !changed {
		return
	}
	self.Selective = c.cfg.MaxDirect > 0
	p.candidates, p.known, p.dirty, c.uplink.urgent = self.Candidates, true, true, true
	if !p.agent.SetSelf(self) {
		return
	}
	for i := range c.links {
		if l := &c.links[i]; l.open {
			p.agent.Restart(c.now, &l.path)
			c.pathChanged(index(i))
		}
	}
}
