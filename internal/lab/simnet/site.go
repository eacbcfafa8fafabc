package simnet

import (
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/throngnet/throng/internal/host"
)

// Gateway stands between a site's hosts and the network: a NAT, a firewall or a
// bottleneck. It sees the datagrams of both directions in time order, from one
// goroutine at a time. It may rewrite From (going out), To (coming in) and TTL,
// make At later, or return false to drop the datagram.
type Gateway interface {
	Outbound(p *Packet) bool
	Inbound(p *Packet) bool
}

// Site is the hosts behind one gateway. They reach each other without it, at the
// network's latency. A host made without a site has one to itself.
type Site struct {
	net     *Network
	index   int
	gateway Gateway
	link    *Link
	line    *line
	hosts   []*Host
	now     atomic.Int64
	worker  *worker // while it runs

	inbox     inbox
	sent      []departure
	sentBytes []byte
	posts     []post
	shown     Packet // what the gateway is looking at, kept here so as not to allocate
}

// NewSite returns a site to which the network routes the public addresses.
func (n *Network) NewSite(gateway Gateway, public ...netip.Addr) *Site {
	s := &Site{net: n, index: len(n.sites), gateway: gateway}
	n.sites, n.next = append(n.sites, s), append(n.next, host.Never)
	s.Route(public...)
	return s
}

// Route brings datagrams for more public addresses to the site.
func (s *Site) Route(public ...netip.Addr) {
	for _, addr := range public {
		s.net.routes[addr] = s
	}
}

// SetLink adds a link of the site's own, in both directions, to the network's.
func (s *Site) SetLink(link Link) { s.link = &link }

func (s *Site) guarded() bool { return s.gateway != nil || s.line != nil }

func (s *Site) time() time.Duration { return max(time.Duration(s.now.Load()), s.net.Now()) }

// nextEvent gives the earliest event, and its host unless it is an arrival.
func (s *Site) nextEvent() (at time.Duration, owner *Host) {
	at = s.inbox.next()
	for _, h := range s.hosts {
		if t := h.nextEvent(); t < at {
			at, owner = t, h
		}
	}
	return at, owner
}

// run handles every event before end, and returns when the next is due.
func (s *Site) run(w *worker, end time.Duration) time.Duration {
	s.worker = w
	now := s.time()
	for {
		at, h := s.nextEvent()
		if at >= end {
			s.inbox.compact(&w.spare)
			s.worker = nil
			return at
		}
		if now = max(now, at); h == nil {
			s.deliver(now)
			continue
		}
		s.now.Store(int64(now))
		if h.timers.next() <= now {
			h.timers.fire(now)
		} else {
			h.step(now, &w.out)
		}
	}
}

func (s *Site) deliver(now time.Duration) {
	a, data := s.inbox.pop()
	if s.guarded() && !a.inside {
		p := &s.shown
		*p = Packet{At: now, From: a.from, To: a.to, TTL: a.ttl, Data: data}
		if s.gateway != nil && !s.gateway.Inbound(p) || !s.line.inbound(p) {
			return
		}
		if a.from, a.to = p.From, p.To; p.At > now {
			a.at, a.inside = p.At, true
			s.inbox.push(a, data)
			return
		}
	}
	if h := s.hostAt(a.to); h != nil {
		h.receive(now, a.from, data)
	}
}

func (s *Site) hostAt(addr netip.AddrPort) *Host {
	for _, h := range s.hosts {
		if slices.Contains(h.addrs, addr) {
			return h
		}
	}
	return nil
}

// send takes a datagram from a host's socket as far as the network.
func (s *Site) send(now time.Duration, h *Host, d *host.Datagram) {
	from, ok := h.sourceFor(d.Addr)
	start := len(s.sentBytes)
	s.sentBytes = append(s.sentBytes, d.Data...)
	out := departure{
		socket: Packet{At: now, From: from, To: d.Addr, TTL: d.TTL, Data: s.sentBytes[start:], Sender: h},
		at:     now, from: from, ttl: d.TTL, lost: !ok,
	}
	if ok && s.guarded() {
		if out.lan = s.hostAt(d.Addr) != nil; !out.lan {
			p := &s.shown
			*p = out.socket
			out.lost = s.gateway != nil && !s.gateway.Outbound(p) || !s.line.outbound(p)
			out.at, out.from, out.ttl = max(p.At, now), p.From, p.TTL
		}
	}
	s.sent = append(s.sent, out)
}
