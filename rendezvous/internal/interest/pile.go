package interest

import (
	"math"

	"github.com/throngnet/throng/rendezvous/internal/grid"
)

const (
	// Within pileRadius, in metres, the members of a pile count as equally far. So its
	// pools change no faster than those of a crowd whose pools are that wide.
	pileRadius = 40
	pileSpan   = 0x44C80000 // the span of that, with no tie bits
	// pileNearest of them are still chosen by their true distance.
	pileNearest = 30
	// A viewer is in a pile from when this share of its true pool changes in a second,
	// until it is down to the second share.
	pileAbove = 0.16
	pileBelow = 0.07
)

// pile is the state of a viewer in a crowd so dense and so restless, as on a spawn point,
// that its nearest are a different set at each round. Following them would cost twenty
// times the bytes, for players who are gone before their links open. So all but the very
// nearest are tied, and are chosen by their tie bits, which are the same from both ends
// and do not change: the pool holds still, and its links are mutual.
type pile struct {
	// The probes are some of the true pool at the last round. How many of them have left
	// it gives the turnover, which is the share that changes in a second.
	probes   [16]Handle
	probed   int
	turnover float64
}

// gatherPile is gather for a viewer in a pile. It reports false for any other.
func (r *round) gatherPile() bool {
	s, edge := r.set, min(r.Radius, pileRadius)
	if turnover := s.inflow / float64(r.keep); s.pile == nil && turnover > pileAbove && s.search < pileRadius*3/4 {
		s.pile = &pile{turnover: turnover}
	}
	if s.pile == nil || r.jumped {
		s.pile = nil
		return false
	}
	r.collect(edge*radiusSlack, math.MaxInt32)
	r.filter()
	r.markOneWay()
	nearest, pool := rankEdges(r.hits, pileNearest+1, r.size())
	if s.pile.probe(r, pool); s.pile.turnover < pileBelow || !r.tie(nearest, float32(edge*edge)) {
		s.pile, s.inflow, r.jumped = nil, 0, true // What enters now says nothing of the crowd's pace.
	}
	return s.pile != nil
}

// rankEdges returns two squared distances, to within a tenth: fewer than the first rank are
// nearer than the first, and at least the second rank are nearer than the second.
func rankEdges(hits []grid.Hit, first, second int) (below, above float32) {
	const shift = 20
	var counts [1 << (31 - shift)]int32
	for _, hit := range hits {
		counts[math.Float32bits(hit.Dist2)>>shift%uint32(len(counts))]++
	}
	nearer := 0
	for bin := uint32(0); nearer < min(second, len(hits)); bin++ {
		if nearer <= first {
			below = math.Float32frombits(bin << shift)
		}
		nearer, above = nearer+int(counts[bin]), math.Float32frombits((bin+1)<<shift)
	}
	return below, above
}

// probe measures the turnover of the true pool, which ends at a squared distance.
func (p *pile) probe(r *round, pool float32) {
	if elapsed := (r.now - r.set.at).Seconds(); p.probed > 0 && elapsed > 0 {
		left := 0
		for _, h := range p.probes[:p.probed] {
			if b := &r.bodies[h]; !r.Present(h) || toBounds(grid.Dist2(r.Pos, b.pos), b.size) >= pool {
				left++
			}
		}
		p.turnover += (float64(left)/float64(p.probed)/elapsed - p.turnover) * min(elapsed/6, 0.5)
		if left == 0 { // It was a rush of arrivals, and is over.
			p.turnover = 0
		}
	}
	p.probed = 0
	seen, stride := 0, max(r.size()/len(p.probes), 1)
	for _, hit := range r.hits {
		if hit.Dist2 >= pool {
			continue
		}
		if seen++; seen%stride == 0 && p.probed < len(p.probes) {
			p.probes[p.probed] = hit.Handle
			p.probed++
		}
	}
}

// tie puts the hits from nearest to edge, which are squared distances, at pileRadius. It
// drops those whose tie bits give them no chance, and reports false if too few are left.
func (r *round) tie(nearest, edge float32) bool {
	var counts [tieMask + 1]int32
	mine, inside := r.subjects[r.Self].traits, r.hits[:0]
	for _, hit := range r.hits {
		if hit.Dist2 <= edge || r.markOf(hit.Handle).state()&Shown != 0 {
			inside = append(inside, hit)
			counts[(r.subjects[hit.Handle].traits^mine)&tieMask]++
		}
	}
	enough, limit := r.keep+2, traits(0) // with the viewer, and one to end the ranking
	for ; enough > 0 && limit <= tieMask; limit++ {
		enough -= int(counts[limit])
	}
	r.hits = r.hits[:0]
	for _, hit := range inside {
		if hit.Dist2 < nearest {
			r.hits = append(r.hits, hit)
		} else if (r.subjects[hit.Handle].traits^mine)&tieMask < limit {
			r.hits = append(r.hits, grid.Hit{Handle: hit.Handle, Dist2: pileRadius * pileRadius})
		}
	}
	return enough <= 0
}

// spanInPile returns what a viewer in a pile makes of a true span.
func spanInPile(d span, was State) span {
	if d <= spanUpTo(pileRadius) || was&Linked != 0 && d <= spanUpTo(pileRadius*radiusSlack) {
		return pileSpan | d&span(tieMask)
	}
	return d
}
