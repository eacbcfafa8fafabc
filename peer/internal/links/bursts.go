package links

import "time"

const (
	// burstSpan is the time within which unpaced packets count as one burst.
	burstSpan = 50 * time.Millisecond
	// burstMemory is how long after a burst another is expected.
	burstMemory = 4 * time.Second
	// Bursts come in runs, as shots and footsteps do, so room is kept for several.
	burstsAhead = 3
)

// bursts follows the runs of packets that could not wait to be paced. The budget holds
// in every sliding second, so whatever can wait must leave room for the next run.
type bursts struct {
	began           time.Duration
	bytes, previous int // of the last burst, and of the one before
}

func (b *bursts) add(now time.Duration, bytes int) {
	if now-b.began > burstSpan {
		*b = bursts{began: now, previous: b.bytes}
	}
	b.bytes += bytes
}

// reserve is the bytes to keep free of a second's budget, which is at most a third of it.
func (b *bursts) reserve(now time.Duration, budget int) int {
	if now-b.began > burstMemory {
		return 0
	}
	return min(burstsAhead*max(b.bytes, b.previous), budget/3)
}
