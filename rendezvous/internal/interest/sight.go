package interest

import (
	"slices"

	"github.com/throngnet/throng/rendezvous/internal/grid"
)

// Sight is how far a viewer and a subject may see each other.
type Sight uint8

// The kinds of sight.
const (
	Blind  Sight = iota // the viewer may not see the subject
	OneWay              // it may, but the subject may not see it, or that was not asked
	Mutual
)

// Filter fills in a viewer's sight of each of many subjects. It need not tell OneWay from
// Mutual unless both is set. It must not use the World.
type Filter func(viewer Handle, subjects []grid.Hit, both bool, sights []Sight)

// filter drops the hits that the viewer may not see, and returns how many it asked about.
func (r *round) filter() int {
	if r.Filter == nil {
		return 0
	}
	all := slices.DeleteFunc(r.hits, func(hit grid.Hit) bool { return hit.Handle == r.Self })
	r.sights = slices.Grow(r.sights[:0], len(all))[:len(all)]
	r.Filter(r.Self, all, r.linkable, r.sights)
	n := 0
	for i, sight := range r.sights {
		all[n], r.sights[n] = all[i], sight
		n += int(min(sight, 1))
	}
	r.hits, r.sights = all[:n], r.sights[:n]
	return len(all)
}

// markOneWay follows the last call of filter, and marks the hits who can have no link. The
// others are then no different from those of a round with no filter.
func (r *round) markOneWay() {
	if r.Filter == nil || !r.linkable {
		return
	}
	for i, sight := range r.sights {
		if h := r.hits[i].Handle; sight == OneWay {
			r.setMark(h, r.markOf(h)|isOneWay)
		}
	}
}

// sightOf returns the viewer's sight of one subject, who may be absent.
func (r *round) sightOf(h Handle, both bool) Sight {
	switch {
	case h == r.Self || !r.Present(h):
		return Blind
	case r.Filter == nil:
		return Mutual
	}
	r.one.hit[0].Handle = h
	r.Filter(r.Self, r.one.hit[:], both, r.one.sight[:])
	return r.one.sight[0]
}
