package simnet

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
)

type timer struct {
	at, period time.Duration
	fn         func()
}

// timers is sorted latest first, so that what is soon is cheap to add and take.
// Those of one instant fire in the order they were added.
type timers []timer

func (ts *timers) add(t timer) {
	i := len(*ts)
	for i > 0 && (*ts)[i-1].at <= t.at {
		i--
	}
	*ts = slices.Insert(*ts, i, t)
}

func (ts timers) next() time.Duration {
	if len(ts) == 0 {
		return host.Never
	}
	return ts[len(ts)-1].at
}

// fire runs the earliest timer. A periodic one skips the periods that it missed.
func (ts *timers) fire(now time.Duration) {
	last := len(*ts) - 1
	t := (*ts)[last]
	*ts = slices.Delete(*ts, last, last+1)
	if t.period > 0 {
		t.at += t.period
		if t.at <= now {
			t.at = now + t.period - (now-t.at)%t.period
		}
		ts.add(t)
	}
	t.fn()
}
