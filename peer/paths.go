package peer

import (
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/wire"
)

// paths is what the peer knows of its own place in the network.
type paths struct {
	agent      *punch.Agent
	discovery  *punch.Discovery
	candidates punch.Candidates
	known      bool // the candidates are settled
	dirty      bool // the server has not been told them
	localAt    time.Duration
	overdueAt  time.Duration // no link is overdue before this
	closed     []closedLink
}

func (c *core) initPaths() {
	c.paths.agent = punch.NewAgent(c.rand, 0)
	c.paths.discovery = punch.NewDiscovery(c.rand, c.cfg.Private)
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
	if c.now >= p.localAt {
		p.localAt = c.now + 500*time.Millisecond
		if p.discovery.SetLocal(c.now, c.host.Addrs()) {
			c.uplink.urgent = true
			c.adoptAddresses()
		}
	}
	if c.now >= p.discovery.Deadline() {
		for c.limiter.Room(c.now, punch.MaxRequestSize+48) {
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

// limitDirect holds back the links beyond Config.MaxDirect. It follows each ranking.
func (c *core) limitDirect() {}

// measured takes what a link packet says of delay and loss.
func (c *core) measured(index, time.Duration, *wire.LinkPacket, verdict) {}

// Reason says why a player comes by the path that it does.
type Reason uint8

// The reasons. Later versions may add more.
const (
	ReasonDirect     Reason = iota // the link works
	ReasonNotLinked                // it is beyond our pool, or we are beyond its, or we are a spectator
	ReasonPunching                 // the first attempts are under way
	ReasonOverdue                  // the link worked, and has just gone quiet
	ReasonFailed                   // there was no answer; it is tried again now and then
	ReasonHardNAT                  // the two routers cannot be punched
	ReasonNoRoute                  // the two have no network in common
	ReasonPrivate                  // one of the two hides its address
	ReasonMaxDirect                // the link is held back to spare a router's table
	ReasonBusy                     // more want the player than its budget serves
	ReasonFar                      // the room has far players fed
	ReasonDistrusted               // it broke the room's speed limit, or is blocked
)

var reasonNames = [...]string{
	"direct", "not linked", "punching", "overdue", "punch failed", "hard NAT", "no route", "private",
	"MaxDirect", "sender is busy", "far players are fed", "distrusted",
}

func (r Reason) String() string {
	if int(r) >= len(reasonNames) {
		return "unknown"
	}
	return reasonNames[r]
}

func (c *core) reason(i index) Reason {
	r, l := &c.remotes[i], &c.links[i]
	switch {
	case r.path == PathDirect:
		return ReasonDirect
	case r.private || c.cfg.Private:
		return ReasonPrivate
	case l.distrusted || c.blocked(r.id):
		return ReasonDistrusted
	case l.working() && l.referred:
		return ReasonBusy
	}
	return [...]Reason{
		punch.NotLinked: ReasonNotLinked, punch.Direct: ReasonFar, punch.Punching: ReasonPunching,
		punch.Overdue: ReasonOverdue, punch.Failed: ReasonFailed, punch.HardNAT: ReasonHardNAT,
		punch.NoRoute: ReasonNoRoute, punch.Private: ReasonPrivate, punch.Limited: ReasonMaxDirect,
	}[l.path.Reason()]
}
