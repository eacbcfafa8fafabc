package session

import (
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/feed"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
	"github.com/throngnet/throng/rendezvous/internal/room"
)

const (
	// A busy room pads a run of control packets to one size. The system can then send
	// them as one GSO batch, for little more than the cost of one packet.
	segmentSize = 1120
	maxPadding  = 128
	// streamPoll is how often a stream that is behind is looked at.
	streamPoll = 50 * time.Millisecond
	// reportGap is the most from one report to the next, with some jitter.
	reportGap = wire.Heartbeat + 50*time.Millisecond
)

// sendNow has a packet sent now, even an empty one.
func (s *Session) sendNow() {
	s.prompt = true
	s.timer.Set(s.lane.Pace.Now)
}

// Serve sends all that is due, and sets the session's next turn.
func (s *Session) Serve(round bool) {
	now := s.lane.Pace.Now
	// What players sent while the server was stalled may have been lost through no
	// fault of theirs, so they get time to be heard again.
	if now-s.heard > wire.PlayerTimeout && now-s.lane.Pace.ResumedAt > wire.LongSilence {
		s.lane.lost = append(s.lane.lost, s)
		return
	}
	// Nothing is made for a stream that is behind or silent, so that it gets the newest
	// of everything when it moves again.
	if s.endpoint.Reliable() && (now-s.heard > wire.MaxSilence || s.lane.Blocked(s.endpoint)) {
		s.timer.Set(now + streamPoll)
		return
	}
	if round {
		s.secure.PrefetchSeal()
	}
	updates := s.feed.Serve(round)
	entitiesDue := s.sendEntities()
	s.prompt = s.prompt || s.needsHeartbeat()
	for follows := false; s.budget.ReadyAt() <= now && s.sendPacket(updates, follows); {
		follows = true
	}
	controlDue, outboxDue := s.control.Due(), s.outbox.Due()
	if s.feed.Idle() && controlDue > now+wire.Heartbeat*9/10 {
		controlDue = host.Never // A report will come first.
	}
	more := min(controlDue, outboxDue)
	if s.prompt {
		more = now
	} else if controlDue <= now && outboxDue > now && s.control.Queued() > 4*segmentSize {
		more = s.budget.ReadyAt() + pacing.Burst/2 // A keyframe goes on when there is credit for a run.
	}
	s.timer.Set(min(entitiesDue, s.feed.Served(), max(more, s.budget.ReadyAt())))
}

// sendEntities sends the entity frames that are due, which have a limit of their own.
// It returns when more may be.
func (s *Session) sendEntities() time.Duration {
	out, next := s.feed.ServeEntities(s.outbox.Pending)
	for i := 0; out != nil && i < len(out.Frames); i++ {
		b := s.beginPacket()
		if len(out.Removals[i]) > 0 {
			b = wire.AppendRecord(b, wire.TypeRemovals, out.Removals[i])
		}
		s.endPacket(wire.AppendRecord(b, wire.TypeEntities, out.Frames[i]))
	}
	return next
}

// needsHeartbeat reports whether a packet should leave now even with nothing in it.
func (s *Session) needsHeartbeat() bool {
	now := s.lane.Pace.Now
	overdue := now-s.sentAt >= wire.Heartbeat*3/4
	if !s.feed.Idle() {
		return overdue // Its flushes are a heartbeat apart at most.
	}
	if overdue && s.player.ReportTier() < room.HeartbeatTier {
		return true // Otherwise one loss would let the demand for its reports lapse.
	}
	nextChance := now + reportGap
	if round := s.feed.RoundAt() + s.timer.Lag() + 10*pacing.Grain; round > now {
		nextChance = min(nextChance, round)
	}
	silence := wire.MaxSilence
	if s.quiet {
		silence = wire.LongSilence
	}
	return nextChance-s.sentAt > silence || s.control.Due() < nextChance && s.control.Want(now) > 0
}

// sendPacket sends one packet if anything is due, and reports whether it did. Follows
// says that another has just been sent.
func (s *Session) sendPacket(updates *feed.Updates, follows bool) bool {
	now, busy := s.lane.Pace.Now, s.player.Room().Pace().Busy() && !s.endpoint.Reliable()
	if !s.prompt && !updates.Left() && now < s.control.Due() && now < s.outbox.Due() {
		return false
	}
	b := s.beginPacket()
	empty := len(b)
	space := func() int { return secure.HeaderSize + secure.MaxPayload - len(b) }
	size := func() int { return len(b) + secure.Overhead - secure.HeaderSize }
	// Fast states go first, so that a keyframe or a long message cannot hold them up.
	if updates.Fast() {
		b = updates.Append(b, space())
	}
	// The outbox and the control stream take turns at going first, so that neither starves.
	outboxFirst := s.secure.NextCounter()%2 == 0
	if outboxFirst {
		b = s.outbox.Append(b, space())
	}
	if s.control.Want(now) > 0 {
		left := max(space()-wire.RecordOverhead, 0)
		record, start := wire.Begin(b, wire.TypeControl)
		b = wire.EndUnlessEmpty(s.control.AppendFrame(record, now, left), start)
	}
	if !outboxFirst {
		b = s.outbox.Append(b, space())
	}
	switch gap := segmentSize - size(); {
	case busy && gap >= 0 && gap <= maxPadding && (updates.Left() || s.control.Due() <= now):
		b = wire.AppendPadding(b, gap)
	case busy && follows && gap > maxPadding:
		if b = updates.Append(b, gap); updates.Left() {
			b = wire.AppendPadding(b, segmentSize-size())
		}
	default:
		b = updates.Append(b, space())
	}
	if len(b) == empty && !s.prompt {
		return false
	}
	s.endPacket(b)
	s.budget.Spend(now, s.endpoint.WireSize(size()), s.lane.Limit)
	return true
}

// mayBeQuiet reports whether the peer can be spared its heartbeats between rounds.
func (s *Session) mayBeQuiet() bool {
	return s.feed.Idle() && s.player.Room().Pace().Quiet() && s.player.ReportTier() >= room.HeartbeatTier
}

// beginPacket starts a packet with the small records that ride on any.
func (s *Session) beginPacket() []byte {
	b := s.appendPong(secure.Begin(s.lane.Out.Buffer()), s.lane.Pace)
	if t := s.player.ReportTier(); t < room.HeartbeatTier {
		if s.demand.due(s.lane.Pace.Now, t) {
			b = wire.AppendDemand(b, t)
		}
	} else if s.mayBeQuiet() {
		b = append(b, byte(wire.TypeQuiet), 0)
	}
	return b
}

func (s *Session) endPacket(b []byte) {
	s.lane.Out.Send(s.endpoint, s.secure.Seal(b))
	s.sentAt, s.pingedAt, s.prompt, s.quiet = s.lane.Pace.Now, 0, false, s.mayBeQuiet()
	if s.control.DelayLazyAcks(0); s.quiet {
		s.control.DelayLazyAcks(wire.LongSilence)
	}
}
