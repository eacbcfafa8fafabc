package tiers

import (
	"math"
	"time"
)

// Ask is what a viewer wants of a sender. Carry it in every packet that the
// viewer sends to that player, and give it to [Scheduler.Asked] there.
type Ask struct {
	// Tier is the viewer's [Subject.Tier] for the sender.
	Tier Tier
	// Muted asks for only the floor, which is one packet in 8 s, because the viewer gets
	// the sender's states some other way, or is short of bandwidth.
	Muted bool
}

// askLife is how long an ask for a tier counts in full: two of its periods, and
// at least half a second.
func askLife(t Tier) time.Duration { return 2 * max(t, Near).Period() }

// tier returns the tier at which to serve the viewer now. The viewer's next ask
// may be 8 s away, so an old ask is adjusted by our own estimate from distance. It
// speeds up as we come closer, though never into a fast tier, and once it has
// expired it is at most one tier faster than the estimate.
func (l *link) tier(now time.Duration) Tier {
	t := l.ask
	if l.estimate < l.estimateAtAsk && t > Near {
		t -= min(l.estimateAtAsk-l.estimate, t-Near)
	}
	if l.estimate > t && now-l.asked > askLife(l.ask) {
		return l.estimate - 1
	}
	return t
}

// renewalDue returns when our own ask must be repeated so that it does not expire.
func (l *link) renewalDue() time.Duration {
	needed := l.boosted && l.ownAsk+1 < l.estimate
	if l.ownAsk <= Close {
		// The other end's estimate may be slower than ours, so a fast ask is always
		// renewed, unless it comes from distance alone and that end has muted us.
		needed = l.boosted || l.ownAsk+1 < l.estimate || !l.muted
	}
	if l.fed || !needed {
		return math.MaxInt64
	}
	return l.last + askLife(l.ownAsk)*7/10 - roundTime
}

// promiseDue returns when to queue a packet so that it keeps the last Grant.Pace.
func (l *link) promiseDue() time.Duration { return l.deadline - 2*roundTime }
