package rendezvous

import (
	"net/netip"

	"github.com/throngnet/throng/internal/host"
)

// Stats is what a server holds now, and what it has done since it started.
type Stats struct {
	// Players is those connected to this node.
	Players, Rooms int
	// Joins counts connections, those of players who resume included.
	Joins, Refusals, Timeouts uint64
	Sent, Received            Traffic
	Dropped                   Drops
}

// Traffic counts datagrams, with their IP and UDP headers.
type Traffic struct{ Packets, Bytes uint64 }

func (t *Traffic) add(addr netip.AddrPort, data []byte) {
	t.Packets++
	t.Bytes += uint64(host.WireSize(addr, len(data)))
}

// Drops counts what a server threw away.
type Drops struct {
	Malformed uint64 // datagrams or records that are cut, or not Throng's
	Oversized uint64 // datagrams over 1,200 bytes
	Forged    uint64 // datagrams that failed authentication
	Replayed  uint64 // datagrams seen before, or too old
	Limited   uint64 // handshakes, datagrams and records over a rate limit
}

// Stats returns the server's statistics.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.core
	stats, gate := c.stats, c.gate.Stats()
	stats.Players, stats.Rooms = len(c.sessions), len(c.rooms)
	stats.Refusals += gate.Refusals
	stats.Dropped.Malformed += gate.Malformed
	stats.Dropped.Forged += gate.Forged
	stats.Dropped.Limited += gate.Throttled
	return stats
}
