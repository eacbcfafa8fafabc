package predict

// settled is a correction too small to keep. Without it, frequent updates would
// restart a dwindling one for ever, and a resting player never be exactly still.
const settled = 1e-5

// fadeOut gives the weights of a correction's first offset and first rate, at
// the fraction u of its duration, which is since seconds. It is the cubic that
// starts with that offset and rate and ends with neither.
func fadeOut(u, since float32) (offset, rate float32) {
	w := (1 - u) * (1 - u)
	return w * (1 + 2*u), w * since
}

// fadeRate is the derivative of fadeOut by time; fade is 1 / the duration.
func fadeRate(u, fade float32) (offset, rate float32) {
	return -6 * u * (1 - u) * fade, (1 - u) * (1 - 3*u)
}

// weights are the shares of a correction's first offset and first rate that make up
// what is left of it, and the derivatives of those shares by time.
type weights struct{ off, rate, dOff, dRate float32 }

// weights returns those of the position's correction, since seconds into it.
func (s *segment) weights(since float32) (w weights) {
	if s.ramp > 0 {
		return trapezoid(since, s.ramp, 1/s.fade)
	}
	w.off, w.rate = fadeOut(since*s.fade, since)
	w.dOff, w.dRate = fadeRate(since*s.fade, s.fade)
	return w
}

// trapezoid is a correction whose velocity changes evenly for ramp seconds at each
// end, and is constant in between. A cubic of the same duration peaks half as fast
// again as its mean.
func trapezoid(since, ramp, takes float32) weights {
	in, out := min(since/ramp, 1), max(1-(takes-since)/ramp, 0)
	carried := ramp * in * (1 - in/2) // how far the first rate has moved the player
	done, speed := (since-carried-ramp*out*out/2)/(takes-ramp), (in-out)/(takes-ramp)
	return weights{off: 1 - done, rate: carried - done*ramp/2, dOff: -speed, dRate: 1 - in - speed*ramp/2}
}

// correct sets up the correction that makes s start at the pose that was being
// drawn, from, in place of its own prediction, to. It lasts takes seconds, and gap
// is the seconds between the two updates.
func (s *segment) correct(from, to *pose, turning [2]float32, takes, gap float32) {
	s.off, s.rate = narrow(from.pos.Sub(to.pos)), from.vel.sub(to.vel)
	if s.off.dot(s.off)+s.rate.dot(s.rate) < settled*settled {
		s.off, s.rate = vec{}, vec{}
	}
	s.fade = 1 / takes
	s.turn[0] = angleCorrection{float32(wrap(float64(from.yaw - to.yaw))), turning[0]}
	s.turn[1] = angleCorrection{float32(wrap(float64(from.pitch - to.pitch))), turning[1]}
	for i, f := range s.turn {
		if f.off*f.off+f.rate*f.rate < settled*settled {
			s.turn[i] = angleCorrection{}
		}
	}
	s.turnFade = 1 / min(1.5*gap, 0.3)
}

// blendTime returns the seconds over which to remove an error of so many metres.
// The player is drawn in the wrong place meanwhile, so it should be short. The
// square root bounds the correction's acceleration, and the bound is looser far
// away, where a metre is fewer pixels. When updates are rare, even a small
// correction takes a tenth of the gap, which adds little to the error.
func blendTime(off, distance, gap float32) float32 {
	return max(min(0.06+0.4*sqrt(off/(8+distance*0.75)), 0.6), min(gap/10, 0.25))
}
