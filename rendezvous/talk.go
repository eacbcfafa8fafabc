package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/grid"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
)

// Errors that a game can tell apart with [errors.Is].
var (
	// ErrTooLarge is a message, action or field over its limit.
	ErrTooLarge = game.ErrTooLarge
	// ErrQueueFull means that too much is waiting to be sent. Try again later.
	ErrQueueFull = game.ErrQueueFull
	// ErrNoSuchPlayer means that the player has left.
	ErrNoSuchPlayer = game.ErrNoSuchPlayer
)

// joinerLoss is the loss assumed of a new connection until it is measured. Its
// keyframe comes too early for that, and is what most needs parity.
const joinerLoss = 0.1

// talk is memory that the handling of actions, messages and fields uses in turn.
type talk struct {
	message, record, fields []byte
	changed                 []string
	hits                    []grid.Hit
}

type roomTalk struct {
	rules      fields.Rules
	readOnly   []string
	fields     fields.Set
	roster     roster
	spectators []*Player // those connected here
}

type playerTalk struct {
	fields   fields.Set
	watchers []*Player // those who have it in a fast tier

	// A player's messages outlive its connections.
	conversation wire.StreamID // zero while there is none
	messages     reliable.Conn
}

type sessionTalk struct {
	outbox   outbox
	relays   bucket // bytes that it has sent to other players
	fanOut   bucket // players that its broadcasts have reached
	watching [wire.MaxWatch]*Player

	// Messages wait until the peer has applied this many batches, and so knows
	// which conversation they belong to. It is zero from then on.
	opening uint32

	writes       uint16
	noEcho       bool // the peer need not be sent its own writes
	refusedWrite bool // one of those counted since the last Self was not made in full
	hurriedAt    time.Duration

	// A player who has outlived its server stays unseen until it has restated its
	// fields, or those who still draw it would see them vanish for a moment.
	restatedBy  time.Duration
	firstReport *wire.Report

	// What it has been told.
	self       wire.Self
	ownFields  fields.Version
	roomFields fields.Version
	roster     rosterVersion
	gone       []ID // and has yet to be
}

func (c *core) initTalk(env host.Env) { c.reliable.NoParity = env.NoParity }

func (r *Room) initTalk() { r.talk.rules, r.talk.readOnly = rulesOf(r.cfg.Fields) }

func (p *Player) initTalk() { p.talk.fields.UseRules(p.room.talk.rules) }

// appendOpening appends what a peer must have by the time its Join returns.
func (c *core) appendOpening(b []byte, s *session) []byte {
	t := &s.player.talk
	if t.conversation == 0 {
		t.conversation = wire.StreamID(c.rand.Uint64() | 1)
		t.messages.Init(&c.reliable, reliable.Epoch(c.stamp()))
	}
	s.talk.opening = uint32(s.feed.batch) + 1
	return s.appendRoster(s.appendRoomFields(s.appendSelf(t.conversation.Append(b), true), true), true)
}

// beginTalk follows the first batch of a new connection. Again says that the
// same Join was connected before, here or elsewhere.
func (c *core) beginTalk(s *session, again bool) {
	m := &s.player.talk.messages
	if m.SetPaused(false); again {
		c.returnedAt = c.now
		m.Retry()
		s.talk.restatedBy = c.now + 2*wire.Heartbeat
	} else {
		m.Restart()
	}
	s.player.movement.reconnected()
	if !c.busy() { // parity would cost a third more, when thousands are joining
		s.control.Seed(0, joinerLoss)
	}
	s.talk.relays.paid, s.talk.fanOut.paid = c.now-time.Second, c.now-time.Second
}

func (c *core) endTalk(s *session) {
	s.watch(&[wire.MaxWatch]*Player{})
	s.player.room.listSpectator(s.player, false)
}

// receiveTalk takes a record of a packet or of a control batch. A hook may end
// the session meanwhile.
func (c *core) receiveTalk(s *session, t wire.Type, body []byte) error {
	r := wire.NewReader(body)
	switch t {
	case wire.TypeMessages:
		return c.receiveMessages(s, body)
	case wire.TypeWrite:
		return c.receiveWrite(s, body)
	case wire.TypeWatch:
		s.receiveWatch(&r)
	case wire.TypeRelay:
		if to := r.ID(); r.Err() == nil {
			c.receiveRelay(s, to, r.Rest())
		}
	case wire.TypeAround:
		if radius, action := r.Around(c.stamp()); r.Err() == nil {
			c.receiveAround(s, radius, action)
		}
	}
	return r.Err()
}

// talkDue is when appendTalk next has something to say.
func (c *core) talkDue(s *session) time.Duration {
	messages := host.Never
	if s.opened() {
		messages = s.player.talk.messages.Due()
	}
	return min(s.talk.outbox.due(), s.entities.remarks.due(messages))
}

// appendTalk appends at most room bytes of records to a packet.
func (c *core) appendTalk(b []byte, s *session, room int) []byte {
	end := len(b) + room
	b = s.talk.outbox.appendTo(b, c.now, room)
	var m *reliable.Conn
	if s.opened() {
		m = &s.player.talk.messages
	}
	free := true
	if r := s.entities.remarks; r != nil {
		b, free = r.appendTo(b, c.now, end-len(b), s.entities.sender, m)
	}
	if m == nil || m.Idle() {
		return b
	}
	left := end - len(b) - wire.RecordOverhead
	if !free {
		left = min(left, m.AckSize(c.now))
	}
	if left > 0 {
		var start int
		b, start = wire.Begin(b, wire.TypeMessages)
		b = wire.EndUnlessEmpty(m.AppendFrame(b, c.now, left), start)
	}
	return b
}

// appendGone tells a viewer of the players that it tried to reach and who have left.
func (s *session) appendGone(b []byte) []byte {
	for _, id := range s.talk.gone {
		b = wire.AppendGone(b, id)
	}
	s.talk.gone = nil
	return b
}

// appendOwnValues appends the changes to a viewer's own fields, its room's, and the roster.
func appendOwnValues(b []byte, s *session) []byte {
	return s.appendRoster(s.appendRoomFields(s.appendSelf(b, false), false), false)
}

// tellSoon brings a viewer's flush forward, but to no more than the fastest
// that the feed runs anyway.
func (c *core) tellSoon(s *session) {
	if s == nil {
		return
	}
	if t := &s.talk; t.hurriedAt < c.now {
		t.hurriedAt = max(c.now, t.hurriedAt+fastFlush)
	} else if s.feed.flushAt > t.hurriedAt {
		t.hurriedAt += fastFlush // that one has run already
	}
	s.feed.urgent = true
	c.flushBy(s, s.talk.hurriedAt)
}
