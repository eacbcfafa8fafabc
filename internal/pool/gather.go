package pool

import "math"

// MaxFiltered is about how many of a viewer's nearest are put to its filter in
// the search for those it may see. It bounds a round where most are hidden.
const MaxFiltered = 8192

// gather ranks at least the nearest n that the viewer may see, or all of them
// that are within limit.
func (r *round) gather(n int, limit float64) {
	// Last round's radius nearly always serves again, and spares the search for one.
	radius, found := min(r.set.search, limit), false
	for try := 0; try < 2 && radius > 0 && !found; try++ {
		if !r.collect(radius, max(4*n, 2*r.set.searched)) {
			break
		}
		if found = len(r.candidates) > n || radius == limit || r.exhausted(); !found {
			radius = min(1.2*radius, limit)
		}
	}
	for k := n + 2; !found; k *= 2 { // one is the viewer, and one shows that there are more
		radius = limit
		for i := range r.grids {
			radius = min(radius, r.grids[i].RadiusFor(r.Pos, k))
		}
		r.collect(radius, math.MaxInt32)
		found = len(r.candidates) > n || radius == limit || r.exhausted()
	}
	r.ranking.fill(r.candidates, r.lo, r.hi)
	r.set.search, r.set.searched = radius, 0
	if r.MaySee != nil {
		r.set.searched = min(len(r.hits), MaxFiltered)
	}
}

func (r *round) exhausted() bool { return r.MaySee != nil && len(r.hits) >= MaxFiltered }

// collect lists those the viewer may see whose bounds are within radius. It
// gives up, and reports false, if there are many more than most.
func (r *round) collect(radius float64, most int) bool {
	r.hits = r.hits[:0]
	for class := range r.grids {
		start, ok := len(r.hits), false
		if r.hits, ok = r.grids[class].WithinAtMost(r.hits, r.Pos, radius+classSizes[class], most); !ok {
			return false
		}
		if class > 0 {
			r.measureToBounds(start, radius)
		}
	}
	cs, lo, hi := r.candidates[:0], endless, span(0)
	subjects, self, mine, filter := r.subjects, r.Self, r.subjects[r.Self].traits, r.MaySee
	for _, hit := range r.hits {
		if hit.Handle == self || filter != nil && !filter(self, hit.Handle) {
			continue
		}
		s := toSpan(hit.Dist2, mine, subjects[hit.Handle].traits)
		cs, lo, hi = append(cs, newCandidate(s, hit.Handle)), min(lo, s), max(hi, s)
	}
	r.candidates, r.lo, r.hi = cs, lo, hi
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
