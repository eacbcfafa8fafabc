package predict

import "time"

const (
	// headroom is how many times its own top speed a player may be drawn at.
	headroom = 1.5
	// topSpeedSpan is the time constant, in seconds, with which a top speed is forgotten.
	topSpeedSpan = 120
	// longestRamp is the most seconds that a paced correction takes to reach its speed,
	// and again to lose it.
	longestRamp = 0.05
	// imminent is the seconds within which a player could reach the viewer, below which its
	// corrections are quick. A paced one might still be running when it got there.
	imminent = 1.25
)

// deadline is the most seconds that an error of so many metres may last, however slow
// its player has seemed: one second for 9 m, and four at most.
func deadline(off float32) float32 { return min(sqrt(off)/3, 4) }

// noteSpeed updates the player's top speed from a new state. The distance from the last
// state counts too, because rare states may all catch the player standing. It counts
// over at least half a second, so that jitter does not pass for speed.
func (t *Track) noteSpeed(next *Baseline, gap float32) {
	travelled := narrow(next.pos.Sub(t.now.pos)).len() / max(gap, 0.5)
	t.topSpeed = max(t.topSpeed*topSpeedSpan/(topSpeedSpan+gap), next.vel.len(), travelled)
}

// pace makes the segment's correction run at an even speed, and lengthens it until
// the player, whose predicted movement adds to it, is drawn no faster than limit.
func (s *segment) pace(m *Model, limit float32) {
	shortest, longest := 1/s.fade, deadline(s.off.len())
	takes, ramp := shortest, min(shortest/3, longestRamp)
	start := m.position(&s.Baseline, s.start)
	// The predicted velocity depends on the duration, so the second pass refines the first.
	for range 2 {
		end := m.position(&s.Baseline, s.start+time.Duration(takes*1e9))
		vel := narrow(end.Sub(start)).scale(1 / takes)
		needed := ramp + catchUpTime(s.off.add(s.rate.scale(ramp/2)), vel, limit, longest)
		takes = max(shortest, min(needed, longest))
		ramp = min(takes/3, longestRamp)
	}
	s.fade, s.ramp = 1/takes, ramp
}

// catchUpTime is the seconds in which a pursuer at the given speed reaches a target
// that moves at vel, or never if the target is as fast. The pursuer starts at off from it.
func catchUpTime(off, vel vec, speed, never float32) float32 {
	along, spare := off.dot(vel), speed*speed-vel.dot(vel)
	if spare <= 0 {
		return never
	}
	return (sqrt(along*along+spare*off.dot(off)) - along) / spare
}

// Expedite makes a correction that is under way a quick one, for a player who has just
// become important to the viewer. See [Update.Quick] and [Update.Distance].
func (t *Track) Expedite(m *Model, now time.Duration, distance float64) {
	if t.now.ramp == 0 {
		return
	}
	now = max(now, t.now.start)
	left, remains := t.now.unfinished(now)
	takes := blendTime(left.len(), float32(distance), 0)
	if remains <= takes {
		return
	}
	var from, to pose
	next := segment{Baseline: t.now.Baseline, start: now, overdue: t.now.overdue}
	t.archive(m, now)
	t.now.pose(m, &t.extra, now, &from)
	next.pose(m, &t.extra, now, &to)
	next.correct(&from, &to, t.now.turnRates(now), takes, takes)
	t.before, t.now = t.now, next
}
