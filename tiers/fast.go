package tiers

import (
	"slices"
	"time"
)

// load is what admit last found.
type load struct {
	served   []Slot
	closeGap time.Duration // between packets in tier 1
	starved  bool          // not even the floor fits
}

// bearable is the share of the rate by which fast asks may overdraw it.
const bearable = 0.1

// leastClose is the rate to which tier 1 slows before anyone is referred. In a
// room of 30, a player in the middle is close to nearly everyone.
const leastClose = 4

// admit decides which fast asks are served and which are referred to the feed.
// Those already served keep their place, since a change of path is not free,
// and the referred come back together: until then the stream is paid for anyway.
func (s *Scheduler) admit(now time.Duration) {
	s.stale = false
	floor := Distant.Hz()
	margin := 0.9
	if s.load.starved {
		margin = 0.8
	}
	s.load.starved = float64(s.count)*floor > margin*s.rate

	// Each slow link keeps half as much again as its floor, and more in a small room.
	kept := max(1.5*floor, min(2, 0.25*s.rate/float64(max(s.count, 1))))
	room := s.rate - kept*float64(s.count)
	cost := func(t Tier) float64 {
		if t == Target {
			return t.Hz() - kept
		}
		return leastClose - kept
	}

	s.load.served = s.load.served[:0]
	s.fast = slices.DeleteFunc(s.fast, func(slot Slot) bool {
		l := &s.links[slot]
		if l.fastTier(now) > Close {
			l.listed, l.served, l.refer = false, false, false
		}
		return !l.listed
	})
	// Referring anyone costs a stream to the server, so a small excess is borne.
	// As that stream is missing from the rate, there is hysteresis too.
	var demand, closeLinks float64
	for _, slot := range s.fast {
		if l := &s.links[slot]; l.refer || !l.muted {
			demand += cost(l.fastTier(now))
		}
	}
	fits := demand <= room+bearable*s.rate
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
				closeLinks += float64(l.fastTier(now)) // its tier is 0 or 1
				s.load.served = append(s.load.served, slot)
			}
		}
	}
	closeHz := min(leastClose+max(room, 0)/max(closeLinks, 1), Close.Hz())
	s.load.closeGap = time.Duration(float64(time.Second) / closeHz)
	for _, slot := range s.fast {
		if l := &s.links[slot]; l.refer && !l.muted && (!l.referred || now-l.last > time.Second) {
			s.prompt.push(s, slot)
		}
	}
}

// fastTier is tier, but for a viewer that we referred. That one has no reason
// to renew its ask, and would come straight back if the ask expired.
func (l *link) fastTier(now time.Duration) Tier {
	if l.refer && now-l.asked < 3*Distant.Period() {
		return l.ask
	}
	return l.tier(now)
}

func (s *Scheduler) unlist(slot Slot) {
	is := func(other Slot) bool { return other == slot }
	s.fast, s.load.served = slices.DeleteFunc(s.fast, is), slices.DeleteFunc(s.load.served, is)
}

// nextFast returns the served link that is due, in the fastest tier first.
func (s *Scheduler) nextFast(now time.Duration) (Slot, bool) {
	var best *link
	var slot Slot
	for _, i := range s.load.served {
		l := &s.links[i]
		if l.beat <= now+tick/4 && (best == nil || l.beat+l.ask.Period() < best.beat+best.ask.Period()) {
			best, slot = l, i
		}
	}
	if best == nil {
		return 0, false
	}
	// A late packet does not delay the ones after it, so the rate holds.
	if now-best.beat > minGap/2 {
		best.beat = now
	}
	best.beat += minGap // so that an unused grant is not repeated at once
	best.granted = true
	return slot, true
}
