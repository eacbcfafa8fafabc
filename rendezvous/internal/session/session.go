// Package session is one connection of one player, from its first packet to its last.
//
// It decrypts and parses what arrives and hands each record to the room, the feed or
// the mailbox. It assembles what those have to send into packets, within the feed limit.
// A [Lane] does that for its sessions, at the same time as other lanes for theirs.
// It also follows a peer that changes its address, and in [Lingering] delivers the last
// messages of a player who has been removed.
package session

import (
	"net/netip"
	"time"
	"unsafe"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/feed"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/rendezvous/internal/messaging"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
	"github.com/throngnet/throng/rendezvous/internal/room"
)

// joinerLoss is the loss assumed of a new connection until it is measured. Its
// keyframe comes too early for a measurement, and is what most needs parity.
const joinerLoss = 0.1

// Drops counts what was thrown away.
type Drops struct{ Malformed, Oversized, Forged, Replayed, Limited uint64 }

// Add adds other counts to these.
func (d *Drops) Add(o Drops) {
	*d = Drops{d.Malformed + o.Malformed, d.Oversized + o.Oversized, d.Forged + o.Forged, d.Replayed + o.Replayed, d.Limited + o.Limited}
}

// Owner is told what a session cannot decide for itself. Any call may close the session.
// In an independent room, MessagesArrived, Acted and Unreliable are called from the lane.
type Owner interface {
	// Quit says that the peer said goodbye, and Lost that it can no longer be served.
	Quit()
	Lost()
	// MessagesArrived says that the mailbox may have messages to hand over or to give back.
	MessagesArrived()
	// Acted passes on an action of the player's.
	Acted(at game.RoomTime, data []byte)
	// Unreliable passes on an unreliable message for the server.
	Unreliable(at game.RoomTime, data []byte)
	// Roam counts the connection against a new address, or reports that that has no room.
	Roam(from, to netip.AddrPort) bool
}

// Session is one connection. It implements [pacing.Task].
type Session struct {
	lane    *Lane
	owner   Owner
	player  *room.Player // nil once the session is closed
	mailbox *messaging.Mailbox
	link
	timer pacing.Timer

	sentAt   time.Duration
	deaf     time.Duration // for which it has been heard, and has acknowledged nothing
	lastPing time.Duration
	pings    uint8
	quiet    bool // the last packet said that the next may be long in coming
	prompt   bool // a packet should leave even with nothing in it
	// waiting says that a packet of this step is yet to be applied, and heardNow that one came.
	waiting, heardNow bool
	// These say what the packet being applied had, for dispatch.
	gotMessages, gotBye, turnedAway bool

	// These limit its packets, the bytes that it relays, and the players that its
	// broadcasts and its cues reach.
	intake, relays, fanOut, cueFanOut ratelimit.Bucket

	loss       lossMeter
	probeAt    time.Duration
	roaming    roaming
	candidates candidates
	nodes      nodeNotices
	demand     demandNotices
	outbox     messaging.Outbox
	view       room.View
	feed       feed.Feed
}

// link is the part of a connection that lingers after its player has been removed.
type link struct {
	secure   *secure.Session
	endpoint host.Endpoint // proved to be the peer's
	control  reliable.Conn
	budget   pacing.Budget
	heard    time.Duration
	received uint16
	pong     wire.Pong
	pingedAt time.Duration // 0 when no pong is owed
}

func (l *link) pinged(ping wire.Ping, at time.Duration) {
	l.pong, l.pingedAt = wire.Pong{Ping: ping, Received: l.received}, max(at, 1)
}

// appendPong answers the last ping, if that is still owed.
func (l *link) appendPong(b []byte, pace *pacing.Pacer) []byte {
	if l.pingedAt == 0 {
		return b
	}
	l.pong.AckDelay, l.pong.Time = pace.Now-l.pingedAt, pace.RoomTime()
	return l.pong.Append(b)
}

// Config describes a connection that has been admitted.
type Config struct {
	Secure   *secure.Session
	Endpoint host.Endpoint
	Hello    *wire.Hello
	Login    room.Login
	Player   *room.Player
	Mailbox  *messaging.Mailbox
	Owner    Owner
	// Resumed says that the room already held the player, and NewIncarnation that the
	// player's link keys are new.
	Resumed, NewIncarnation bool
}

// Open connects a player, and queues the first batch.
func Open(lane *Lane, cfg *Config) *Session {
	pace, p := lane.Pace, cfg.Player
	s := &Session{lane: lane, owner: cfg.Owner, player: p, mailbox: cfg.Mailbox}
	s.link, s.timer = link{secure: cfg.Secure, endpoint: cfg.Endpoint, heard: pace.Now}, lane.Timers.NewTimer(s)
	s.control.Init(&lane.Pool, 1)
	s.feed.Init(&lane.Lane, feed.Conn{Control: &s.control, Timer: &s.timer, Budget: &s.budget, Notices: s}, p, &s.view, cfg.Hello)
	s.outbox = messaging.NewOutbox(messaging.Config{
		Pace: pace, Timer: &s.timer, Budget: &s.budget, Control: &s.control, Mailbox: s.mailbox,
		Entities: p.Room().Entities(), Feed: &s.feed, Viewer: &s.feed, Compact: cfg.Hello.Compact,
		Limit: lane.Limit, Dropped: &lane.Dropped.Limited,
	})
	client := room.Client{Feed: &s.feed, Inbox: &s.outbox, Prompt: s.sendNow}
	s.view.Open(p, client, cfg.Login, cfg.NewIncarnation, s.candidateSet())
	s.feed.Open(cfg.Resumed, s.mailbox.Open(&lane.Pool, lane.Rand, pace.Stamp(), cfg.Hello.Again))
	s.control.SetLossless(s.endpoint.Reliable())
	s.mailbox.SetLossless(s.endpoint.Reliable())
	if !p.Room().Pace().Busy() { // Parity would cost a third more, when thousands are joining.
		s.control.Seed(0, joinerLoss)
	}
	return s
}

// Close ends the session, and leaves its player in the room.
func (s *Session) Close() {
	s.feed.Close()
	s.view.Close()
	s.control.Close()
	s.timer.Stop()
	s.player = nil
}

// Lane returns the session's lane.
func (s *Session) Lane() *Lane { return s.lane }

// Secure returns the connection's keys.
func (s *Session) Secure() *secure.Session { return s.secure }

// Endpoint returns where the peer is.
func (s *Session) Endpoint() host.Endpoint { return s.endpoint }

// MessageQueued follows each message that is put in the player's mailbox.
func (s *Session) MessageQueued(ch reliable.Channel) { s.outbox.MessageQueued(ch) }

// EntityPressure returns how far the limits on entities bind for this viewer.
func (s *Session) EntityPressure() (p entity.Pressure) {
	if sender := s.feed.EntitySender(); sender != nil {
		p = sender.Pressure()
	}
	return p
}

// prefetchSteps is how many steps [Session.prefetch] has.
const prefetchSteps = 5

// prefetch asks for the memory that a report will touch. With thousands of players none
// of it is in the cache, so it is fetched while earlier packets are handled. Each step
// follows the pointers that the one before has fetched. Without this and PrefetchTurn,
// a simulated world of 12,000 players costs the server about a sixth more.
func (s *Session) prefetch(step int) {
	switch {
	case step == 0:
		prefetch.Head(s, unsafe.Sizeof(*s)-interest.MaxSlots/8) // all but the known set's map of slots
	case s.player != nil:
		switch step {
		case 1:
			prefetch.Value(s.secure)
			prefetch.Value(s.mailbox)
		case 3:
			s.secure.PrefetchOpen()
		}
		s.control.Prefetch(step - 1)
		s.player.Prefetch(step - 1)
	}
}

// prefetchApply is prefetch for the little that is touched in applying a report, since
// another core may have the session.
func (s *Session) prefetchApply(step int) {
	switch {
	case step == 0:
		prefetch.Value(&s.player)
		prefetch.Value(&s.waiting)
		prefetch.Value(&s.candidates.waiting)
		prefetch.Head(&s.view, unsafe.Sizeof(s.view)+128) // with the head of the feed
	case s.player != nil:
		s.player.Prefetch(step - 1)
	}
}

// PrefetchTurn asks for the memory of a flush that is so many turns away.
func (s *Session) PrefetchTurn(turns int) {
	if s.prefetch(2 - turns); turns == 1 {
		s.feed.Prefetch()
	}
}
