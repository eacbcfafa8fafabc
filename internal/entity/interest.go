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
	// hysteresis is the factor by which a shown entity may exceed the range before it is
	// dropped, so that one at the edge does not flicker.
	hysteresis = 1.1
)

type rank struct {
	e     *Entity
	score float64
}

// rankingDue reports whether the choice of entities may be out of date.
func (s *Sender) rankingDue(now time.Duration, pos predict.Vec3) bool {
	return now-s.rankedAt >= rankEvery || pos.Sub(s.rankedFrom).Len() > s.radius/4 || s.arrivalNear(pos)
}

// arrivalNear reports whether anything has spawned or teleported into range since the last
// ranking.
func (s *Sender) arrivalNear(pos predict.Vec3) bool {
	w, radius := s.world, s.radius
	if w.arrived-s.arrived > uint64(len(w.arrivals)) {
		return true
	}
	for ; s.arrived < w.arrived; s.arrived++ {
		id := w.arrivals[s.arrived%uint64(len(w.arrivals))]
		e := w.Get(id)
		if e == nil {
			e = w.tombstones.find(id)
		}
		if e != nil && (e.always || squareDistance(e, pos) <= radius*radius) {
			return true
		}
	}
	return false
}

// rank chooses what the viewer is shown: the always visible, then the nearest.
func (s *Sender) rank(now time.Duration, pos predict.Vec3) {
	w, sc := s.world, s.scratch
	s.rankedAt, s.rankedFrom, s.arrived, s.idle = now, pos, w.arrived, false
	sc.near = w.appendInChunks(w.appendWithin(sc.near[:0], &w.chunks.always, pos, math.Inf(1)), pos, s.radius*hysteresis)
	ranks := sc.ranks[:0]
	for _, e := range sc.near {
		score := math.Sqrt(squareDistance(e, pos))
		if i, ok := s.known[e.id]; ok && !s.slots[i].leaving {
			score /= hysteresis
		}
		if e.always {
			ranks = append(ranks, rank{e, -1 / (1 + score)})
		} else if score <= s.radius {
			ranks = append(ranks, rank{e, score})
		}
	}
	sc.ranks, s.hidden = ranks, len(ranks)
	if len(ranks) > s.limits.Count || len(s.slots) == 0 {
		slices.SortFunc(ranks, func(a, b rank) int { return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(a.e.id, b.e.id)) })
		ranks = ranks[:min(len(ranks), s.limits.Count)]
	}
	for _, r := range ranks {
		if sl := s.admit(now, r.e); sl != nil {
			sl.chosen, sl.distance = true, float32(math.Sqrt(squareDistance(r.e, pos)))
			s.hidden--
		}
	}
	for i := range s.slots {
		sl := &s.slots[i]
		if sl.id != 0 && !sl.chosen && !sl.leaving {
			sl.leaving, sl.leftAt = true, now
		}
		sl.chosen = false
	}
	s.admitShortLived(now, pos, s.limits.Count-len(ranks))
}

// admitShortLived finds slots for up to room entities that have come and gone
// in view since the last ranking.
func (s *Sender) admitShortLived(now time.Duration, pos predict.Vec3, room int) {
	g := &s.world.tombstones
	for _, r := range slices.Backward(g.removals) {
		if r.version <= s.ranked {
			break
		}
		e := g.find(r.id)
		if e == nil || e.born <= s.ranked || !e.always && squareDistance(e, pos) > s.radius*s.radius {
			continue
		}
		if _, known := s.known[e.id]; known {
			continue
		}
		if room--; room < 0 || !s.admitRemoved(now, e) {
			s.hidden++
		}
	}
	s.ranked = s.world.version
}

// admitRemoved gives a slot to a removed entity, so that the viewer sees its last state
// and then its removal.
func (s *Sender) admitRemoved(now time.Duration, last *Entity) bool {
	sl := s.admit(now, last)
	if sl != nil {
		sl.last, sl.leaving, sl.leftAt = last, true, now
	}
	return sl != nil
}

// admit returns e's slot, and allocates one if need be. It returns nil if all are taken by
// removals that have not been acknowledged.
func (s *Sender) admit(now time.Duration, e *Entity) *slot {
	i, ok := s.known[e.id]
	switch {
	case ok && !s.slots[i].closing && s.slots[i].last == nil:
		s.slots[i].leaving = false
		return &s.slots[i]
	case ok: // back before its removal was acknowledged
	case len(s.free) > 0:
		i, s.free = s.free[len(s.free)-1], s.free[:len(s.free)-1]
	case len(s.slots) < min(max(4*s.limits.Count, minSlots), maxSlots):
		i, s.slots = uint16(len(s.slots)), append(s.slots, slot{})
	default:
		return nil
	}
	s.known[e.id] = i
	s.slots[i] = slot{id: e.id, since: s.seq + 1, admittedAt: now, told: ok}
	return &s.slots[i]
}

// subject returns a slot's entity or, once that is removed, what it last was.
// It is nil if the world has forgotten even that.
func (s *Sender) subject(now time.Duration, sl *slot) *Entity {
	if sl.last != nil {
		return sl.last
	}
	e := s.world.Get(sl.id)
	if e == nil {
		if e = s.world.tombstones.find(sl.id); e != nil || !sl.leaving {
			sl.last, sl.leaving, sl.leftAt = e, true, now
		}
	}
	if e != nil && !sl.closing && sl.sent.version != 0 && e.born > sl.sent.version {
		// A replica dropped the entity and added it again, so it must be sent in full.
		sl.since, sl.sent, sl.acked = s.seq+1, mark{}, mark{}
	}
	return e
}

func (s *Sender) release(i uint16) {
	delete(s.known, s.slots[i].id)
	s.slots[i] = slot{}
	s.free = append(s.free, i)
}
