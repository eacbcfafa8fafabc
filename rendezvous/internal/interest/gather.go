package interest

import "math"

// MaxFiltered is about how many of a viewer's nearest are put to its filter in
// the search for those it may see. It bounds a round where most are hidden.
const MaxFiltered = 8192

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
	r.set.search, r.set.asked = radius, min(asked, MaxFiltered)
}

// collect lists those whose bounds are within radius. It gives up, and reports
// false, if there are many more than most.
func (r *round) collect(radius float64, most int) bool {
	r.hits = r.hits[:0]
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

// filter drops the hits that the viewer may not see, and returns how many it asked about.
func (r *round) filter() int {
	if r.MaySee == nil {
		return 0
	}
	all := r.hits
	r.hits = all[:0]
	for _, hit := range all {
		if hit.Handle != r.Self && r.MaySee(r.Self, hit.Handle) {
			r.hits = append(r.hits, hit)
		}
	}
	return len(all)
}
