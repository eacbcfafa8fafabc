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
	// lookahead is how far ahead errors are judged, so that a turn or a stop is sent
	// before the viewer's picture has drifted far.
	lookahead = 400 * time.Millisecond
	// unknownError is the error, in metres, of a viewer who has no usable state.
	unknownError = 10
	// An error below the wire's precision, or below a pixel, waits for the floor.
	leastMetres = 0.02
	leastAngle  = 0.0005
	// forwardedScore scales the score of a viewer who also gets us from other players. It
	// cuts that viewer's rate to about a third.
	forwardedScore = 0.03
)

// outgoing is the state that a packet sent in this round would give a viewer.
type outgoing struct {
	ahead  predict.Baseline // extrapolated by lookahead
	stride float32          // metres in 3 s
}

// plan runs once a round, on the links that are due for it. It queues those that
// owe a packet, and ranks the others for the round's spare packets.
func (s *Scheduler) plan(now time.Duration, since round) {
	s.busy, s.ranked = len(s.ranked) > 0, s.ranked[:0]
	keep := int(s.rate*roundTime.Seconds()) + 4
	state, hint := s.source.Outgoing(now, time.Second)
	p := outgoing{
		ahead:  s.source.Model().Extrapolate(predict.NewBaseline(now, &state, hint), now+lookahead),
		stride: 3 * float32(state.Vel.Len()),
	}
	for _, slot := range s.awake(since) {
		l := &s.links[slot]
		promise, renewal := l.promiseDue(), l.renewalDue()
		s.wakeSoon(slot)
		switch {
		case !l.started:
			s.unstarted.push(s, slot)
		case promise <= now:
			s.due.push(s, slot)
		case renewal <= now && s.policy != Uniform && l.ownAsk == Target:
			s.targets.push(s, slot)
		case renewal <= now && s.policy != Uniform:
			s.expedited.push(s, slot)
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
func (s *Scheduler) score(now time.Duration, l *link, p *outgoing) (score float32, again time.Duration) {
	if l.muted || l.refer || s.admission.starved {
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
	metres := s.source.Model().PredictionError(&l.sent, &p.ahead)
	if l.lost {
		metres += l.corrected
	}
	angle := metres / max(l.distance, 2)
	if metres < leastMetres || angle < leastAngle && !l.lost {
		return 0, again
	}
	// The direction that the viewer faced counts for less as its last packet ages.
	visibility := 1 + 0.9*l.facing/(1+float32(now-l.asked)*0.5e-9)
	// A packet removes the angular error for about as long as that error took to build
	// up. That time grows with the error's size, and a little with its age.
	duration := metres * float32(math.Sqrt(float64(metres))) * float32(3*time.Second+age)
	// A near viewer may soon ask for a fast tier, and should not start it with a large
	// error. The faster we move, the more viewers count as near.
	nearness := 1 / max(l.distance, 2)
	proximity := 1 + nearness*(40+p.stride*p.stride*nearness)
	score = angle * duration * proximity * visibility * interest[Count+l.estimate-tier]
	if s.forwarded && tier > Near {
		score *= forwardedScore
	}
	// Doubling the age makes the score about ten times higher, so a link that is close
	// to the cutoff is planned again sooner.
	if score > s.cutoff/2.5 {
		again /= 4
	} else if score > s.cutoff/8 {
		again /= 2
	}
	if score < s.cutoff/4 && s.busy {
		return 0, again
	}
	return score, again
}

// interest weighs a viewer by how many tiers faster its ask is than our estimate,
// indexed from -8. A difference of a tier or two mostly tells whether we are in
// its view. A larger one was chosen by the game, and there each tier multiplies
// the score by 8, which about doubles the rate.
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
		if l.started && !sentThisRound && now-l.last < minGap-tick/4 {
			continue
		}
		s.ranked = append(s.ranked[:i], s.ranked[i+1:]...)
		if l.started && !sentThisRound {
			s.cutoff = score
			return slot, true
		}
	}
	return 0, false
}
