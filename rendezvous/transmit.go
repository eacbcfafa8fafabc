package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

// feedBurst is how much of the feed limit may be saved up.
const feedBurst = 100 * time.Millisecond

// serve does all that is due for one session, and sets its next turn.
func (c *core) serve(s *session) {
	if c.now-s.heard > wire.PlayerTimeout {
		c.drop(s.player)
		return
	}
	f := &s.feed
	c.scratch.due.reset()
	if c.now >= f.flushAt {
		c.flush(s)
	} else if len(f.backlog) > 0 {
		c.sendChanges(s, nil)
	}
	next := host.Never
	if f.started {
		next = c.serveEntities(s)
	}
	// Flushes are a heartbeat apart at most, so this keeps the connection alive.
	s.prompt = s.prompt || c.now-s.sentAt >= wire.Heartbeat*3/4
	for s.credit.ready(c.now) && s.player != nil && c.sendPacket(s) {
	}
	if s.player == nil {
		return
	}
	more := min(s.control.Due(), c.talkDue(s))
	if s.prompt {
		more = c.now
	}
	if c.scratch.due.left() > 0 {
		f.flushAt = min(f.flushAt, max(s.credit.paid, c.now+fastFlush))
	}
	c.wheel.set(s, min(next, f.flushAt, max(more, s.credit.paid)))
}

// sendPacket sends one packet if anything is due, and reports whether it did.
func (c *core) sendPacket(s *session) bool {
	due := &c.scratch.due
	if !s.prompt && due.left() == 0 && c.now < s.control.Due() && c.now < c.talkDue(s) {
		return false
	}
	b := c.beginPacket(s)
	empty := len(b)
	room := func() int { return secure.HeaderSize + secure.MaxPayload - len(b) }
	// Fast states go first, so that a keyframe or a long message cannot hold them up.
	if due.fast() {
		b = c.appendUpdates(b, s, room())
	}
	// Control and talk take turns at going first, so that neither starves the other.
	if s.secure.NextCounter()%2 == 0 {
		b = c.appendTalk(b, s, room())
	}
	if s.control.Want(c.now) > 0 {
		left := room() - wire.RecordOverhead
		var start int
		b, start = wire.Begin(b, wire.TypeControl)
		b = wire.EndUnlessEmpty(s.control.AppendFrame(b, c.now, max(left, 0)), start)
	}
	if s.secure.NextCounter()%2 == 1 {
		b = c.appendTalk(b, s, room())
	}
	b = c.appendUpdates(b, s, room())
	if len(b) == empty && !s.prompt {
		return false
	}
	c.endPacket(s, b)
	s.credit.spend(c.now, feedBurst, host.WireSize(s.addr, len(b)+secure.Overhead-secure.HeaderSize), c.cfg.FeedLimit)
	return true
}

// beginPacket starts a packet with the small records that ride on any.
func (c *core) beginPacket(s *session) []byte {
	b := secure.Begin(c.out.Buffer())
	if s.pingedAt != 0 {
		s.pong.Hold, s.pong.Time = c.now-s.pingedAt, c.roomTime()
		b = s.pong.Append(b)
	}
	if t := s.player.wanted(c.now); t < heartbeatTier {
		b = wire.AppendDemand(b, t)
	}
	return b
}

func (c *core) endPacket(s *session, b []byte) {
	c.out.Send(s.addr, s.secure.Seal(b))
	s.sentAt, s.pingedAt, s.prompt = c.now, 0, false
}

// sendApart sends a record of up to 1,100 bytes now, outside the feed limit.
func (c *core) sendApart(s *session, t wire.Type, body []byte) {
	c.endPacket(s, wire.AppendRecord(c.beginPacket(s), t, body))
}
