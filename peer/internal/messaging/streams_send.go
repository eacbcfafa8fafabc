package messaging

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/links"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/tiers"
)

const (
	// A link that has left messages unanswered for linkPatience, beyond two round
	// trips, is avoided for a while, whatever its states say of it.
	linkPatience = 600 * time.Millisecond
	avoidLinkFor = 4 * time.Second
	// A player gets one acknowledgement in a packet of its own in each loneAckEvery,
	// and may save up loneAckBurst.
	loneAckEvery = 500 * time.Millisecond
	loneAckBurst = 4 * loneAckEvery
	// starvedAfter is how long messages yield to actions and fields before they send a frame anyway.
	starvedAfter = 1200 * time.Millisecond
)

// BulkDue is when a link can take its next frame, where a large budget allows more
// than one in a tick.
func (t *Streams) BulkDue() time.Duration {
	if !t.bulk {
		return host.Never
	}
	return t.dataAt + links.MinGap
}

// BeginTick comes before anything is sent, and forgets a BulkDue that has come.
func (t *Streams) BeginTick() { t.bulk = t.bulk && t.c.Clock.Now() < t.BulkDue() }

// LastWords returns as much of the unconfirmed messages as one packet to the server
// holds. Those for players are relayed, ahead of the news that we have left.
func (t *Streams) LastWords() (b []byte) {
	if !t.c.Uplink.Ready() {
		return nil
	}
	for _, s := range t.active {
		s.Retry()
		now, room := t.c.Clock.Now(), reliable.MaxFrame-len(b)
		if want := s.Want(now); want > 0 && want <= room {
			b = s.appendForServer(b, now, room)
		}
	}
	return b
}

// send gives each active stream a turn at one frame, and reports whether any sent data.
func (t *Streams) send() bool {
	now, roomNow := t.c.Clock.Now(), t.c.Clock.RoomNow()
	// The local clock may have stood still while the machine slept, and others forgot us.
	if roomNow.Sub(t.tickedAt) > giveUp {
		for _, s := range t.all {
			if !s.Settled() || s.Queued() == 0 {
				s.Abort()
			}
		}
	}
	t.tickedAt = roomNow

	served := 0
	for n, s := range t.active {
		if s.with != 0 && s.Unanswered(now) > giveUp {
			s.Abort()
		}
		if now >= s.Due() && t.sendFrame(s) {
			served = n + 1
		}
	}
	// These rotate the list, so that those after the last to send data go first next time.
	slices.Reverse(t.active[:served])
	slices.Reverse(t.active[served:])
	slices.Reverse(t.active)
	t.active = slices.DeleteFunc(t.active, func(s *stream) bool {
		s.active = !s.Idle()
		return !s.active
	})

	if now >= t.forgetAt {
		t.forgetAt = now + forgetAfter/8
		t.all = slices.DeleteFunc(t.all, func(s *stream) bool {
			stale := !s.active && now-s.used > forgetAfter
			if stale {
				delete(t.byPlayer, s.with)
			}
			return stale
		})
	}
	return served > 0
}

// sendFrame sends what the share allows of a stream that is due, and reports
// whether that included data.
func (t *Streams) sendFrame(s *stream) bool {
	c, now := t.c, t.c.Clock.Now()
	i, direct := s.route(c)
	if !c.affords(urgentDebt) || direct && !c.linkFree(i) || !direct && !c.Uplink.Ready() {
		return false
	}
	most := reliable.MaxFrame
	if !direct {
		most -= len(c.Uplink.Parcel())
	}
	room := min(t.dataRoom(s), most)
	data := room >= s.Want(now) && s.Want(now) > s.AckSize(now)
	if !data {
		if room = s.AckSize(now); now < s.AckDue() || room > most || !s.mayAckAlone(c, i, direct) {
			return false
		}
	}
	if direct {
		c.postLink(i, s.appendFrame(c.parcel, now, room))
	} else {
		c.postServer(s.appendForServer(c.Uplink.Parcel(), now, room))
	}
	if data {
		t.dataAt, s.waitingSince = now, now
		t.bulk = t.bulk || direct && now >= s.Due() && c.affords(0)
	}
	return data
}

// dataRoom returns the largest frame of data that a stream may send now.
func (t *Streams) dataRoom(s *stream) int {
	now := t.c.Clock.Now()
	switch {
	case now-max(t.dataAt, s.waitingSince) > starvedAfter:
		return reliable.MaxFrame
	case !t.c.affords(0) || now < t.yieldUntil && t.yieldTo != s:
		return 0
	}
	room := t.c.frameRoom()
	if room < s.Want(now) && now-s.waitingSince > starvedAfter/2 {
		t.yieldTo, t.yieldUntil = s, now+2*clock.Tick
	}
	return room
}

func (s *stream) appendFrame(b []byte, now time.Duration, room int) []byte {
	s.used, s.sentAt = now, now
	b, start := wire.Begin(b, wire.TypeMessages)
	return wire.EndUnlessEmpty(s.AppendFrame(b, now, room), start)
}

// appendForServer is appendFrame, inside a Relay record if the stream is a player's.
func (s *stream) appendForServer(b []byte, now time.Duration, room int) []byte {
	if s.with == 0 {
		return s.appendFrame(b, now, room)
	}
	b, start := wire.BeginRelay(b, s.with)
	return wire.End(s.appendFrame(b, now, room), start)
}

// mayAckAlone reports whether an acknowledgement may have a packet of its own.
// Beyond a few it waits for a ride, so that whatever a player sends us, it draws
// no more packets than a target does.
func (s *stream) mayAckAlone(c *courier, i players.Index, direct bool) bool {
	now, gap := c.Clock.Now(), tiers.Target.Period()
	switch {
	case s.with == 0:
		return true
	case s.loneAcks.Ready(now, loneAckBurst):
		s.loneAcks.Spend(now, loneAckEvery)
		return true
	case direct:
		c.Links.AwaitRide(i)
		return c.sinceSent(i) >= gap
	}
	return now-s.sentAt >= 2*gap || now-c.Uplink.SentAt() >= gap
}

// route chooses the path of the next frame.
func (s *stream) route(c *courier) (i players.Index, direct bool) {
	now := c.Clock.Now()
	if s.sentDirect && min(s.Unanswered(now), now-s.pathSince) > linkPatience+2*s.RTT() {
		s.avoidLinkUntil = now + avoidLinkFor
	}
	i, direct = c.linkTo(s.with)
	// A lone acknowledgement goes back by the path that is known to work.
	if now < s.avoidLinkUntil || s.Queued() == 0 && !s.heardDirect && s.loneAcks.Ready(now, loneAckBurst) {
		direct = direct && !c.Uplink.Ready()
	}
	if direct == s.sentDirect && s.seeded {
		return i, direct
	}

	rtt, loss := c.Uplink.Path()
	if direct {
		rtt, loss = c.Links.At(i).Path()
	} else if s.with != 0 {
		rtt, loss = 2*rtt, loss*(2-loss) // The far leg is taken to be like ours.
	}
	if s.sentDirect {
		s.Retry()
	}
	s.Seed(rtt, loss)
	s.sentDirect, s.pathSince, s.seeded = direct, now, true
	return i, direct
}
