package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// feedBurst is how much of the feed limit may be saved up.
	feedBurst = 200 * time.Millisecond
	// A run of control packets is padded to one size, which lets the system send
	// them all for little more than the cost of one.
	trainSize  = 1120
	maxPadding = 128
)

// serve does all that is due for one session, and sets its next turn.
func (c *core) serve(s *session) {
	// What players sent while the server was stalled may have been lost through no
	// fault of theirs, so they get time to be heard again.
	if c.now-s.heard > wire.PlayerTimeout && c.now-c.resumedAt > wire.LongSilence {
		c.drop(s.player)
		return
	}
	f := &s.feed
	c.scratch.due.reset()
	switch {
	case c.now >= f.flushAt:
		c.flush(s, true)
	case f.idle && c.now-f.flushedAt >= wire.Heartbeat/2:
		c.flush(s, false)
	case len(f.backlog) > 0:
		c.beginBatch(s)
		c.sendChanges(s, nil)
	}
	next := host.Never
	if f.started {
		next = c.serveEntities(s)
	}
	s.prompt = s.prompt || c.mustSpeak(s)
	sent := 0
	for s.credit.ready(c.now) && s.player != nil && c.sendPacket(s, sent > 0) {
		sent++
	}
	if s.player == nil {
		return
	}
	more := min(c.controlDue(s), c.talkDue(s))
	if s.prompt {
		more = c.now
	}
	if more <= c.now && s.control.Queued() > 4*trainSize && !s.prompt && c.talkDue(s) > c.now {
		more = s.credit.paid + feedBurst/2 // a keyframe goes on when there is credit for a run
	}
	f.owed = f.owed || c.scratch.due.n > 0
	if c.scratch.due.left() > 0 {
		f.flushAt = min(f.flushAt, max(s.credit.paid, c.now+fastFlush))
	}
	c.wheel.set(s, min(next, f.flushAt, max(more, s.credit.paid)))
}

// sendPacket sends one packet if anything is due, and reports whether it did.
func (c *core) sendPacket(s *session, follows bool) bool {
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
	gap := trainSize - (len(b) + secure.Overhead - secure.HeaderSize)
	switch {
	case gap >= 0 && gap <= maxPadding && c.busy() && (due.left() > 0 || s.control.Due() <= c.now):
		b = wire.AppendPadding(b, gap)
	case follows && gap > maxPadding && c.busy():
		if b = c.appendUpdates(b, s, gap); due.left() > 0 {
			b = wire.AppendPadding(b, trainSize-(len(b)+secure.Overhead-secure.HeaderSize))
		}
	default:
		b = c.appendUpdates(b, s, room())
	}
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
		s.pong.AckDelay, s.pong.Time = c.now-s.pingedAt, c.roomTime()
		b = s.pong.Append(b)
	}
	if t := s.player.wanted(c.now); t < heartbeatTier {
		b = wire.AppendDemand(b, t)
	} else if c.mayBeQuiet(s) {
		b = append(b, byte(wire.TypeQuiet), 0)
	}
	return b
}

func (c *core) endPacket(s *session, b []byte) {
	c.out.Send(host.UDP(s.addr), s.secure.Seal(b))
	s.sentAt, s.pingedAt, s.prompt, s.quiet = c.now, 0, false, c.mayBeQuiet(s) && s.player.wanted(c.now) >= heartbeatTier
	if s.control.DelayLazyAcks(0); s.quiet {
		s.control.DelayLazyAcks(wire.LongSilence)
	}
}
