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
	// Transport is how the peer reaches the server: by UDP or by a WebSocket.
	Transport Transport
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
	Socket  SocketStats
}

// SocketStats counts the failures of the peer's UDP socket. None of them ends the game.
type SocketStats struct {
	SendErrors    uint64 // datagrams that the system refused to send
	LastSendError error  // why it refused the latest, such as a firewall's EPERM
	KernelDrops   uint64 // datagrams that the system dropped before they were read; Linux only
	Reopened      uint64 // times that the system closed the socket, and it was opened again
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
	e := p.lock()
	defer p.unlock()
	s := Stats{
		Connected: e.uplink.Connected(), Public: e.uplink.Observed(), Budget: e.socket.Budget(),
		Up: Traffic(e.socket.Up()), Down: Traffic(e.socket.Down()), Shown: e.view.Len(), Population: e.population,
		Queued: e.messenger.Streams.Queued(), Dropped: Drops(e.socket.Drops), Socket: SocketStats(e.host.SocketStats()),
	}
	s.RTT, s.Loss = e.uplink.Path()
	s.Dropped.Events = e.events.Dropped()
	if s.Transport = TransportUDP; e.uplink.OnStream() {
		s.Transport = TransportWebSocket
	}
	for i := range e.table.All {
		if e.view.At(i).Shown() && e.router.Direct(i) {
			s.Direct++
		}
	}
	return s
}

// Link returns the statistics of a player in view.
func (p *Peer) Link(id ID) (Link, bool) {
	e := p.lock()
	defer p.unlock()
	i, ok := e.view.Find(id)
	if !ok {
		return Link{}, false
	}
	link := Link{Path: pathOf(e.router.Direct(i)), Reason: e.reason(i), Tier: e.ranking.Tier(i), Hz: e.view.At(i).Hz(e.clock.Now())}
	link.RTT, link.Loss = e.links.At(i).Path()
	return link, true
}
