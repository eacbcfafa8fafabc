package tiers

import (
	"math"
	"time"

	"github.com/throngnet/throng/predict"
)

type candidate struct {
	slot  Slot
	score float32
}

const (
	// foresight is how far ahead errors are judged, so that a turn or a stop is
	// sent before it has grown into a distance.
	foresight = 400 * time.Millisecond
	// unknown is the error, in metres, of a viewer who has no usable state.
	unknown = 10
	// Errors under both the wire's precision and a pixel are left to the floor.
	leastMetres = 0.02
	leastAngle  = 0.0005
)

// present is the state that a packet sent in this round would give a viewer.
type present struct {
	ahead  predict.Baseline // after foresight
	stride float32          // metres in 3 s
}

// plan looks at the links whose time has come, queues those with a promise to
// keep, and ranks the others for this round's spare packets.
func (s *Scheduler) plan(now time.Duration, since round) {
	s.busy, s.ranked = len(s.ranked) > 0, s.ranked[:0]
	keep := int(s.rate*roundTime.Seconds()) + 4
	state, hint := s.own.Outgoing(now, time.Second)
	p := present{
		ahead:  s.own.Model().Extrapolate(predict.NewBaseline(now, &state, hint), now+foresight),
		stride: 3 * float32(state.Vel.Len()),
	}
	for _, slot := range s.awake(since) {
		l := &s.links[slot]
		promise, renewal := l.promiseDue(), l.renewalDue()
		s.wakeSoon(slot)
		switch {
		case !l.begun:
			s.fresh.push(s, slot)
		case promise <= now:
			s.due.push(s, slot)
		case renewal <= now && s.policy != Uniform:
			s.prompt.push(s, slot)
		default:
			score, again := s.score(now, l, &p)
			s.wakeBy(slot, again, min(promise, renewal))
			if score > 0 {
				s.rank(candidate{slot, score}, keep)
			}
		}
	}
}

// score says how much a link needs a packet, and when to look at it again.
func (s *Scheduler) score(now time.Duration, l *link, p *present) (score float32, again time.Duration) {
	if l.muted || l.refer || s.load.starved {
		return 0, time.Second
	}
	if l.served {
		return 0, 0
	}
	age, tier := now-l.last, l.tier(now)
	period := tier.Period()
	switch s.policy {
	case Uniform:
		return float32(age), (s.evenGap()*3/4 - age) / 2
	case Ladder:
		if l.lost {
			age += period
		}
		if wait := period - roundTime - age; wait > 0 {
			return 0, min(wait, time.Second/2)
		}
		return float32(age+roundTime/2) / float32(period), 0
	}
	again = min(period/2, time.Second)
	wrong := s.own.Model().PredictionError(&l.sent, &p.ahead)
	if l.lost {
		wrong += l.mended
	}
	angle := wrong / max(l.distance, 2)
	if wrong < leastMetres || angle < leastAngle && !l.lost {
		return 0, again
	}
	// Whether the viewer faced us says less and less as its packet ages.
	seen := 1 + 0.9*l.watch/(1+float32(now-l.asked)*0.5e-9)
	// A packet gains the angle for about as long as that error took to build
	// up, and the time grows with the error's size and a little with its age.
	lasts := wrong * float32(math.Sqrt(float64(wrong))) * float32(3*time.Second+age)
	// A near player may be in a fast tier next, and should arrive there right. The
	// faster we go, the farther that reaches.
	nearness := 1 / max(l.distance, 2)
	soon := 1 + nearness*(40+p.stride*p.stride*nearness)
	score = angle * lasts * soon * seen * interest[Count+l.guess-tier]
	// Doubling the age makes the score about ten times higher.
	if score > s.bar/2.5 {
		again /= 4
	} else if score > s.bar/8 {
		again /= 2
	}
	if score < s.bar/4 && s.busy {
		return 0, again
	}
	return score, again
}

// interest weighs a viewer by how many tiers its ask is above our guess, from
// -8. One tier either way mostly tells whether we are in view. More is the
// game's will, and a weight of 8 about doubles the rate, as a tier should.
var interest = func() (w [2 * Count]float32) {
	for i := range w {
		above := float64(i - Count)
		view := min(max(above, -2), 1)
		w[i] = float32(math.Pow(1.2, view) * math.Pow(8, above-view))
	}
	return w
}()

// evenGap is the time between packets if all links get the same.
func (s *Scheduler) evenGap() time.Duration {
	return max(minGap, time.Duration(float64(s.count)/max(s.rate, 1)*float64(time.Second)))
}

// rank keeps the best candidates, in rising order.
func (s *Scheduler) rank(c candidate, keep int) {
	r := s.ranked
	if len(r) < keep {
		r = append(r, c)
		i := len(r) - 1
		for ; i > 0 && r[i-1].score >= c.score; i-- {
			r[i] = r[i-1]
		}
		r[i], s.ranked = c, r
	} else if c.score > r[0].score {
		i := 0
		for ; i+1 < len(r) && r[i+1].score < c.score; i++ {
			r[i] = r[i+1]
		}
		r[i] = c
	}
}

func (s *Scheduler) nextRanked(now time.Duration) (Slot, bool) {
	for i := len(s.ranked) - 1; i >= 0; i-- {
		slot, score := s.ranked[i].slot, s.ranked[i].score
		l := &s.links[slot]
		sentThisRound := roundAt(l.last) == s.round
		if l.begun && !sentThisRound && now-l.last < minGap-tick/4 {
			continue
		}
		s.ranked = append(s.ranked[:i], s.ranked[i+1:]...)
		if l.begun && !sentThisRound {
			s.bar = score
			return slot, true
		}
	}
	return 0, false
}
