package pool

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/grid"
)

// barTime is how long one who left at the rim stays out.
const barTime = 5 * time.Second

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
	s := r.set
	markEntries(r.subjects, s.entries)
	now, over := uint32(r.now.Milliseconds()), 0
	for over < len(s.barred) && (r.jumped || now-s.barred[over].since >= uint32(barTime.Milliseconds())) {
		over++
	}
	s.barred = slices.Delete(s.barred, 0, over)
	for _, b := range s.barred {
		r.subjects[b.handle].mark |= isBarred
	}
	r.pin(r.Always, pinShown)
	r.pin(r.Targets, pinShown|pinLinked)
	r.pin(r.Watchers, pinLinked)
}

func markEntries(subjects []subject, entries []Entry) {
	for slot, e := range entries {
		if e.State() != 0 {
			subjects[e.Handle()].mark = mark(slot)<<slotShift | mark(e.State())
		}
	}
}

func (r *round) pin(handles []Handle, m mark) {
	for _, h := range handles {
		if r.visible(h) {
			r.subjects[h].mark |= m
		}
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
	for _, hit := range hits {
		sub := &subjects[hit.Handle]
		d, m := toSpan(hit.Dist2, s.mine, sub.traits), sub.mark
		link := below(d, sub.limits[m>>1&1]) & s.linkable
		differs := (uint32(m&(1<<slotShift-1)) ^ (uint32(Shown) + link*uint32(Linked))) | uint32(sub.traits&isSized)
		settled := below(differs, 1) & below(d, s.core)
		sub.mark = m & mark(settled-1)
		out[n] = newCandidate(d, hit.Handle)
		n += int(settled ^ 1)
	}
	return out[:n]
}

// below is 1 if a < b, and otherwise 0.
func below(a, b uint32) uint32 { return uint32((uint64(a) - uint64(b)) >> 63) }
