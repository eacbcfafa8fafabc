package rendezvous

import (
	"math/bits"
	"time"

	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

// fastFlush is twice the fastest tier, so that no state of it is missed.
const fastFlush = 28 * time.Millisecond

// maxFastHz bounds the sum of a viewer's fast asks. The default budget's ladder
// never passes 256. A feed limit above the default raises it in proportion.
const maxFastHz = 320

// scan picks the states that are due to a viewer, and sets how often it is flushed.
func (c *core) scan(s *session) {
	f, r := &s.feed, s.player.room
	slowest := c.slowestScanned(f)
	f.owed = false
	fed, fastest := f.slots.fed(c.scratch.fed[:0], slowest), slowest
	fastHz := 0
	for _, slot := range fed {
		prefetch.Value(&r.pulses[f.set.Entries()[slot].Handle()])
		tier := f.slots.wants[slot].Tier()
		if fastest = min(fastest, tier); tier <= tiers.Near {
			fastHz += 16 >> tier
		}
	}
	// Each fast ask costs its subject reports, so a viewer who asks for more than
	// any ladder would has all of them halved until they fit.
	slowed := tiers.Tier(bits.Len(uint(fastHz / max(maxFastHz, c.cfg.FeedLimit/150))))
	if slowed > 1 {
		c.misbehaved(s.player, "feed asks")
	}
	c.setFlushRate(s, fastest)

	// A state goes at the flush nearest to its time, but never half a second late.
	early := max(f.flushEvery/2, f.flushEvery-wire.Heartbeat/2)
	slowEarly := early
	if c.roundDelay() > 0 {
		slowEarly = max(early, f.roundAt-c.now-wire.Heartbeat/2)
	}
	now, members := millisOf(c.now), f.set.Entries()
	for _, slot := range fed {
		sent, member := f.slots.sent[slot], members[slot]
		if member.State()&pool.Shown == 0 {
			continue // its DELETE is in the backlog
		}
		tier, pulse := f.slots.wants[slot].Tier(), &r.pulses[member.Handle()]
		if tier <= tiers.Near {
			tier = min(tier+slowed, heartbeatTier)
		}
		if tier < heartbeatTier {
			c.want(r.players[member.Handle()], tier)
		}
		waited := time.Duration(now-sent.at)*time.Millisecond + early
		if tier >= tiers.Far {
			waited += slowEarly - early
		}
		if rank, ok := f.chooser.urgency(tier, pulse.sample != f.slots.samples[slot], waited, pulse.drift-sent.drift); ok {
			c.scratch.due.add(rank, slot)
		}
	}
	if slowest < tiers.Distant {
		f.chooser.glanced()
		return
	}
	f.chooser.scanned(c.now, !f.view.ByRate)
}

func (c *core) setFlushRate(s *session, fastest tiers.Tier) {
	f := &s.feed
	f.idle = c.busy() && fastest >= heartbeatTier && f.complete
	switch {
	case f.idle:
		f.flushEvery = min(fastest.Period(), max(f.roundAt-c.now, 2*wire.Heartbeat))
	case fastest < heartbeatTier:
		f.flushEvery = max(fastest.Period()/2-grain, fastFlush)
	default:
		f.flushEvery = wire.Heartbeat
	}
	if s.player.room.Len() <= smallRoom && !c.busy() {
		f.flushEvery = min(f.flushEvery, smallRound)
	}
	f.scanAt = c.now + f.flushEvery
}

// dueSlots is the slots whose states should go to one viewer now, most urgent first.
type dueSlots struct {
	ranks   [tiers.Count][]pool.Slot
	taken   [tiers.Count]int
	n       int
	starved bool  // the feed limit has no more for the slow ranks
	used    uint8 // a bit for each rank with slots left
}

func (d *dueSlots) reset() {
	for i := range d.ranks {
		d.ranks[i] = d.ranks[i][:0]
	}
	d.taken, d.n, d.used, d.starved = [tiers.Count]int{}, 0, 0, false
}

func (d *dueSlots) add(rank tiers.Tier, slot pool.Slot) {
	d.ranks[rank] = append(d.ranks[rank], slot)
	d.used |= 1 << rank
	d.n++
}

// left is how many may still go.
func (d *dueSlots) left() int {
	if d.starved {
		return 0
	}
	return d.n
}

// fast reports whether any of the two fast tiers is left.
func (d *dueSlots) fast() bool { return d.used&3 != 0 }

func (d *dueSlots) take() pool.Slot {
	rank := bits.TrailingZeros8(d.used)
	slot := d.ranks[rank][d.taken[rank]]
	if d.taken[rank]++; d.taken[rank] == len(d.ranks[rank]) {
		d.used &^= 1 << rank
	}
	d.n--
	return slot
}

// appendUpdates appends as many of the due states as fit.
func (c *core) appendUpdates(b []byte, s *session, room int) []byte {
	due, f, r := &c.scratch.due, &s.feed, s.player.room
	if due.left() == 0 || room < wire.UpdatesSize+wire.MaxUpdateSize {
		return b
	}
	last := len(b) + room - wire.MaxUpdateSize - wire.RecordOverhead
	frame, now := c.frameFor(s), millisOf(c.now)
	b, start := wire.BeginUpdates(b, f.batch, &frame)
	// While there are fast players, the others may spend only what the feed limit
	// has saved up, and a trickle: a debt would hold up the next fast state.
	lastSlow := last
	if f.flushEvery < feedBurst {
		saved := int(min(c.now-s.credit.paid, feedBurst).Seconds() * float64(c.cfg.FeedLimit))
		lastSlow = min(last, saved-secure.Overhead)
	}
	for members := f.set.Entries(); due.left() > 0 && len(b) <= last; {
		if !due.fast() && len(b) > lastSlow {
			due.starved = true // after this one
		}
		slot := due.take()
		h := members[slot].Handle()
		u, brief := &r.pulses[h], [wire.CompactSize]byte{}
		if f.slots.wants[slot].Tier() > tiers.Near && frame.PutCompact(&brief, wire.Slot(slot), &u.brief, briefBeyond) {
			b = append(b, brief[:]...)
		} else {
			b = frame.AppendUpdate(b, wire.Slot(slot), &r.players[h].sample)
		}
		f.slots.noteSent(slot, now, u)
	}
	return wire.End(b, start)
}

func (c *core) frameFor(s *session) wire.Frame {
	return wire.Frame{Stamp: c.stamp(), Origin: wire.PointOf(s.viewpoint())}
}
