package sched

import (
	"time"

	"github.com/throngnet/throng/internal/prefetch"
)

// Prefetch says that a call for the slot is about to follow.
func (s *Scheduler) Prefetch(slot Slot) {
	if uint(slot) < uint(len(s.links)) {
		prefetch.Value(&s.links[slot])
	}
}

// Likely appends up to n links that the next grants will probably name.
func (s *Scheduler) Likely(now time.Duration, n int, dst []Slot) []Slot {
	for _, slot := range s.load.served {
		if len(dst) < n && s.links[slot].beat <= now+tick/4 {
			dst = append(dst, slot)
		}
	}
	for i := len(s.ranked) - 1; i >= 0 && len(dst) < n; i-- {
		dst = append(dst, s.ranked[i].slot)
	}
	return dst
}
