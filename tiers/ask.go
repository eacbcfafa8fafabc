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
	// Muted asks for only the floor of one packet in 8 s, because the viewer gets
	// the sender's states some other way, or is short of bandwidth.
	Muted bool
}

// askLife is how long an ask for a tier counts in full: two of its periods, and
// at least half a second.
func askLife(t Tier) time.Duration { return 2 * max(t, Near).Period() }

// tier returns what the viewer's ask counts for now. The packet that would
// change it may be 8 s away, so an old ask follows our own guess: it is at most
// one tier faster, and it rises as we come closer, though not to a fast tier.
func (l *link) tier(now time.Duration) Tier {
	t := l.ask
	if l.guess < l.guessed && t > Near {
		t -= min(l.guessed-l.guess, t-Near)
	}
	if l.guess > t && now-l.asked > askLife(l.ask) {
		return l.guess - 1
	}
	return t
}

// glimpse reports whether a change of ask calls for one packet at once: the
// viewer may be aiming at a player of whom it has only a stale state.
func glimpse(was, is Tier) bool { return is == Near && was >= is+3 }

// renewalDue returns when our own ask must be repeated, lest it expire.
func (l *link) renewalDue() time.Duration {
	needed := l.favoured && l.want+1 < l.guess
	if l.want <= Close {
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
