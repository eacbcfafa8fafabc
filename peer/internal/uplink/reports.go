package uplink

import (
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

// reports paces the player's states to the server: once a second, and faster
// only while the server says that someone needs it.
type reports struct {
	due, last time.Duration
	tier      tiers.Tier
	until     time.Duration // of the demand for that tier
}

func (r *reports) expedite() { r.due = min(r.due, r.last+tiers.Target.Period()) }

func (r *reports) period(now time.Duration) time.Duration {
	if now < r.until {
		return min(r.tier.Period(), wire.Heartbeat)
	}
	return wire.Heartbeat
}

// horizon is how long a viewer is likely to draw from a report. Those who take
// only heartbeats get one in two, or fewer.
func (r *reports) horizon(now time.Duration) time.Duration {
	if period := r.period(now); period < wire.Heartbeat {
		return period
	}
	return 2 * wire.Heartbeat
}

func (r *reports) demand(now time.Duration, t tiers.Tier) {
	r.tier, r.until = t, now+wire.DemandLife
	r.due = min(r.due, r.last+r.period(now))
}

// sent keeps to the rhythm, unless the report was late by more than it can make up.
func (r *reports) sent(now time.Duration) {
	period := r.period(now)
	r.last, r.due = now, min(max(r.due+period, now+period/2), now+period)
}
