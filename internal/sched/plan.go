package sched

import (
	"math"
	"time"

	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// round counts the sixteenths of a second at which the slow tiers are planned.
// It lasts four years.
type round int32

const (
	roundTime       = time.Second / 16
	never     round = math.MaxInt32
)

func roundAt(t time.Duration) round { return round(t / roundTime) }

type candidate struct {
	slot  Slot
	score float32
}

// plan looks at the links whose time has come, queues those with a promise to
// keep, and ranks the others for this round's spare packets.
func (s *Scheduler) plan(now time.Duration) {
	s.ranked = s.ranked[:0]
	keep := int(s.rate*roundTime.Seconds()) + 4
	here := s.own.At(now).Pos
	for i, wake := range s.wake {
		if wake > s.round {
			continue
		}
		slot, l := Slot(i), &s.links[i]
		if !l.begun {
			s.fresh.push(s, slot)
			continue
		}
		deadline := l.deadline - 2*roundTime
		if deadline <= now {
			s.due.push(s, slot)
			continue
		}
		if l.asksFast() && s.policy != tiers.Uniform {
			if deadline = min(deadline, l.last+renewal-roundTime); deadline <= now {
				s.prompt.push(s, slot)
				continue
			}
		}
		score, again := s.score(now, slot, here)
		s.wake[i] = roundAt(min(deadline, now+again))
		if score > 0 {
			s.rank(candidate{slot, score}, keep)
		}
	}
}

// score says how much a link needs a packet, and when to look at it again.
func (s *Scheduler) score(now time.Duration, slot Slot, here predict.Vec3) (score float32, again time.Duration) {
	l := &s.links[slot]
	if l.muted || l.refer {
		return 0, time.Second
	}
	if l.served {
		return 0, 0
	}
	age, period := now-l.last, l.tier(now).Period()
	switch {
	case s.policy == tiers.Uniform:
		return float32(age), 0
	case s.policy == tiers.Ladder:
		if l.lost {
			age += period
		}
		if wait := period - roundTime - age; wait > 0 {
			return 0, min(wait, time.Second)
		}
		return float32(age+roundTime/2) / float32(period), 0
	}
	wrong := s.own.Model().Position(&s.sent[slot], now).Sub(here).Len()
	if l.lost {
		wrong += 1
	}
	if wrong < 0.02 {
		return 0, period / 8
	}
	return float32(wrong) * float32(age) / float32(period), min(period/8, time.Second/2)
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
		slot := s.ranked[i].slot
		l := &s.links[slot]
		sentThisRound := roundAt(l.last) == s.round
		if l.begun && !sentThisRound && now-l.last < minGap-tick/4 {
			continue
		}
		s.ranked = append(s.ranked[:i], s.ranked[i+1:]...)
		if l.begun && !sentThisRound {
			return slot, true
		}
	}
	return 0, false
}
