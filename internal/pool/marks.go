package pool

import (
	"math/bits"

	"github.com/throngnet/throng/internal/grid"
)

// mark is a round's note on a subject: its State, these flags, and its slot. It
// is zero between rounds. Marks let a round compare a set with the grid's hits
// without sorting or hashing either.
type mark uint16

const (
	isBarred mark = 1 << (stateBits + iota)
	pinShown
	pinLinked
	slotShift = stateBits + iota
)

func (m mark) state() State { return State(m) & (Shown | Linked) }
func (m mark) slot() Slot   { return Slot(m >> slotShift) }
func (m mark) pinned() bool { return m&(pinShown|pinLinked) != 0 }

// markKnown notes on each subject what the set and the pins say of it.
func (r *round) markKnown() {
	markEntries(r.subjects, r.set.entries)
	for _, h := range r.Always {
		r.pin(h, pinShown)
	}
	for _, h := range r.Targets {
		r.pin(h, pinShown|pinLinked)
	}
	for _, h := range r.Watchers {
		r.pin(h, pinLinked)
	}
	r.markExits()
}

func markEntries(subjects []subject, entries []Entry) {
	for slot, e := range entries {
		if e.State() != 0 {
			subjects[e.Handle()].mark = mark(slot)<<slotShift | mark(e.State())
		}
	}
}

// remark takes back the work of a sieve.
func (r *round) remark() {
	for slot, e := range r.set.entries {
		if e.State() != 0 {
			r.subjects[e.Handle()].mark |= mark(slot)<<slotShift | mark(e.State())
		}
	}
}

func (r *round) pin(h Handle, flags mark) {
	if m := &r.subjects[h].mark; r.visible(h) {
		if flags&^*m&pinShown != 0 {
			r.promised++
		}
		*m |= flags
	}
}

func (r *round) visible(h Handle) bool {
	return h != r.Self && r.Present(h) && (r.MaySee == nil || r.MaySee(r.Self, h))
}

// sieve picks out the hits that need a decision. The others, most of a pool,
// are within core, are shown already, and have the link that they should.
type sieve struct {
	core     span
	mine     traits
	linkable uint32 // 1 or 0
}

// pass unmarks the hits that need no decision, and writes the others to out,
// which has room for all. It is the heart of a round, and has no branch that
// depends on the data.
func (s sieve) pass(subjects []subject, hits []grid.Hit, out []candidate) []candidate {
	n := 0
	for len(hits) > 0 {
		run := hits[:min(len(hits), 64)]
		for open := s.unsettled(subjects, run); open != 0; open &= open - 1 {
			hit := &run[bits.TrailingZeros64(open)]
			out[n] = newCandidate(toSpan(hit.Dist2, s.mine, subjects[hit.Handle].traits), hit.Handle)
			n++
		}
		hits = hits[len(run):]
	}
	return out[:n]
}

// unsettled returns a bit for each of up to 64 hits.
func (s sieve) unsettled(subjects []subject, hits []grid.Hit) (open uint64) {
	for i := len(hits) - 1; i >= 0; i-- {
		sub := &subjects[hits[i].Handle]
		d, m := toSpan(hits[i].Dist2, s.mine, sub.traits), sub.mark
		link := below(d, sub.limits[m>>1&1]) & s.linkable
		differs := (uint32(m&(1<<slotShift-1)) ^ (uint32(Shown) + link*uint32(Linked))) | uint32(sub.traits&isSized)
		unsettled := below(0, differs) | (below(d, s.core) ^ 1)
		sub.mark = m & -mark(unsettled)
		open = open<<1 | uint64(unsettled)
	}
	return open
}

// below is 1 if a < b, and otherwise 0.
func below(a, b uint32) uint32 { return uint32((uint64(a) - uint64(b)) >> 63) }
