package feed

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
	"github.com/throngnet/throng/tiers"
)

// Updates is the states that should go to one viewer now, most urgent first.
type Updates struct {
	feed    *Feed
	ranks   [tiers.Count][]interest.Slot
	taken   [tiers.Count]int
	n       int
	starved bool  // the feed limit has no more for the slow ranks
	used    uint8 // a bit for each rank with slots left
}

func (u *Updates) reset(f *Feed) {
	for i := range u.ranks {
		u.ranks[i] = u.ranks[i][:0]
	}
	u.feed, u.taken, u.n, u.used, u.starved = f, [tiers.Count]int{}, 0, 0, false
}

func (u *Updates) add(rank tiers.Tier, slot interest.Slot) {
	u.ranks[rank] = append(u.ranks[rank], slot)
	u.used |= 1 << rank
	u.n++
}

// overdueFirst orders the rank that overdue states join by how long each has waited. In the
// order of their slots, the last would never go while the feed limit binds.
func (u *Updates) overdueFirst(now millis) {
	sent := u.feed.known.sent
	slices.SortFunc(u.ranks[tiers.Near], func(a, b interest.Slot) int { return cmp.Compare(now-sent[b].at, now-sent[a].at) })
}

func (u *Updates) take() interest.Slot {
	rank := bits.TrailingZeros8(u.used)
	slot := u.ranks[rank][u.taken[rank]]
	if u.taken[rank]++; u.taken[rank] == len(u.ranks[rank]) {
		u.used &^= 1 << rank
	}
	u.n--
	return slot
}

// Left reports whether any may still go.
func (u *Updates) Left() bool { return u.n > 0 && !u.starved }

// Fast reports whether any of the two fast tiers is left.
func (u *Updates) Fast() bool { return u.used&3 != 0 }

// Append appends as many of the states as fit in space bytes.
func (u *Updates) Append(b []byte, space int) []byte {
	if !u.Left() || space < wire.UpdatesSize+wire.MaxUpdateSize {
		return b
	}
	f, k, r, now := u.feed, &u.feed.known, u.feed.player.Room(), u.feed.lane.Pace.Now
	last, frame, nowMillis := len(b)+space-wire.MaxUpdateSize-wire.RecordOverhead, f.frame(), millisOf(now)
	b, start := wire.BeginUpdates(b, k.batch, &frame)
	// While there are fast players, the others may spend only what the feed limit
	// has saved up, and a trickle: a debt would hold up the next fast state.
	lastSlow := last
	if f.flushEvery < pacing.Burst {
		saved := int(min(now-f.conn.Budget.ReadyAt(), pacing.Burst).Seconds() * float64(f.lane.Limit))
		lastSlow = min(last, saved-secure.Overhead)
	}
	for members, summaries := k.set.Entries(), r.Summaries(); u.Left() && len(b) <= last; {
		u.starved = !u.Fast() && len(b) > lastSlow // This one still goes.
		slot := u.take()
		s := &summaries[members[slot].Handle()]
		if k.wants[slot].Tier() > tiers.Near {
			b = frame.AppendRough(b, wire.Slot(slot), &s.Compact, &s.Sample, compactBeyond)
		} else {
			b = frame.AppendUpdate(b, wire.Slot(slot), &s.Sample)
		}
		k.noteSent(slot, nowMillis, s)
	}
	return wire.End(b, start)
}
