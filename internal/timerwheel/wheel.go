// Package timerwheel schedules many timers at a constant cost for each, and at no
// cost for those that are not due.
//
// A timer cannot be cancelled. Its owner remembers the tick that it last asked
// for, and ignores a timer whose Due is any other.
package timerwheel

import "math/bits"

// Tick counts time in a unit that the wheel's owner chooses.
type Tick int64

// Timer is a value and the tick for which it was scheduled.
type Timer[T any] struct {
	Value T
	Due   Tick
}

// Wheel is a timer wheel with one slot for each tick. The zero value is empty, at
// tick zero, and holds no memory. It grows to span the longest wait that it is
// given, so the owner must bound that.
type Wheel[T any] struct {
	now     Tick
	slots   [][]Timer[T] // a power of two in length; an empty slot is nil
	spare   [][]Timer[T] // the memory of emptied slots, for reuse
	waiting int          // timers in the slots
	expired []Timer[T]   // oldest first; those before head have been taken
	head    int
}

// Now is the latest tick that Advance has been given.
func (w *Wheel[T]) Now() Tick { return w.now }

// Add schedules v. If its tick is not after Now, it expires at once.
func (w *Wheel[T]) Add(v T, due Tick) {
	if due <= w.now {
		w.expired = append(w.expired, Timer[T]{v, due})
		return
	}
	if due-w.now > Tick(len(w.slots)) {
		w.grow(due - w.now)
	}
	slot := w.slot(due)
	if n := len(w.spare); *slot == nil && n > 0 {
		*slot, w.spare = w.spare[n-1], w.spare[:n-1]
	}
	*slot = append(*slot, Timer[T]{v, due})
	w.waiting++
}

func (w *Wheel[T]) slot(t Tick) *[]Timer[T] { return &w.slots[t&Tick(len(w.slots)-1)] }

func (w *Wheel[T]) grow(span Tick) {
	old := w.slots
	w.slots = make([][]Timer[T], 1<<bits.Len64(uint64(span-1)))
	for _, timers := range old {
		if timers != nil {
			*w.slot(timers[0].Due) = timers
		}
	}
}

// Advance expires the timers that are due by a tick, in order of their ticks and
// then of their adding. It ignores a tick that is not after Now.
func (w *Wheel[T]) Advance(to Tick) {
	if to <= w.now {
		return
	}
	if w.head > len(w.expired)/2 {
		n := copy(w.expired, w.expired[w.head:])
		clear(w.expired[n:])
		w.expired, w.head = w.expired[:n], 0
	}
	for t := w.now + 1; t <= to && w.waiting > 0; t++ {
		if slot := w.slot(t); *slot != nil {
			w.expired, w.waiting = append(w.expired, *slot...), w.waiting-len(*slot)
			clear(*slot)
			w.spare, *slot = append(w.spare, (*slot)[:0]), nil
		}
	}
	w.now = to
}

// Trim frees the memory that is kept for use again. What Take has returned stays valid.
func (w *Wheel[T]) Trim() {
	w.spare, w.expired, w.head = nil, append([]Timer[T](nil), w.expired[w.head:]...), 0
}

// Expired is how many timers wait for Take.
func (w *Wheel[T]) Expired() int { return len(w.expired) - w.head }

// Take removes and returns up to n expired timers, oldest first. The result is
// valid until the next Advance, and Add may be called meanwhile.
func (w *Wheel[T]) Take(n int) []Timer[T] {
	timers := w.expired[w.head:][:min(n, w.Expired())]
	w.head += len(timers)
	return timers
}

// Lag is how many ticks ago the timer that Take would return first was due, or
// zero if none has expired.
func (w *Wheel[T]) Lag() Tick {
	if w.Expired() == 0 {
		return 0
	}
	return w.now - w.expired[w.head].Due
}

// Next is the first tick at which Take will have something to return, which is
// Now if it has already. It reports false if the wheel is empty.
func (w *Wheel[T]) Next() (Tick, bool) {
	if w.Expired() > 0 || w.waiting == 0 {
		return w.now, w.Expired() > 0
	}
	t := w.now + 1
	for *w.slot(t) == nil {
		t++
	}
	return t, true
}
