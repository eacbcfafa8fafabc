package simnet

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"
)

// Link is what a datagram meets, one way. Chances run from 0 to 1.
type Link struct {
	Latency time.Duration
	// Jitter adds a delay drawn evenly from zero up to it, and so reorders.
	Jitter time.Duration
	Loss   float64
	// Duplicate is the chance of a second copy.
	Duplicate float64
	// Reorder is the chance that a datagram is held back by up to ReorderDelay.
	Reorder float64
}

// ReorderDelay is the most that [Link.Reorder] holds a datagram back.
const ReorderDelay = 200 * time.Millisecond

// then combines l with a second link, m, which may be nil.
func (l Link) then(m *Link) Link {
	if m == nil {
		return l
	}
	either := func(p, q float64) float64 { return p + q - p*q }
	return Link{
		Latency: l.Latency + m.Latency, Jitter: l.Jitter + m.Jitter,
		Loss: either(l.Loss, m.Loss), Duplicate: either(l.Duplicate, m.Duplicate), Reorder: either(l.Reorder, m.Reorder),
	}
}

func (l *Link) delay(rng *rand.PCG) time.Duration {
	d := l.Latency
	if l.Jitter > 0 {
		d += time.Duration(uniform(rng) * float64(l.Jitter))
	}
	if happens(rng, l.Reorder) {
		d += time.Duration(uniform(rng) * float64(ReorderDelay))
	}
	return d
}

func uniform(rng *rand.PCG) float64 { return float64(rng.Uint64()>>11) / (1 << 53) }

func happens(rng *rand.PCG, chance float64) bool { return chance > 0 && uniform(rng) < chance }

// Packet is a datagram on the network. Whoever is shown one must copy Data to
// keep it.
type Packet struct {
	At       time.Duration // true time
	From, To netip.AddrPort
	TTL      uint8 // 0 is the system's, which is enough
	Data     []byte
	Sender   *Host
}

type filter struct{ drop func(Packet) bool }

// Tap shows fn each datagram as it leaves its host's socket, before any gateway
// or loss. Calls come from the controlling goroutine at the end of a window, in
// time order for each sender. It returns a function that removes the tap.
func (n *Network) Tap(fn func(Packet)) (remove func()) {
	return n.Drop(func(p Packet) bool { fn(p); return false })
}

// Drop is a Tap that loses the datagrams for which fn returns true.
func (n *Network) Drop(fn func(Packet) bool) (remove func()) {
	f := &filter{fn}
	n.filters = append(n.filters, f)
	return func() {
		n.filters = slices.DeleteFunc(slices.Clone(n.filters), func(g *filter) bool { return g == f })
	}
}

// Partition loses everything between the hosts of a and those of b, or, if b is
// nil, between those of a and all others, until it is healed.
func (n *Network) Partition(a, b []*Host) (heal func()) {
	side := map[*Site]int{}
	for _, h := range a {
		side[h.site] = 1
	}
	for _, h := range b {
		side[h.site] = 2
	}
	across := 3
	if b == nil {
		across = 1
	}
	return n.Drop(func(p Packet) bool { return side[p.Sender.site]^side[n.routes[p.To.Addr()]] == across })
}

// Inject puts a datagram on the network as if it came from any address. It
// takes the network's latency and meets no loss.
func (n *Network) Inject(from, to netip.AddrPort, data []byte) {
	if dst := n.routes[to.Addr()]; dst != nil {
		n.enqueue(dst, arrival{at: n.Now() + n.link.Latency, from: from, to: to}, data)
	}
}

// departure is a datagram that has left a socket in this window.
type departure struct {
	socket Packet // as the host sent it

	// What the site's gateway made of it:
	at   time.Duration
	from netip.AddrPort
	ttl  uint8
	lost bool
	lan  bool
}

type post struct {
	to *Host
	timer
}

// flush routes what a site has sent.
func (n *Network) flush(s *Site) {
	for i := range s.sent {
		n.route(s, &s.sent[i])
	}
	s.sent, s.sentBytes = s.sent[:0], s.sentBytes[:0]
	for _, p := range s.posts {
		p.to.addTimer(p.timer)
	}
	s.posts = slices.Delete(s.posts, 0, len(s.posts))
}

func (n *Network) route(src *Site, d *departure) {
	lost := d.lost
	for _, f := range n.filters {
		lost = f.drop(d.socket) || lost
	}
	dst := src
	if !d.lan {
		dst = n.routes[d.socket.To.Addr()]
	}
	if lost || dst == nil {
		return
	}
	link, rng := n.link.then(src.link).then(dst.link), &d.socket.Sender.chance
	if happens(rng, link.Loss) {
		return
	}
	a := arrival{at: d.at + link.delay(rng), from: d.from, to: d.socket.To, source: int32(src.index), ttl: d.ttl, inside: d.lan}
	n.enqueue(dst, a, d.socket.Data)
	if happens(rng, link.Duplicate) {
		a.at = d.at + link.delay(rng)
		n.enqueue(dst, a, d.socket.Data)
	}
}

func (n *Network) enqueue(dst *Site, a arrival, data []byte) {
	dst.inbox.push(a, data)
	n.next[dst.index] = min(n.next[dst.index], a.at)
}
