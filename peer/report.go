package peer

import (
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

// reports paces the player's states to the server: once a second, and faster
// only while the server says that someone needs it.
type reports struct {
	due         time.Duration
	last        time.Duration
	demand      tiers.Tier
	demandUntil time.Duration
}

// hurry has a report sent as soon as the fastest tier allows.
func (r *reports) hurry() { r.due = min(r.due, r.last+tiers.Target.Period()) }

func (r *reports) period(now time.Duration) time.Duration {
	if now < r.demandUntil {
		return min(r.demand.Period(), wire.Heartbeat)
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

func (r *reports) demanded(now time.Duration, t tiers.Tier) {
	r.demand, r.demandUntil = t, now+wire.DemandLife
	r.due = min(r.due, r.last+r.period(now))
}

func (c *core) reportDue() bool { return c.now >= c.reports.due-tick/2 }

// appendReport appends where the player is, and what it looks from and at.
func (c *core) appendReport(b []byte) []byte {
	if c.self.source.Known() {
		sample, _ := c.outgoing(c.stamp(), c.reports.horizon(c.now))
		b = (&wire.Report{Moves: c.self.moves, Sample: sample}).Append(b)
	}
	if c.ranking.hasCamera {
		b = wire.AppendCamera(b, wire.PointOf(c.ranking.camera.Pos))
	}
	return wire.AppendWatch(b, c.ranking.watched)
}

// reported keeps the beat, unless the report was late by more than it can make up.
func (c *core) reported() {
	r := &c.reports
	period := r.period(c.now)
	r.last, r.due = c.now, min(max(r.due+period, c.now+period/2), c.now+period)
}
