package entity

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/throngnet/throng/predict"
)

const (
	rankEvery = 250 * time.Millisecond
	// rim is how much farther an entity that is shown may go before it loses
	// its place, so that one at the edge does not flicker.
	rim = 1.1
)

type rank struct {
	e     *Entity
	score float64
}

// rankingDue reports whether the choice of entities may be out of date.
func (s *Sender) rankingDue(now time.Duration, pos predict.Vec3) bool {
	return now-s.rankedAt >= rankEvery || pos.Sub(s.rankedFrom).Len() > s.radius/4 || s.arrivalNear(pos)
}

// arrivalNear reports whether something has spawned or landed in view since the last ranking.
func (s *Sender) arrivalNear(pos predict.Vec3) bool {
	w, radius := s.world, s.radius
	if w.arrived-s.arrived > uint64(len(w.arrivals)) {
		return true
	}
	for ; s.arrived < w.arrived; s.arrived++ {
		e := w.Get(w.arrivals[s.arrived%uint64(len(w.arrivals))])
		if e != nil && (e.always || squareDistance(e, pos) <= radius*radius) {
			return true
		}
	}
	return false
}

// rank chooses what the viewer is shown: the always visible, then the nearest.
func (s *Sender) rank(now time.Duration, pos predict.Vec3) {
	w, sc := s.world, &s.world.scratch
	s.rankedAt, s.rankedFrom, s.arrived, s.idle = now, pos, w.arrived, false
	sc.near = w.appendPlaced(w.appendWithin(sc.near[:0], &w.always, pos, math.Inf(1)), pos, s.radius*rim)
	ranks := sc.ranks[:0]
	for _, e := range sc.near {
		score := math.Sqrt(squareDistance(e, pos))
		if i, ok := s.known[e.id]; ok && !s.slots[i].leaving {
			score /= rim
		}
		if e.always {
			ranks = append(ranks, rank{e, -1 / (1 + score)})
		} else if score <= s.radius {
			ranks = append(ranks, rank{e, score})
		}
	}
	sc.ranks = ranks
	if len(ranks) > s.limits.Count || len(s.slots) == 0 {
		slices.SortFunc(ranks, func(a, b rank) int { return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(a.e.id, b.e.id)) })
		ranks = ranks[:min(len(ranks), s.limits.Count)]
	}
	for _, r := range ranks {
		if sl := s.admit(r.e); sl != nil {
			sl.chosen, sl.distance = true, float32(math.Sqrt(squareDistance(r.e, pos)))
		}
	}
	for i := range s.slots {
		sl := &s.slots[i]
		if sl.id != 0 && !sl.chosen && !sl.leaving {
			s.dismiss(sl)
		}
		sl.chosen = false
	}
}

// admit returns e's slot, which it finds if need be. It returns nil where
// unacknowledged removals have taken them all.
func (s *Sender) admit(e *Entity) *slot {
	i, ok := s.known[e.id]
	switch {
	case ok && !s.slots[i].leaving:
		return &s.slots[i]
	case ok: // back before its removal was acknowledged
	case len(s.free) > 0:
		i, s.free = s.free[len(s.free)-1], s.free[:len(s.free)-1]
	case len(s.slots) < min(4*s.limits.Count, maxSlots):
		i, s.slots = uint16(len(s.slots)), append(s.slots, slot{})
	default:
		return nil
	}
	s.known[e.id] = i
	s.slots[i] = slot{id: e.id, since: s.seq + 1}
	return &s.slots[i]
}

func (s *Sender) dismiss(sl *slot) { sl.leaving, sl.since = true, s.seq+1 }
