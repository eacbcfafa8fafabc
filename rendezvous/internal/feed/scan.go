package feed

import (
	"math/bits"
	"time"
	"unsafe"

	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/tiers"
)

// maxFastHz bounds the sum of a viewer's fast asks. The default budget's ladder
// never passes 256. A feed limit above the default raises it in proportion.
const maxFastHz = 320

// scanDue reports whether an idle viewer's states cannot wait for its round. When
// rounds are running late, those slower than a heartbeat can.
func (f *Feed) scanDue() bool {
	pace := f.lane.Pace
	if f.flushEvery <= wire.Heartbeat {
		return f.scanAt < pace.Now+wire.Heartbeat/2
	}
	return f.scanAt < min(pace.Now+wire.Heartbeat/2, f.roundAt-wire.Heartbeat) && f.conn.Timer.Lag() < wire.Heartbeat/2
}

// scan picks the states that are due to a viewer, and sets how often it is flushed.
func (f *Feed) scan() {
	k, r, now, delayed := &f.known, f.player.Room(), f.lane.Pace.Now, f.player.Room().Pace().RoundDelay() > 0
	// Between rounds a very busy room skips the slowest tiers. They are most of a
	// viewer's fed players, and are due no more often than its rounds.
	slowest := tiers.Distant
	if delayed && f.roundedAt != now && !f.owed && now-f.chooser.at < tiers.Distant.Period() {
		slowest = tiers.Far - 1
	}
	f.scanTeleports()
	limited := f.owed
	f.owed = false
	fed, members, summaries := k.fed(f.lane.slots[:0], slowest), k.set.Entries(), r.Summaries()
	fastest, fastHz := slowest, 0
	for _, slot := range fed {
		prefetch.Head(&summaries[members[slot].Handle()], unsafe.Offsetof(room.Summary{}.Description))
		tier := k.wants[slot].Tier()
		if fastest = min(fastest, tier); tier <= tiers.Near {
			fastHz += 16 >> tier
		}
	}
	// Each fast ask costs its subject reports, so a viewer who asks for more than
	// any ladder would has all of them halved until they fit.
	slowed := tiers.Tier(bits.Len(uint(fastHz / max(maxFastHz, f.lane.Limit/150))))
	if slowed > 1 {
		f.lane.Worker.Misbehaved(f.player, "feed asks")
	}
	f.setFlushRate(fastest)

	// A state goes at the flush nearest to its time, but never half a second late.
	early := max(f.flushEvery/2, f.flushEvery-wire.Heartbeat/2)
	slowEarly := early
	if delayed {
		slowEarly = max(early, f.roundAt-now-wire.Heartbeat/2)
	}
	nowMillis := millisOf(now)
	for _, slot := range fed {
		sent, member := k.sent[slot], members[slot]
		if member.State()&interest.Shown == 0 {
			continue // Its DELETE is in the backlog.
		}
		tier, s := k.wants[slot].Tier(), &summaries[member.Handle()]
		if tier <= tiers.Near {
			tier = min(tier+slowed, room.HeartbeatTier)
		}
		if tier < room.HeartbeatTier {
			f.lane.Worker.Demand(r.At(member.Handle()), tier)
		}
		waited := time.Duration(nowMillis-sent.at)*time.Millisecond + early
		if tier >= tiers.Far {
			waited += slowEarly - early
		}
		if rank, ok := f.chooser.urgency(tier, s.Samples != k.samples[slot], waited, s.Error-sent.error); ok {
			f.lane.updates.add(rank, slot)
		}
	}
	if limited {
		f.lane.updates.overdueFirst(nowMillis)
	}
	if slowest < tiers.Distant {
		f.chooser.endPartialScan()
	} else {
		f.chooser.endScan(now, !f.view.Settings().ByRate)
	}
}

func (f *Feed) setFlushRate(fastest tiers.Tier) {
	now, busy := f.lane.Pace.Now, f.player.Room().Pace().Busy()
	f.idle = busy && fastest >= room.HeartbeatTier && f.complete
	switch {
	case f.idle:
		f.flushEvery = min(fastest.Period(), max(f.roundAt-now, 2*wire.Heartbeat))
	case fastest >= tiers.Near && fastest < room.HeartbeatTier && fastest > f.player.Room().ReportTier():
		// Every flush finds a fresh state, so one a period will do, and they all share it.
		f.flushEvery = fastest.Period()
	case fastest < room.HeartbeatTier:
		f.flushEvery = max(fastest.Period()/2-pacing.Grain, fastFlush)
	default:
		f.flushEvery = wire.Heartbeat
	}
	if f.player.Room().Len() <= room.Small && !busy {
		f.flushEvery = min(f.flushEvery, smallRound)
	}
	f.scanAt = now + f.flushEvery
}
