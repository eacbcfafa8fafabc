package session

import (
	"net/netip"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/feed"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
)

// Lane is one core's share of a server's sessions, with the timers, buffers and scratch
// memory that they use one at a time. A session stays in its lane. In each step:
//
//  1. Enqueue gives the lanes their datagrams.
//  2. All lanes Read at once.
//  3. One after another, they Apply what they have read to the rooms.
//  4. All lanes Serve at once, and only read the rooms.
//  5. One after another, they Commit what they have found.
//
// Lanes that run at once share nothing that changes, so the outcome does not depend on how
// many cores run them, or in what order.
type Lane struct {
	feed.Lane
	Timers  pacing.Scheduler
	Pool    reliable.Pool
	Dropped Drops
	// Out has what the lane has sent in this step.
	Out host.Outbox
	// Nodes returns where players can connect, and a number that changes when that does.
	Nodes func() (addrs []netip.AddrPort, web []string, edition uint32)
	// Blocked reports whether a stream has yet to take what was last sent on it.
	Blocked func(host.Endpoint) bool

	// These last for one step.
	arrivals    []arrival
	arrived     int
	held        []byte // see arrival.control
	heard, lost []*Session

	view    wire.View
	actions []action
}

// Enqueue takes a datagram for one of the lane's sessions.
func (l *Lane) Enqueue(s *Session, d *host.Datagram) {
	l.arrivals = append(l.arrivals, arrival{session: s, datagram: d})
	l.arrived++
}

// Read decrypts the datagrams, and takes from them what concerns only their sessions. For an
// independent room it applies the rest too.
func (l *Lane) Read() {
	all, left := l.arrivals, l.arrivals[:0]
	for i := -prefetchSteps; i < len(all); i++ {
		for j := min(i+prefetchSteps, len(all)-1); j > max(i, -1); j-- {
			all[j].session.prefetch(i + prefetchSteps - j)
		}
		if i < 0 {
			continue
		}
		a, s := &all[i], all[i].session
		if s.player == nil || !s.decrypt(a) {
			continue
		}
		if s.read(a); s.waiting || a.forServer || !s.player.Room().Independent() {
			s.waiting, left = true, append(left, *a)
		} else {
			s.apply(a)
		}
	}
	clear(all[len(left):])
	l.arrivals = left
}

// Apply gives the rooms and the game what Read has left.
func (l *Lane) Apply() {
	all := l.arrivals
	for i := -prefetchSteps; i < len(all); i++ {
		for j := min(i+prefetchSteps, len(all)-1); j > max(i, -1); j-- {
			all[j].session.prefetchApply(i + prefetchSteps - j)
		}
		if i >= 0 && all[i].session.player != nil {
			all[i].session.apply(&all[i])
		}
	}
	clear(all)
	l.arrivals, l.held = all[:0], l.held[:0]
}

// Pending brings the lane's timers up to the present, and returns how many sessions Serve
// has to look at.
func (l *Lane) Pending() int { return len(l.heard) + l.Timers.Advance(l.Pace.Now) }

// Serve answers the sessions that were heard in this step, and gives those that are due their turn.
func (l *Lane) Serve() {
	for _, s := range l.heard {
		s.answer()
	}
	clear(l.heard)
	l.Timers.Run(l.arrived)
	l.heard, l.arrived = l.heard[:0], 0
}

// Commit makes the changes to the rooms that Serve has held back. Every lane must commit
// before anything else changes a room.
func (l *Lane) Commit() { l.Worker.Commit() }

// DropLost ends the sessions that Serve has found silent for too long.
func (l *Lane) DropLost() {
	for _, s := range l.lost {
		if s.player != nil {
			s.owner.Lost()
		}
	}
	l.lost = nil
}

// Trim frees the memory that is kept for use again.
func (l *Lane) Trim() {
	l.Pool.Trim()
	l.Timers.Trim()
}
