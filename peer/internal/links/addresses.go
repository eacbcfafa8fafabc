package links

import (
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/wire"
)

// Addresses finds out, by STUN, at which addresses other players can reach this
// one, and tells the server.
type Addresses struct {
	cfg       AddressConfig
	discovery *punch.Discovery
	server    netip.AddrPort // the one that discovery is using

	candidates punch.Candidates
	known      bool
	untold     bool
}

// AddressConfig is what Addresses needs.
type AddressConfig struct {
	Links *Links
	Host  host.Host
	// Expedite has the next packet to the server sent at once.
	Expedite func()
	STUN     []netip.AddrPort
	// Selective tells others to send nothing until they are invited.
	Private, Selective bool
}

// NewAddresses returns addresses that are not yet known.
func NewAddresses(cfg AddressConfig) *Addresses {
	return &Addresses{cfg: cfg, discovery: punch.NewDiscovery(cfg.Links.cfg.Rand, cfg.Private)}
}

func (a *Addresses) now() time.Duration { return a.cfg.Links.cfg.Clock.Now() }

// Discover starts the tests against a server.
func (a *Addresses) Discover(server netip.AddrPort) {
	a.server = server
	a.discovery.Start(a.now(), server, a.cfg.STUN, a.cfg.Host.Addrs())
}

// Welcomed follows a new connection. The first needs no new tests if it is to the
// server that was tried first.
func (a *Addresses) Welcomed(server netip.AddrPort, again bool) {
	if a.untold = a.known; again || server != a.server {
		a.Discover(server)
	}
}

// Settled reports whether the tests have ended.
func (a *Addresses) Settled() bool { return a.discovery.Settled() }

// Known reports whether they have ever given a result.
func (a *Addresses) Known() bool { return a.known }

// ReceiveSTUN takes a STUN datagram, and reports whether it was an answer of ours.
func (a *Addresses) ReceiveSTUN(at time.Duration, from netip.AddrPort, b []byte) bool {
	defer a.adopt()
	return a.discovery.Handle(at, from, b)
}

// Observe takes the address at which the server sees us.
func (a *Addresses) Observe(seen netip.AddrPort) {
	a.discovery.Observe(a.now(), seen)
	a.adopt()
}

// Tick notices a change of the host's addresses, and sends the requests that are due.
func (a *Addresses) Tick() {
	s := a.cfg.Links.cfg.Socket
	if a.discovery.SetLocal(a.now(), a.cfg.Host.Addrs()) {
		a.cfg.Expedite() // The server then sees the new address at once.
	}
	if a.now() < a.discovery.Deadline() {
		return
	}
	for s.Fits(punch.MaxRequestSize + 48) {
		d, ok := a.discovery.Poll(a.now(), s.Buffer())
		if !ok || !s.Admit(d.Endpoint, len(d.Data)) {
			break
		}
		s.Send(d.Endpoint, d.Data, d.TTL)
	}
	a.adopt()
}

// AppendCandidates appends the record of our addresses, if the server lacks it.
func (a *Addresses) AppendCandidates(b []byte) []byte {
	if !a.untold {
		return b
	}
	a.untold = false
	b, start := wire.Begin(b, wire.TypeCandidates)
	return wire.End(a.candidates.Append(b), start)
}

// adopt passes on what discovery has found, if it is news.
func (a *Addresses) adopt() {
	self, changed := a.discovery.Changed()
	if !changed {
		return
	}
	self.Selective = a.cfg.Selective
	a.candidates, a.known, a.untold = self.Candidates, true, true
	a.cfg.Expedite()
	if k := a.cfg.Links; k.agent.SetSelf(self) {
		for i := range k.cfg.Table.All {
			if l := &k.all[i]; l.open {
				k.agent.Restart(a.now(), &l.path)
				k.pathChanged(i)
			}
		}
	}
}
