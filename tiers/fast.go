package tiers

import (
	"slices"
	"time"
)

// admission is the result of admission control for the fast tiers, 0 and 1.
type admission struct {
	served   []Slot
	closeGap time.Duration // between packets in tier 1
	starved  bool          // the rate is too low to give every link even the floor
}

// overdraft is the share of the rate by which fast asks may exceed it before any
// is referred to the feed.
const overdraft = 0.1

// leastClose is the rate in Hz to which tier 1 slows before anyone is referred. In
// a room of 30, a player in the middle is close to nearly everyone.
const leastClose = 4

// admit decides which fast asks are served and which are referred to the feed.
// Links that are already served keep their place, because a change of path has a
// cost. Referred links come back only when all of them fit, because one is enough
// to make us pay for the stream of states to the server.
func (s *Scheduler) admit(now time.Duration) {
	s.stale = false
	floor := Distant.Hz()
	margin := 0.9
	if s.admission.starved {
		margin = 0.8
	}
	s.admission.starved = float64(s.count)*floor > margin*s.rate

	// Reserve 1.5 times the floor for every link, and more in a small room.
	reserved := max(1.5*floor, min(2, 0.25*s.rate/float64(max(s.count, 1))))
	room := s.rate - reserved*float64(s.count)
	cost := func(t Tier) float64 {
		if t == Target {
			return t.Hz() - reserved
		}
		return leastClose - reserved
	}

	s.admission.served = s.admission.served[:0]
	s.fast = slices.DeleteFunc(s.fast, func(slot Slot) bool {
		l := &s.links[slot]
		if l.fastTier(now) > Close {
			l.listed, l.served, l.refer = false, false, false
		}
		return !l.listed
	})
	// Referring anyone costs a stream to the server, so a small excess is tolerated.
	// That stream then lowers the rate, which gives the decision hysteresis.
	var demand, closeLinks float64
	for _, slot := range s.fast {
		if l := &s.links[slot]; l.refer || !l.muted {
			demand += cost(l.fastTier(now))
		}
	}
	fits := demand <= room+overdraft*s.rate
	for _, incumbents := range [...]bool{true, false} {
		for _, slot := range s.fast {
			l := &s.links[slot]
			if l.served != incumbents || l.refer && !fits {
				continue
			}
			c := cost(l.fastTier(now))
			l.refer = !fits && c > room
			if l.served = !l.refer && !l.muted; l.served {
				room -= c
				closeLinks += float64(l.fastTier(now)) // adds 1 for Close and 0 for Target
				s.admission.served = append(s.admission.served, slot)
			}
		}
	}
	closeHz := min(leastClose+max(room, 0)/max(closeLinks, 1), Close.Hz())
	s.admission.closeGap = time.Duration(float64(time.Second) / closeHz)
	for _, slot := range s.fast {
		if l := &s.links[slot]; l.refer && !l.muted && (!l.referred || now-l.last > time.Second) {
			s.expedited.push(s, slot)
		}
	}
}

// fastTier is like tier, except that a referred viewer's ask lasts longer. Such a
// viewer has no reason to renew its ask, and if the ask expired the link would
// flap between the feed and the direct path.
func (l *link) fastTier(now time.Duration) Tier {
	if l.refer && now-l.asked < 3*Distant.Period() {
		return l.ask
	}
	return l.tier(now)
}

func (s *Scheduler) unlist(slot Slot) {
	is := func(other Slot) bool { return other == slot }
	s.fast, s.admission.served = slices.DeleteFunc(s.fast, is), slices.DeleteFunc(s.admission.served, is)
}

// nextFast returns the served link that is due, in the fastest tier first.
func (s *Scheduler) nextFast(now time.Duration) (Slot, bool) {
	var best *link
	var slot Slot
	for _, i := range s.admission.served {
		l := &s.links[i]
		if l.fastDue <= now+tick/4 && (best == nil || l.fastDue+l.ask.Period() < best.fastDue+best.ask.Period()) {
			best, slot = l, i
		}
	}
	if best == nil {
		return 0, false
	}
	// A late packet does not delay the ones after it, so the rate holds.
	if now-best.fastDue > minGap/2 {
		best.fastDue = now
	}
	best.fastDue += minGap // so that an unused grant is not repeated at once
	best.granted = true
	return slot, true
}
