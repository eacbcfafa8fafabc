package interest

import (
	"math/bits"
	"time"

	"github.com/throngnet/throng/internal/prefetch"
)

// Slot is a subject's number in one viewer's set, below [MaxSlots].
type Slot uint16

// State is what a viewer has been told of a subject. Zero is nothing.
type State uint8

// The flags of a State.
const (
	Shown  State = 1 << iota // the game draws it
	Linked                   // the two may exchange packets directly
)

// Entry is one slot of a set. Its State is zero when the slot is free, or is
// deleted and awaits release.
type Entry uint32

const (
	stateBits   = 2
	handleShift = stateBits + 8
)

func newEntry(h Handle, s State, entered tick) Entry {
	return Entry(h)<<handleShift | Entry(entered)<<stateBits | Entry(s)
}

func (e Entry) entered() tick { return tick(e >> stateBits) }

// Handle returns the subject. It means nothing in a free slot.
func (e Entry) Handle() Handle { return Handle(e >> handleShift) }

// State returns what the viewer has been told.
func (e Entry) State() State { return State(e) & (Shown | Linked) }

// Change is one thing to tell a viewer. From a zero Was it is an ADD, and to a
// zero Is a DELETE. Otherwise it links, unlinks, shows or hides.
type Change struct {
	Handle  Handle
	Slot    Slot
	Was, Is State
}

// Set is one viewer's known set. The zero value is empty.
type Set struct {
	entries []Entry
	exits   []exit // oldest first

	departures uint64 // the world's, when the set was last clear of the absent

	// What the last round saw.
	at     time.Duration
	radius float64
	search float64 // a radius that held just enough; zero before the first round
	inflow float64 // subjects entering per second, smoothed
	asked  int     // how many were put to the filter
	pile   *pile   // nil unless the viewer is in one

	full  int // so many words of taken have no free slot
	taken [MaxSlots / 64]uint64
}

// Entries returns the set by slot, to read only. It grows only in a round.
func (s *Set) Entries() []Entry { return s.entries }

// Prefetch hints that a round is coming.
func (s *Set) Prefetch() {
	prefetch.Slice(s.entries)
	prefetch.Slice(s.exits)
	prefetch.Slice(s.taken[:len(s.entries)/64])
}

// Find returns the slot in which h is shown or linked, by a scan of the set.
func (s *Set) Find(h Handle) (Slot, bool) {
	for slot, e := range s.entries {
		if e.Handle() == h && e.State() != 0 {
			return Slot(slot), true
		}
	}
	return 0, false
}

func (s *Set) isTaken(slot Slot) bool { return s.taken[slot/64]>>(slot%64)&1 != 0 }

// take claims the lowest free slot.
func (s *Set) take() (Slot, bool) {
	for ; s.full < len(s.taken); s.full++ {
		if bit := bits.TrailingZeros64(^s.taken[s.full]); bit < 64 {
			s.taken[s.full] |= 1 << bit
			slot := 64*s.full + bit
			if slot == cap(s.entries) { // doubling would waste a third of a server's memory
				s.entries = append(make([]Entry, 0, grown(slot)), s.entries...)
			}
			if slot == len(s.entries) {
				s.entries = append(s.entries, 0)
			}
			return Slot(slot), true
		}
	}
	return 0, false
}

// grown is the capacity after n. A full pool needs some 620 slots.
func grown(n int) int {
	if n >= 64 {
		return max(n+128, 672)
	}
	return 64
}

// Clear empties a set whose viewer has left or must start again. A set that is
// dropped without it keeps its subjects' handles from ever being used again.
func (w *World) Clear(s *Set) {
	for slot, e := range s.entries {
		if s.isTaken(Slot(slot)) {
			w.ref(e.Handle(), -1)
		}
	}
	*s = Set{entries: s.entries[:0], exits: s.exits[:0]}
}
