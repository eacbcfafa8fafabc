package predict

import (
	"time"
)

const (
	// obstacleWindow is the time over which the velocity is compared with the distance
	// moved. It is longer than a physics step at 10 Hz, because a position stands
	// still between two steps.
	obstacleWindow = 120 * time.Millisecond
	checkpointStep = obstacleWindow / 4

	// A shortfall below this share of the claimed distance is taken for noise.
	leastShortfall = 0.15
	// A player who makes less than these shares of the progress that its velocity
	// claims is slowed, or stopped.
	slowedBelow  = 0.6
	stoppedBelow = 0.25
)

// obstacle notices a velocity that the positions do not bear out. Many games give
// the velocity that a player asks for, even against a wall or a floor, and
// viewers would draw it going through.
type obstacle struct {
	newest      checkpoint
	checkpoints [6]checkpoint // a ring that reaches back beyond obstacleWindow
	count       int
}

type checkpoint struct {
	at       time.Duration
	pos, vel Vec3
	claimed  Vec3 // the integral of the velocity
}

// velocity takes the next state, and returns its velocity less the part that
// something is holding back.
func (o *obstacle) velocity(at time.Duration, s *State) Vec3 {
	now := checkpoint{at: at, pos: s.Pos, vel: s.Vel}
	if last := &o.newest; o.count > 0 {
		now.claimed = last.claimed.Add(last.vel.Add(s.Vel).Scale((at - last.at).Seconds() / 2))
	}
	o.newest = now
	if o.count == 0 || at-o.checkpoints[(o.count-1)%len(o.checkpoints)].at >= checkpointStep {
		o.checkpoints[o.count%len(o.checkpoints)] = now
		o.count++
	}
	for i := o.count - 1; i >= max(o.count-len(o.checkpoints), 0); i-- {
		if then := &o.checkpoints[i%len(o.checkpoints)]; at-then.at >= obstacleWindow {
			return achievable(then, &now)
		}
	}
	return s.Vel
}

// achievable judges now's velocity by the progress made since then.
func achievable(then, now *checkpoint) Vec3 {
	claimed, moved := now.claimed.Sub(then.claimed), now.pos.Sub(then.pos)
	shortfall := claimed.Sub(moved)
	size := shortfall.Len()
	if size <= max(leastShortfall*claimed.Len(), 0.001) {
		return now.vel
	}
	// The shortfall points into the obstacle, so sliding along it is left alone.
	into := shortfall.Scale(1 / size)
	push, pushed := now.vel.Dot(into), claimed.Dot(into)
	justBegun := then.vel.Dot(into)*(now.at-then.at).Seconds() < pushed/2
	if push <= 0 || pushed <= 0 || justBegun {
		return now.vel
	}
	share := moved.Dot(into) / pushed
	if share >= slowedBelow {
		return now.vel
	}
	if share < stoppedBelow {
		share = 0
	}
	v := now.vel.Sub(into.Scale(push * (1 - share)))
	if v.Len() < stillSpeed {
		return Vec3{}
	}
	return clampVec(v, MaxSpeed)
}
