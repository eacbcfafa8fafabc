package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/host"
)

// grain is how finely sessions are scheduled. What falls in one grain for one
// player shares a datagram.
const grain = 4 * time.Millisecond

// tick counts grains.
type tick int64

func tickOf(t time.Duration) tick { return tick(t / grain) }

// wheel wakes each session when it is due, at no cost for those that are not.
// It spans more than the longest wait, which is a heartbeat.
type wheel struct {
	at     tick // the last that has run
	spokes [512][]*session
	n      int
}

// set has s served at a time, unless it already will be by then.
func (w *wheel) set(s *session, when time.Duration) {
	due := min(max(tickOf(min(when, host.Never-grain)+grain-1), w.at+1), w.at+tick(len(w.spokes))-1)
	if s.due > w.at && s.due <= due {
		return
	}
	// Any entry on a later spoke stays there, and is skipped when it comes up.
	s.due = due
	spoke := &w.spokes[due%tick(len(w.spokes))]
	*spoke = append(*spoke, s)
	w.n++
}

// run serves what is due. After a stall, each session is served once.
func (w *wheel) run(now time.Duration, serve func(*session)) {
	end := tickOf(now)
	last := min(end, w.at+tick(len(w.spokes))-1)
	first := w.at + 1
	w.at = max(w.at, end)
	for t := first; t <= last && w.n > 0; t++ {
		spoke := &w.spokes[t%tick(len(w.spokes))]
		n := len(*spoke)
		for i := range n {
			if s := (*spoke)[i]; s.due == t && s.player != nil {
				serve(s)
			}
		}
		// After a long stall, serving may have added to this very spoke.
		kept := copy(*spoke, (*spoke)[n:])
		clear((*spoke)[kept:])
		*spoke = (*spoke)[:kept]
		w.n -= n
	}
}

func (w *wheel) next() time.Duration {
	for t := w.at + 1; w.n > 0 && t < w.at+tick(len(w.spokes)); t++ {
		if len(w.spokes[t%tick(len(w.spokes))]) > 0 {
			return time.Duration(t) * grain
		}
	}
	return host.Never
}
