package peer

import (
	"net/netip"
	"time"

	"github.com/throngnet/throng/tiers"
)

// Stats is how the peer as a whole is doing.
type Stats struct {
	// Connected is false while the server is silent.
	Connected bool
	// Public is the socket's address as the server sees it.
	Public netip.AddrPort
	// RTT and Loss are those of the way to the server. Loss is from 0 to 1.
	RTT  time.Duration
	Loss float64
	// Budget is the configured one, or less while the uplink is congested.
	Budget   tiers.Budget
	Up, Down Traffic
	// Shown is the players in view, Direct those of them who come direct, and
	// Population everyone in the room.
	Shown, Direct, Population int
	// Queued is the bytes of reliable messages that are not yet confirmed.
	Queued  int
	Dropped Drops
}

// Traffic counts datagrams, with their IP and UDP headers.
type Traffic struct {
	Packets, Bytes uint64
	// The rates are a second, over about the last two.
	PacketRate, ByteRate float64
}

// Drops counts what the peer threw away.
type Drops struct {
	Malformed uint64 // datagrams or records that are cut, or not Throng's
	Oversized uint64 // datagrams over 1,200 bytes
	Forged    uint64 // datagrams that failed authentication
	Replayed  uint64 // datagrams seen before, or too old
	Unknown   uint64 // datagrams from someone with no link, as a punch's first may be
	Limited   uint64 // datagrams and actions over a sender's rate limit
	Events    uint64 // events that the game did not read in time
}

// Link is how one player is reaching this peer.
type Link struct {
	Path   Path
	Reason PathReason
	Tier   tiers.Tier
	// Hz is the rate at which its states have been arriving.
	Hz float64
	// RTT, and the Loss of what this peer sends, are measured on the direct link.
	// They are zero until it has said, which for a slow tier takes a while.
	RTT  time.Duration
	Loss float64
}

// Stats returns the peer's statistics.
func (p *Peer) Stats() Stats {
	c := p.lock()
	defer p.unlock()
	s := Stats{
		Connected: c.uplink.connected, Public: c.uplink.observed, RTT: c.uplink.rtt, Loss: c.uplink.loss,
		Up: c.meter.up.Traffic, Down: c.meter.down.Traffic, Shown: c.shown, Population: c.population,
		Queued: c.queued(), Dropped: c.meter.drops,
	}
	s.Budget = c.limiter.Budget()
	s.Dropped.Events = c.events.dropped
	for i := range c.remotes {
		if r := &c.remotes[i]; r.shown && r.path == PathDirect {
			s.Direct++
		}
	}
	return s
}

// Link returns the statistics of a player in view.
func (p *Peer) Link(id ID) (Link, bool) {
	c := p.lock()
	defer p.unlock()
	i, ok := c.inView(id)
	if !ok {
		return Link{}, false
	}
	r, l := &c.remotes[i], &c.links[i]
	return Link{
		Path: r.path, Reason: c.reason(i), Tier: r.tier, Hz: r.rate.hz(c.now),
		RTT: time.Duration(float64(l.rtt) * float64(time.Second)), Loss: float64(l.loss),
	}, true
}

// meter keeps the peer's own books.
type meter struct {
	up, down counter
	states   counter // link packets, less what rides on them
	other    counter // the rest of up
	drops    Drops
	rolled   time.Duration
}

type counter struct {
	Traffic
	lastPackets, lastBytes uint64
}

func (n *counter) add(bytes int) {
	n.Packets++
	n.Bytes += uint64(bytes)
}

// roll brings the rates up to date, twice a second.
func (m *meter) roll(now time.Duration) {
	elapsed := (now - m.rolled).Seconds()
	if elapsed < 0.5 {
		return
	}
	m.rolled = now
	m.other.Packets, m.other.Bytes = m.up.Packets-m.states.Packets, m.up.Bytes-min(m.states.Bytes, m.up.Bytes)
	weight := min(elapsed*0.7, 1)
	for _, n := range [...]*counter{&m.up, &m.down, &m.states, &m.other} {
		n.PacketRate += weight * (float64(n.Packets-n.lastPackets)/elapsed - n.PacketRate)
		n.ByteRate += weight * (float64(int64(n.Bytes-n.lastBytes))/elapsed - n.ByteRate)
		n.lastPackets, n.lastBytes = n.Packets, n.Bytes
	}
}

// rateMeter estimates a rate from the gaps between events.
type rateMeter struct {
	last time.Duration
	gap  float32 // seconds
}

func (m *rateMeter) count(now time.Duration) {
	if m.last != 0 {
		gap := float32((now - m.last).Seconds())
		if m.gap == 0 {
			m.gap = gap
		}
		m.gap += (gap - m.gap) / 4
	}
	m.last = now
}

func (m *rateMeter) hz(now time.Duration) float64 {
	if m.gap == 0 {
		return 0
	}
	return 1 / max(float64(m.gap), (now-m.last).Seconds()/2)
}
