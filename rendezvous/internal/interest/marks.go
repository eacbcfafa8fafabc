package interest

// mark is a round's note on a subject: its State, these flags, and its slot. Marks
// let a round compare a set with the grid's hits without sorting or hashing either.
type mark uint32

const (
	isBarred mark = 1 << (stateBits + iota)
	pinShown
	pinLinked
	isOneWay  // it may not see the viewer
	slotShift = stateBits + iota
	markBits  = slotShift + 11 // for MaxSlots
)

func (m mark) state() State { return State(m) & (Shown | Linked) }
func (m mark) slot() Slot   { return Slot(m >> slotShift) }
func (m mark) pinned() bool { return m&(pinShown|pinLinked) != 0 }

// note is a mark below the number of the round that made it, so that no round has
// to rub out its marks.
type note uint32

const oneRound note = 1 << markBits

// in returns the mark if it is of this round, and otherwise zero.
func (n note) in(round note) mark {
	return mark(n%oneRound) & -mark(below(uint32(n^round), uint32(oneRound)))
}

func (r *round) markOf(h Handle) mark { return r.notes[h].in(r.number) }

func (r *round) setMark(h Handle, m mark) { r.notes[h] = r.number | note(m) }

// markKnown notes on each subject what the set and the pins say of it.
func (r *round) markKnown() {
	if r.number += oneRound; r.number == 0 {
		clear(r.notes)
		r.number = oneRound
	}
	if n := len(r.subjects) - len(r.notes); n > 0 {
		r.notes = append(r.notes, make([]note, n)...)
	}
	markEntries(r.notes, r.set.entries, &r.unseen, r.number, r.Self)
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

// unseen has the State of each slot whose subject the round has not come across.
// Its last place takes the writes for subjects that have no slot.
type unseen [MaxSlots + lanes]State

func markEntries(notes []note, entries []Entry, unseen *unseen, round note, self Handle) {
	states := unseen[:len(entries)]
	for slot, e := range entries {
		// Free slots lie at random. To spare a branch they mark the viewer.
		h, state := e.Handle(), e.State()
		if state == 0 {
			h = self
		}
		states[slot], notes[h] = state, round|note(state)
		round += 1 << slotShift
	}
	clear(unseen[len(entries):][:lanes])
	notes[self] = 0
}

func (r *round) pin(h Handle, flags mark) {
	m, sight := r.markOf(h), r.sightOf(h, flags&pinLinked != 0)
	if sight == Blind {
		return
	}
	if flags&^m&pinShown != 0 {
		r.promised++
	}
	if flags&pinLinked != 0 && sight == OneWay {
		flags |= isOneWay
	}
	r.setMark(h, m|flags)
}

// below is 1 if a < b, and otherwise 0.
func below(a, b uint32) uint32 { return uint32((uint64(a) - uint64(b)) >> 63) }
