package interest

import (
	"math"

	"github.com/throngnet/throng/rendezvous/internal/grid"
)

// MaxFiltered is about how many of a viewer's nearest are put to its filter in
// the search for those it may see. It bounds a round where most are hidden.
const MaxFiltered = 8192

// tinyWorld is the most subjects that are quicker to measure one by one.
const tinyWorld = 16

// gather finds more than the nearest n that the viewer may see, or all of them
// that are within limit. The viewer may be among the hits.
func (r *round) gather(n int, limit float64) {
	n++
	// Last round's radius nearly always serves again, and spares the search for one.
	radius, found, asked := min(r.set.search, limit), false, 0
	enough := func() bool { return len(r.hits) > n || radius == limit || asked >= MaxFiltered }
	for try := 0; try < 3 && radius > 0 && r.collect(radius, max(4*n, 2*r.set.asked)); try++ {
		if asked = r.filter(); enough() {
			found = true
			break
		}
		radius = min(1.1*radius, limit)
	}
	for k := n + 1; !found; k *= 2 {
		radius = limit
		for i := range r.grids {
			radius = min(radius, r.grids[i].RadiusFor(r.Pos, k))
		}
		r.collect(radius, math.MaxInt32)
		asked = r.filter()
		found = enough()
	}
	r.markOneWay()
	r.set.search, r.set.asked = radius, min(asked, MaxFiltered)
}

// collect lists those whose bounds are within radius. It gives up, and reports
// false, if there are many more than most.
func (r *round) collect(radius float64, most int) bool {
	if r.hits = r.hits[:0]; len(r.bodies) <= tinyWorld {
		r.measureAll(radius)
		return true
	}
	for class := range r.grids {
		if r.grids[class].Len() == 0 {
			continue
		}
		start := len(r.hits)
		var ok bool
		if r.hits, ok = r.grids[class].WithinAtMost(r.hits, r.Pos, radius+classSizes[class], most); !ok {
			return false
		}
		if class > 0 {
			r.measureToBounds(start, radius)
		}
	}
	return true
}

func (r *round) measureToBounds(start int, radius float64) {
	kept := r.hits[:start]
	for _, hit := range r.hits[start:] {
		if hit.Dist2 = toBounds(hit.Dist2, r.bodies[hit.Handle].size); hit.Dist2 <= float32(radius*radius) {
			kept = append(kept, hit)
		}
	}
	r.hits = kept
}

// measureAll is collect for a world so small that a search would take longer.
func (r *round) measureAll(radius float64) {
	for h := range Handle(len(r.bodies)) {
		if b := &r.bodies[h]; r.Present(h) {
			if d := toBounds(grid.Dist2(r.Pos, b.pos), b.size); d <= float32(radius*radius) {
				r.hits = append(r.hits, grid.Hit{Handle: h, Dist2: d})
			}
		}
	}
}
