package pool

import (
	"math"
	"slices"

	"github.com/throngnet/throng/internal/grid"
)

// decideNear settles those ranked near enough to be shown.
func (r *round) decideNear() {
	order := r.ranking.order[:min(r.keep-r.settled, len(r.ranking.order))]
	// These are indexed by whether one is shown already, or linked.
	ranks := [2]uint32{uint32(r.admit - r.settled), uint32(r.keep - r.settled)}
	view := [2]span{r.enter, r.stay}
	reach := [2]span{r.reach.Link, r.reach.Hold}
	special, linkable := mark(0), uint32(0)
	if r.MaySee != nil || r.subjects[r.Self].traits&isSized != 0 {
		special = isBarred
	}
	if r.linkable {
		linkable = 1
	}
	verdicts, n := slices.Grow(r.verdicts[:0], len(order))[:len(order)], 0
	for i, c := range order {
		sub, d := &r.subjects[c.handle()], c.span()
		m := sub.mark
		var is State
		if (m|special)&(isBarred|pinShown|pinLinked)|mark(sub.traits&isSized) != 0 {
			is = r.judge(c.handle(), d, r.settled+i)
		} else { // the same for the plain case, with no branch to mispredict
			shown := below(uint32(i), ranks[m&1]) &^ below(view[m&1], d) & below(uint32(r.promised), uint32(r.most))
			linked := shown & linkable &^ below(reach[m>>1&1], d) & below(d, sub.limits[m>>1&1])
			r.promised += int(shown)
			is = State(shown | linked<<1)
		}
		sub.mark = 0
		verdicts[n] = verdict(c.handle())<<32 | verdict(m)<<8 | verdict(is)
		n += int(below(0, uint32(is^m.state())))
	}
	r.verdicts = verdicts

	for _, v := range verdicts[:n] {
		r.change(Handle(v>>32), mark(v>>8), State(v))
	}
	if r.set.core = r.reach.Link; r.reach.Link < r.enter {
		r.set.core = math.Float32bits(math.Float32frombits(r.reach.Link) * coreShare)
	}
}

// verdict is a subject's handle, its mark and its new State.
type verdict uint64

// decideRest settles whoever is still marked, being known or pinned but not
// near, and leaves no mark behind.
func (r *round) decideRest() {
	subjects, entries := r.subjects, r.set.entries
	left, n := slices.Grow(r.left[:0], len(entries)+1)[:len(entries)+1], 0
	for _, e := range entries {
		left[n] = e.Handle()
		n += int(below(0, uint32(subjects[e.Handle()].mark.state()&e.State())))
	}
	r.left = left
	for _, h := range left[:n] {
		r.decideFar(h)
	}
	for _, pins := range [...][]Handle{r.Always, r.Targets, r.Watchers} {
		for _, h := range pins {
			if subjects[h].mark.pinned() {
				r.decideFar(h)
			}
		}
	}
	for _, e := range r.set.exits {
		subjects[e.handle].mark = 0
	}
}

func (r *round) decideFar(h Handle) {
	m, is := r.subjects[h].mark, State(0)
	if m.pinned() {
		is = r.judge(h, r.spanTo(h, r.bodies[h].size), r.keep)
	}
	if r.subjects[h].mark = 0; is != m.state() {
		r.change(h, m, is)
	}
}

// judge returns what the viewer should know of a subject.
func (r *round) judge(h Handle, d span, rank int) (is State) {
	m := r.subjects[h].mark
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
	if (m&pinLinked != 0 || inView && r.mutual(h, d, m.state())) && r.mayLink(h) {
		is |= Linked
	}
	return is
}

// mutual reports whether the viewer and h are each within the other's reach.
func (r *round) mutual(h Handle, d span, was State) bool {
	sub, back := &r.subjects[h], d
	if (sub.traits|r.subjects[r.Self].traits)&isSized != 0 {
		back = r.spanTo(h, r.bodies[r.Self].size)
	}
	if was&Linked != 0 {
		return d <= r.reach.Hold && back < sub.limits[1]
	}
	return d <= r.reach.Link && back < sub.limits[0]
}

func (r *round) mayLink(h Handle) bool {
	return r.linkable && r.subjects[h].traits&isLinkable != 0 && (r.MaySee == nil || r.MaySee(h, r.Self))
}

// spanTo measures between the camera and h, less the size of one of the two.
func (r *round) spanTo(h Handle, size float32) span {
	dist2 := toBounds(grid.Dist2(r.Pos, r.bodies[h].pos), size)
	return toSpan(dist2, r.subjects[r.Self].traits, r.subjects[h].traits)
}

// change puts a subject in a new state.
func (r *round) change(h Handle, m mark, is State) {
	s, was, slot := r.set, m.state(), m.slot()
	list, entered := &r.later, r.tick
	switch {
	case was == 0:
		var ok bool
		if slot, ok = s.take(); !ok {
			return // until the viewer acknowledges some deletions
		}
		r.subjects[h].refs++
	case was&^is&Shown != 0:
		list = &r.changes
		r.noteExit(s.entries[slot])
	case was&Shown != 0:
		entered = s.entries[slot].entered()
	}
	s.entries[slot] = newEntry(h, is, entered)
	r.entered += int(is &^ was & Shown)
	*list = append(*list, Change{h, slot, was, is})
}
