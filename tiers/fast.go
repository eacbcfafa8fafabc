package tiers

import (
	"slices"
	"time"
)

// admission is the result of admission control for the fast tiers, 0 and 1.
type admission struct {
	served   []Slot
	closeGap time.Duration // between packets in tier 1
	crowded  bool          // the raised asks for slow tiers are referred
	starved  bool          // the rate is too low to give every link even the floor
}

// overdraft is the share of the rate by which fast asks may exceed it before any
// is referred to the feed.
const overdraft = 0.1

// leastClose is the rate in Hz to which tier 1 slows before anyone is referred. In
// a room of 30, a player in the middle is close to nearly everyone.
const leastClose = 4

// slowReserve is the rate that is kept for the unmuted links whose asks need no admission. It is
// half of the whole, as far as they can use it at 0.5 Hz each. Once some are referred
// anyway, it is the three quarters that the ladder gives them.
func (s *Scheduler) slowReserve(referring bool) float64 {
	links := float64(s.count - s.muted)
	for _, slot := range s.fast {
		if !s.links[slot].muted {
			links--
		}
	}
	if referring {
		return min(0.75*s.rate, 1.5*links)
	}
	return min(0.5*s.rate, 0.5*links)
}

// demanding reports whether an ask needs admission: it is for a fast tier, or it is raised,
// which means for 1 Hz or more and well above what the distance explains.
func (l *link) demanding(ask Tier) bool { return ask <= Close || ask <= Near+2 && ask+2 <= l.estimate }

// admit decides which demanding asks are served and which are referred to the feed.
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
	room := s.rate - max(reserved*float64(s.count), s.slowReserve(false))
	cost := func(t Tier) float64 {
		if t == Target {
			return t.Hz() - reserved
		}
		return leastClose - reserved
	}

	s.admission.served = s.admission.served[:0]
	s.fast = slices.DeleteFunc(s.fast, func(slot Slot) bool {
		l := &s.links[slot]
		if !l.demanding(l.fastTier(now)) {
			l.listed, l.served, l.refer = false, false, false
		}
		return !l.listed
	})
	// Referring anyone costs a stream to the server, so a small excess is tolerated.
	// That stream then lowers the rate, which gives the decision hysteresis.
	var demand, raised, closeLinks float64
	for _, slot := range s.fast {
		l := &s.links[slot]
		if t := l.fastTier(now); l.muted && !l.refer {
			continue
		} else if t <= Close {
			demand += cost(t)
		} else {
			raised += t.Hz() / 2 // A slow tier gets about half its rate, at the moments that matter.
		}
	}
	fits := demand <= room+overdraft*s.rate
	s.admission.crowded = demand+raised > room+overdraft*s.rate || s.admission.crowded && demand+raised > room
	if !fits {
		room = min(room, s.rate-s.slowReserve(true))
	}
	for _, incumbents := range [...]bool{true, false} {
		for _, slot := range s.fast {
			l := &s.links[slot]
			if l.fastTier(now) > Close {
				l.served, l.refer = false, s.admission.crowded && (l.refer || !l.muted)
				continue
			}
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
			s.answers.push(s, slot)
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
func (s *Scheduler) nextFast(now time.Duration, urgent bool) (Slot, bool) {
	var best *link
	var slot Slot
	for _, i := range s.admission.served {
		l := &s.links[i]
		if urgent && l.ask != Target && now-l.last < time.Second/leastClose {
			continue
		}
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
