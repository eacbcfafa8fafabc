package interest

import (
	"math"
	"slices"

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
	// pileSample is about how many of a pile are enough to find the edge of the true pool.
	pileSample = 600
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
	// ties is a bound on the tie bits that left a few more than enough at the last round.
	ties traits
}

// gatherPile is gather for a viewer in a pile. It reports false for any other.
func (r *round) gatherPile() bool {
	s, edge := r.set, min(r.Radius, pileRadius)
	if turnover := s.inflow / float64(r.keep); s.pile == nil && turnover > pileAbove && s.search < pileRadius*3/4 {
		s.pile = &pile{turnover: turnover, ties: tieMask + 1}
	}
	if s.pile == nil || r.jumped {
		s.pile = nil
		return false
	}
	r.collect(edge*radiusSlack, math.MaxInt32)
	r.filter()
	r.markOneWay()
	stride := max(len(r.hits)/pileSample, 1)
	_, pool := rankEdges(r.hits, stride, r.size()/stride)
	r.spare = nearerThan(r.spare, r.hits, pool)
	nearest, _ := rankEdges(r.spare, 1, pileNearest+2)
	if s.pile.probe(r, r.spare, pool); s.pile.turnover < pileBelow || !s.pile.tie(r, nearest, float32(edge*edge)) {
		s.pile, s.inflow, r.jumped = nil, 0, true // What enters now says nothing of the crowd's pace.
	}
	return s.pile != nil
}

// rankEdges takes one hit in every stride, and returns two squared distances that are a tenth
// apart: fewer than rank are nearer than the first, and at least rank nearer than the second.
func rankEdges(hits []grid.Hit, stride, rank int) (below, above float32) {
	const shift = 20
	var counts [1 << (31 - shift)]int32
	taken := 0
	for i := 0; i < len(hits); i, taken = i+stride, taken+1 {
		counts[math.Float32bits(hits[i].Dist2)>>shift%uint32(len(counts))]++
	}
	bin := uint32(0)
	for nearer := counts[0]; int(nearer) < min(rank, taken); nearer += counts[bin] {
		bin++
	}
	return math.Float32frombits(bin << shift), math.Float32frombits((bin + 1) << shift)
}

// nearerThan fills dst with the hits within a squared distance. Like the other loops over a
// whole pile, it has no branch to mispredict.
func nearerThan(dst, hits []grid.Hit, dist2 float32) []grid.Hit {
	dst = slices.Grow(dst[:0], len(hits))[:len(hits)]
	n := uint32(0)
	for _, hit := range hits {
		dst[n] = hit
		n += below(math.Float32bits(hit.Dist2), math.Float32bits(dist2))
	}
	return dst[:n]
}

// probe measures the turnover of the true pool, which has these members and ends at a squared distance.
func (p *pile) probe(r *round, members []grid.Hit, pool float32) {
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
	p.probed = min(len(members), len(p.probes))
	for i := range p.probed {
		p.probes[i] = members[i*len(members)/p.probed].Handle
	}
}

// tie puts the hits from nearest to edge, which are squared distances, at pileRadius. It
// drops those whose tie bits give them no chance, and reports false if too few are left.
func (p *pile) tie(r *round, nearest, edge float32) bool {
	enough := r.keep + 2 // with the viewer, and one to end the ranking
	for {
		tied := r.tieBelow(p.ties, nearest, edge)
		if tied >= enough || p.ties > tieMask {
			r.hits, r.spare = r.spare, r.hits
			p.ties = min(p.ties*traits(enough+enough/16)/traits(max(tied, 1))+1, tieMask+1)
			return tied >= enough
		}
		p.ties = min(p.ties+p.ties/4+1, tieMask+1)
	}
}

// tieBelow is one try of tie, with the result in r.spare. It counts those whose tie bits are
// below a bound.
func (r *round) tieBelow(bound traits, nearest, edge float32) (tied int) {
	chosen, n := slices.Grow(r.spare[:0], len(r.hits))[:len(r.hits)], uint32(0)
	subjects, mine := r.subjects, r.subjects[r.Self].traits
	for _, hit := range r.hits {
		chosen[n] = hit
		n += below(uint32((subjects[hit.Handle].traits^mine)&tieMask), uint32(bound)) | below(math.Float32bits(hit.Dist2), math.Float32bits(nearest))
	}
	r.spare = chosen[:0]
	for _, hit := range chosen[:n] {
		if hit.Dist2 > edge && r.markOf(hit.Handle).state()&Shown == 0 {
			continue
		}
		if (subjects[hit.Handle].traits^mine)&tieMask < bound {
			tied++
		}
		if hit.Dist2 >= nearest {
			hit.Dist2 = pileRadius * pileRadius
		}
		r.spare = append(r.spare, hit)
	}
	return tied
}

// spanInPile returns what a viewer in a pile makes of a true span.
func spanInPile(d span, was State) span {
	if d <= spanUpTo(pileRadius) || was&Linked != 0 && d <= spanUpTo(pileRadius*radiusSlack) {
		return pileSpan | d&span(tieMask)
	}
	return d
}
