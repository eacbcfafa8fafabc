package rendezvous

import (
	"time"

	"github.com/throngnet/throng/rendezvous/internal/session"
)

// Stats is what a server holds now, and what it has done since it started.
type Stats struct {
	// Players is those connected to this node.
	Players, Rooms int
	// Ready is false until a cluster's node has caught up, and once it drains.
	Ready bool
	// Joins counts connections, those of players who resume included.
	Joins, Refusals, Timeouts uint64
	Sent, Received            Traffic
	Dropped                   Drops
	// Refused splits Refusals by their cause, such as "token_expired".
	Refused map[string]uint64
	// Panics counts the panics in the game's own code that the server has recovered
	// from: see [Hooks].
	Panics uint64
	// LogDropped counts the lines that were lost because [Config.Logger] failed or fell
	// too far behind.
	LogDropped uint64
	// Busy is the wall time during which the server was working on the protocol or
	// running hooks, on any number of cores. When it grows as fast as the clock, the
	// server has no time to spare.
	Busy time.Duration
	// RoundLag is how late pools are being worked out. It is near zero unless the
	// server has more to do than its cores can.
	RoundLag time.Duration
	Cluster  ClusterStats
	Entities EntityStats
	Socket   SocketStats
}

// SocketStats counts the failures of the UDP socket that players use. None of them
// stops the server.
type SocketStats struct {
	SendErrors    uint64 // datagrams that the system refused to send
	LastSendError error  // why it refused the latest, such as a firewall's EPERM
	KernelDrops   uint64 // datagrams that the system dropped before they were read; Linux only
	Reopened      uint64 // times that the system closed the socket, and it was opened again
}

// EntityStats shows whether the limits of [EntityConfig] are hiding or slowing
// entities just now. Its counts are sums over this node's viewers, and all of it
// is zero while no limit binds.
type EntityStats struct {
	// Hidden counts the entities in range that [EntityConfig.MaxShown] leaves out.
	Hidden int
	// Delayed counts the entities with updates that [EntityConfig.FeedLimit] is holding
	// back.
	Delayed int
	// Lag is the longest that any of those updates has waited.
	Lag time.Duration
}

// ClusterStats is a node's view of its cluster.
type ClusterStats struct {
	// Nodes counts this one and those linked to it, and Players their connections.
	Nodes, Players int
	// Differing counts the nodes whose settings or wall clocks differ from this one's.
	Differing                int
	BytesSent, BytesReceived uint64
	// Resent counts batches, and LinksLost the times that a node left or was lost.
	Resent, LinksLost uint64
}

// Traffic counts datagrams, with their IP and UDP headers.
type Traffic struct{ Packets, Bytes uint64 }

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
	s.guard.Lock()
	defer s.guard.Unlock()
	sh := &s.shard
	front, node := sh.front.Stats(), sh.cluster.Stats()
	stats := Stats{
		Players: sh.pace.Local, Rooms: len(sh.rooms), Ready: sh.cluster.Ready() && !sh.closed,
		Joins: sh.joins, Refusals: front.Refusals, Timeouts: sh.timeouts, Refused: map[string]uint64{},
		Sent: Traffic(front.Sent), Received: Traffic(front.Received), Dropped: Drops(front.Dropped),
		Panics: s.guard.Panics(), LogDropped: s.log.Dropped(), Busy: sh.busy, Socket: SocketStats(s.host.SocketStats()),
		Cluster: ClusterStats{
			Nodes: node.Nodes, Differing: node.Differing, Players: sh.pace.Local + sh.pace.Remote,
			BytesSent: node.BytesSent, BytesReceived: node.BytesReceived, Resent: node.Resent, LinksLost: node.Resets,
		},
	}
	for _, l := range sh.lanes.all {
		(*session.Drops)(&stats.Dropped).Add(l.Dropped)
		stats.RoundLag = max(stats.RoundLag, l.Timers.Lag())
	}
	stats.Dropped.Malformed += node.Malformed
	for code, n := range sh.policy.Refused {
		stats.Refused[code.String()] = n
	}
	for _, r := range sh.roomList {
		stats.Entities.add(r)
	}
	return stats
}

func (e *EntityStats) add(r *Room) {
	if r.entities() == nil {
		return
	}
	for p := range r.Players() {
		if p.session != nil {
			pressure := p.session.EntityPressure()
			e.Hidden, e.Delayed, e.Lag = e.Hidden+pressure.Hidden, e.Delayed+pressure.Delayed, max(e.Lag, pressure.Lag)
		}
	}
}
