package interest

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/throngnet/throng/rendezvous/internal/grid"
)

// decide gives a verdict on everyone who is not settled.
func (r *round) decide() {
	r.verdicts.reset(len(r.hits) + len(r.set.entries) + len(r.Always) + len(r.Targets) + len(r.Watchers))
	near := min(r.keep-r.inCore, len(r.ranking.order))
	r.decideNear(r.inside, r.inCore-len(r.inside))
	r.decideNear(r.ranking.order[:near], r.inCore)
	for _, c := range r.ranking.order[near:] {
		r.decideFar(c.handle())
	}
	entries, unseen := r.set.entries, unsafe.Slice((*byte)(&r.unseen[0]), len(r.unseen))
	for first := 0; first < len(entries); first += lanes {
		word := binary.LittleEndian.Uint64(unseen[first:])
		for word = (word | word>>1) & 0x0101010101010101; word != 0; word &= word - 1 {
			r.decideFar(entries[first+bits.TrailingZeros64(word)/8].Handle())
		}
	}
	for _, pins := range [...][]Handle{r.Always, r.Targets, r.Watchers} {
		for _, h := range pins {
			if r.markOf(h).pinned() {
				r.decideFar(h)
			}
		}
	}
}

// decideNear takes those near enough to be shown, of whom the first has this rank.
func (r *round) decideNear(order []candidate, rank int) {
	// These are indexed by whether one is shown already, or linked.
	ranks := [2]uint32{uint32(r.admit - rank), uint32(r.keep - rank)}
	view := [2]span{r.enter, r.stay}
	reach := [2]span{r.reach.Link, r.reach.Hold}
	special, linkable := mark(0), uint32(r.distances.link/Linked)
	if r.subjects[r.Self].traits&isSized != 0 {
		special = isBarred
	}
	var piled traits
	piled.set(isPiled, r.piled)
	for i, c := range order {
		sub, d := &r.subjects[c.handle()], c.span()
		m := r.markOf(c.handle())
		var is State
		if (m|special)&(isBarred|pinShown|pinLinked|isOneWay)|mark((sub.traits^piled)&(isSized|isPiled)) != 0 {
			is = r.judge(c.handle(), d, rank+i)
			r.notes[c.handle()] = 0
		} else { // the same for the plain case, with no branch to mispredict
			shown := below(uint32(i), ranks[m&1]) &^ below(view[m&1], d) & below(uint32(r.promised), uint32(r.most))
			linked := shown & linkable &^ below(reach[m>>1&1], d) & below(d, sub.limits[m>>1&1])
			r.promised += int(shown)
			is = State(shown | linked<<1)
		}
		r.verdicts.add(c.handle(), m, is)
	}
}

// decideFar takes one who is not near. A pinned one is taken only the first time.
func (r *round) decideFar(h Handle) {
	m, is := r.markOf(h), State(0)
	if m.pinned() {
		is = r.judge(h, r.spanTo(h, r.bodies[h].size), r.keep)
	}
	r.notes[h] = 0
	r.verdicts.add(h, m, is)
}

// judge returns what the viewer should know of a subject.
func (r *round) judge(h Handle, d span, rank int) (is State) {
	m := r.markOf(h)
	inView := rank < r.keep && d <= r.stay
	if m.state()&Shown == 0 {
		inView = rank < r.admit && d <= r.enter && (m&isBarred == 0 || d < r.inner)
	}
	if m&pinShown != 0 {
		is = Shown
	} else if inView = inView && r.promised < r.most; inView {
		is = Shown
		r.promised++
	}
	if (m&pinLinked != 0 || inView && r.mutual(h, d, m.state())) && m&isOneWay == 0 && r.mayLink(h) {
		is |= Linked
	}
	return is
}

// mutual reports whether the viewer and h are each within the other's reach.
func (r *round) mutual(h Handle, d span, was State) bool {
	sub, back := &r.subjects[h], d
	if (sub.traits|r.subjects[r.Self].traits)&isSized != 0 || r.piled {
		back = r.spanTo(h, r.bodies[r.Self].size)
	}
	if sub.traits&isPiled != 0 && (!r.piled || d >= pileSpan) {
		back = spanInPile(back, was)
	}
	if was&Linked != 0 {
		return d <= r.reach.Hold && back < sub.limits[1]
	}
	return d <= r.reach.Link && back < sub.limits[0]
}

func (r *round) mayLink(h Handle) bool {
	return r.linkable && r.subjects[h].traits&isLinkable != 0
}

// spanTo measures between the camera and h, less the size of one of the two.
func (r *round) spanTo(h Handle, size float32) span {
	dist2 := toBounds(grid.Dist2(r.Pos, r.bodies[h].pos), size)
	return toSpan(dist2, r.subjects[r.Self].traits, r.subjects[h].traits)
}
