package tiers

import (
	"bytes"
	"math/bits"
	"time"
)

// round counts the sixteenths of a second at which the slow tiers are planned.
type round int64

const (
	roundTime = time.Second / 16
	// longestSleep is the most rounds for which a link is not looked at.
	longestSleep = 16
)

func roundAt(t time.Duration) round { return round(t / roundTime) }

// mark is a round as Scheduler.wake holds it. It is never 0, which means no link.
func (r round) mark() byte { return byte(r) | 0x80 }

// wakeSoon has a link planned in the next round.
func (s *Scheduler) wakeSoon(slot Slot) { s.wake[slot] = (s.round + 1).mark() }

// wakeBy has a link planned within wait, and no later than a deadline. Links are
// spread over the rounds by slot, because a round with few candidates would waste
// its packets.
func (s *Scheduler) wakeBy(slot Slot, wait, deadline time.Duration) {
	n := round(1) << (bits.Len64(uint64(min(max(wait/roundTime, 1), longestSleep))) - 1)
	r := s.round + n - (s.round+round(slot))&(n-1)
	s.wake[slot] = max(min(r, roundAt(deadline)), s.round+1).mark()
}

// awake returns the links that are due for planning after the round since. With
// one byte for each link, the search is a few vector instructions.
func (s *Scheduler) awake(since round) []Slot {
	s.woken = s.woken[:0]
	for r := since + 1; r <= min(s.round, since+longestSleep); r++ {
		for i := 0; ; i++ {
			skip := bytes.IndexByte(s.wake[i:], r.mark())
			if skip < 0 {
				break
			}
			i += skip
			s.woken = append(s.woken, Slot(i))
		}
	}

	return s.woken
}
