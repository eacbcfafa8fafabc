package rendezvous

import (
	"errors"
	"net/netip"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// A peer's budget is its own to set, but the server takes no more than this.
	maxPacketRate = 400
	// quickPings is how many of a connection's pings are answered at once, for
	// its clock's sake. Later answers wait for a packet that is leaving anyway.
	quickPings = 8
)

// session is one connection of one player.
type session struct {
	player        *Player // nil once it has ended
	secure        *secure.Session
	addr          netip.AddrPort // proved to be the peer's
	due, roundDue tick           // its turns on the wheel, or 0
	heard         time.Duration
	sentAt        time.Duration
	deaf          time.Duration // for which it has been heard, and has acknowledged nothing
	credit        bucket        // bytes that the feed limit still allows
	intake        bucket        // packets

	received uint16
	pong     wire.Pong
	pingedAt time.Duration // 0 when no pong is owed
	lastPing time.Duration
	pings    uint8
	quiet    bool // the last packet said that the next may be long in coming
	prompt   bool // a packet should leave even with nothing in it

	control  reliable.Conn
	claims   claims
	roaming  roaming
	talk     sessionTalk
	entities sessionEntities
	cluster  sessionCluster
	feed     feed

	// What follows is not fetched for each packet.
	candidates punch.Candidates
}

// bucket is a token bucket, kept as the time until which it is in debt.
type bucket struct{ paid time.Duration }

// spend takes n tokens that come at a rate a second. Savings reach back as far as burst.
func (b *bucket) spend(now, burst time.Duration, n, rate int) {
	b.paid = max(b.paid, now-burst) + time.Duration(n)*time.Second/time.Duration(rate)
}

func (b *bucket) ready(now time.Duration) bool { return b.paid <= now }

func newSession(c *core, a *secure.Accepted[ticket]) *session {
	s := &session{secure: a.Session, addr: a.Addr, heard: c.now}
	s.credit.paid, s.intake.paid = c.now-time.Second, c.now-time.Second
	s.control.Init(&c.reliable, 1)
	s.talk.noEcho = a.Ticket.hello.NoEcho
	return s
}

// card is what other players may be told of the session's addresses.
func (s *session) card() punch.CandidateSet {
	if s.player.private {
		return punch.CandidateSet{}
	}
	return punch.NewCandidateSet(s.candidates, s.addr)
}

// session returns the session of a connection, or nil.
func (c *core) session(id secure.ConnID) *session {
	s, _ := c.sessions.Get(uint64(id))
	return s
}

func (c *core) receiveSecure(d *host.Datagram) {
	id, _ := secure.ConnIDOf(d.Data)
	s := c.session(id)
	if s == nil {
		if c.farewells.receive(c.now, id, d.Data) {
			return
		}
		if a := c.gate.Receive(c.now, d.Endpoint, d.Data, c.out); a != nil {
			if s = c.join(a); s != nil {
				c.receivePacket(s, d, a.First)
			}
		}
		return
	}
	p, err := s.secure.Open(d.Data)
	switch {
	case errors.Is(err, secure.ErrReplayed):
		c.stats.Dropped.Replayed++
	case errors.Is(err, secure.ErrForged):
		c.stats.Dropped.Forged++
	case err != nil:
		c.stats.Dropped.Malformed++
	case !s.intake.ready(c.now):
		c.stats.Dropped.Limited++
		c.misbehaved(s.player, "packet rate")
	default:
		c.receivePacket(s, d, p)
	}
}

func (c *core) receivePacket(s *session, d *host.Datagram, p secure.Packet) {
	s.intake.spend(c.now, time.Second, 1, maxPacketRate)
	var gap time.Duration
	if c.now-c.resumedAt > wire.Heartbeat/2 { // What waited out a stall is no sign of life.
		gap, s.heard = c.now-s.heard, c.now
	}
	s.received++
	c.publishCandidates(s)
	if d.Addr != s.addr && p.Newest {
		c.challenge(s, d)
	}
	camera := false
	for r := wire.NewReader(p.Payload); r.More() && s.player != nil; {
		t, body := r.Record()
		if t == wire.TypeReport && p.Newest {
			s.feed.hasCamera = camera // a camera follows its report, for as long as there is one
		}
		camera = camera || t == wire.TypeCamera
		if c.receiveRecord(s, d, t, body) != nil || r.Err() != nil {
			c.stats.Dropped.Malformed++
		}
	}
	if s.deaf = min(s.deaf+min(gap, wire.Heartbeat), s.control.Unanswered(c.now)); s.deaf > deafAfter && s.player != nil {
		c.misbehaved(s.player, "acknowledgements")
	}
	switch {
	case s.player == nil:
	case s.feed.idle && (s.due == 0 || s.due > c.wheel.at+1):
		c.serve(s)
	case len(s.feed.backlog) > 0: // the packet may have made room
		c.wheel.set(s, s.credit.paid)
	default:
		c.wheel.set(s, max(min(s.control.Due(), c.talkDue(s)), s.credit.paid))
	}
}

func (c *core) receiveRecord(s *session, d *host.Datagram, t wire.Type, body []byte) error {
	r := wire.NewReader(body)
	switch t {
	case wire.TypePing:
		c.pinged(s, r.Ping(), min(d.At, c.now))
	case wire.TypeReport:
		if report := r.Report(); r.Err() == nil {
			c.takeReport(s, &report)
		}
	case wire.TypeCamera:
		if at := r.Camera(); r.Err() == nil {
			c.moveCamera(s, at.Vec())
		}
	case wire.TypeControl:
		return errors.Join(s.control.Receive(c.now, body), c.applyControl(s))
	case wire.TypeEcho:
		c.echoed(s, d.Addr, r.Challenge())
	case wire.TypeEntities:
		return c.receiveEntityAck(s, body)
	case wire.TypeBye:
		c.remove(s.player, LeftQuit, wire.Closed{})
	case wire.TypeWrite: // only in a control batch
	default:
		return c.receiveTalk(s, t, body)
	}
	return r.Err()
}

func (c *core) pinged(s *session, ping wire.Ping, at time.Duration) {
	s.pong, s.pingedAt = wire.Pong{Ping: ping, Received: s.received}, max(at, 1)
	gap := at - s.lastPing
	s.lastPing = at
	if s.pings < quickPings {
		s.pings++
		c.prompt(s)
	} else if gap > wire.Heartbeat/16 && gap < wire.Heartbeat/4 { // the peer is measuring a queue
		c.prompt(s)
	}
}

// prompt has a packet sent to a session now.
func (c *core) prompt(s *session) {
	s.prompt = true
	c.wheel.set(s, c.now)
}

// applyControl applies the peer's batches that have arrived whole and in order.
func (c *core) applyControl(s *session) (err error) {
	for s.player != nil {
		m, ok := s.control.Next()
		if !ok {
			break
		}
		// A hook may take another message from the pool, which would overwrite this one.
		c.scratch.inbound = append(c.scratch.inbound[:0], m.Data...)
		r := wire.NewReader(c.scratch.inbound)
		for r.More() && s.player != nil {
			if e := c.applyRecord(s, &r); e != nil {
				err = e
			}
		}
	}
	return err
}

func (c *core) applyRecord(s *session, batch *wire.Reader) error {
	t, body := batch.Record()
	r := wire.NewReader(body)
	switch t {
	case wire.TypeAsks:
		c.asked(s, &r)
	case wire.TypeView:
		if r.View(&c.scratch.view); r.Err() == nil {
			c.setView(s, &c.scratch.view)
		}
	case wire.TypeAbuseReport:
		if id := r.ID(); r.Err() == nil {
			c.doubt(s, id)
		}
	case wire.TypeCandidates:
		return c.setCandidates(s, body)
	case wire.TypeWrite:
		return c.receiveTalk(s, t, body)
	case 0:
		return batch.Err()
	}
	return r.Err()
}
