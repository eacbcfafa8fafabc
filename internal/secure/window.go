package secure

const (
	windowWords = 8
	// One word is always partly ahead of the newest counter.
	windowSize = (windowWords - 1) * 64
)

// replayWindow remembers which of the latest counters have come, as in RFC 6479.
type replayWindow struct {
	next uint64 // one more than the newest
	bits [windowWords]uint64
}

// expand returns the counter nearest to the expected one that has these low bits.
func (w *replayWindow) expand(low uint64) uint64 {
	floor := w.next - min(w.next, counterSpan/2)
	return floor + (low-floor)%counterSpan
}

// seen reports whether a counter has arrived before, or is too old to tell.
func (w *replayWindow) seen(counter uint64) bool {
	if counter >= w.next {
		return false
	}
	return w.next-counter > windowSize || w.bits[counter/64%windowWords]&(1<<(counter%64)) != 0
}

// mark records a counter, and reports whether it is the newest.
func (w *replayWindow) mark(counter uint64) bool {
	newest := counter >= w.next
	if newest {
		first := (w.next + 63) / 64
		for word := first; word <= counter/64 && word < first+windowWords; word++ {
			w.bits[word%windowWords] = 0
		}
		w.next = counter + 1
	}
	w.bits[counter/64%windowWords] |= 1 << (counter % 64)
	return newest
}
