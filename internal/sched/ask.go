package sched

import (
	"math"
	"time"

	"github.com/throngnet/throng/tiers"
)

// askLife is how long an ask for a tier counts in full: two of its periods, and
// at least half a second.
func askLife(t tiers.Tier) time.Duration { return 2 * max(t, tiers.Near).Period() }

// tier returns what the viewer's ask counts for now. The packet that would
// change it may be 8 s away, so an old ask follows our own guess: it is at most
// one tier faster, and it rises as we come closer, though not to a fast tier.
func (l *link) tier(now time.Duration) tiers.Tier {
	t := l.ask
	if l.guess < l.guessed && t > tiers.Near {
		t -= min(l.guessed-l.guess, t-tiers.Near)
	}
	if l.guess > t && now-l.asked > askLife(l.ask) {
		return l.guess - 1
	}
	return t
}

// glimpse reports whether a change of ask calls for one packet at once: the
// viewer may be aiming at a player of whom it has only a stale state.
func glimpse(was, is tiers.Tier) bool { return is == tiers.Near && was >= is+3 }

// renewalDue returns when our own ask must be repeated, lest it expire.
func (l *link) renewalDue() time.Duration {
	needed := l.favoured && l.want+1 < l.guess
	if l.want <= tiers.Close {
		// The other end's guess may be slower than ours, so a fast ask is always
		// renewed, unless it is mere nearness and that end wants few packets.
		needed = l.favoured || l.want+1 < l.guess || !l.muted
	}
	if l.fed || !needed {
		return math.MaxInt64
	}
	return l.last + askLife(l.want)*7/10 - roundTime
}

// promiseDue returns when to queue the packet that the last one promised.
func (l *link) promiseDue() time.Duration { return l.deadline - 2*roundTime }
