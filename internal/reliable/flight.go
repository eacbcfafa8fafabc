package reliable

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
)

// sentChunk is a chunk that has been sent. A frame's number is never used again, so an
// acknowledgement says exactly which copy arrived, and gives an unambiguous round trip.
type sentChunk struct {
	m          *message
	at         time.Duration
	generation uint32
	frame      uint16
	index      uint8

	lazy      bool
	sampled   bool // it is the one chunk of its frame that counts towards pathStats
	overtaken bool // a later frame has been acknowledged
	lost      bool // given up on, but remembered in case it was only late
	acked     bool
}

// wanted reports whether the chunk's message has yet to arrive.
func (f *sentChunk) wanted() bool { return f.m.generation == f.generation && !f.m.arrived }

// finishFrame finishes the frame whose chunks are flight[first:].
func (c *Conn) finishFrame(first int, lazy bool) {
	s := c.out
	for i := first; i < len(s.flight); i++ {
		s.flight[i].lazy = lazy
	}
	f := &s.flight[first]
	f.sampled = !s.remoteFull
	if s.timer == host.Never {
		s.oldest = f.frame
	}
	s.timer = min(s.timer, c.deadline(f))
	c.nextFrame++
}

func (c *Conn) deadline(f *sentChunk) time.Duration {
	switch {
	case f.overtaken:
		return f.at + c.path.reorderTime()
	case c.lossless: // Only a far end that is over a rate limit loses a frame.
		return f.at + losslessTimeout
	case f.lazy:
		return f.at + c.path.timeout(c.out.timeouts) + LazyDelay + c.remoteSlack
	}
	return f.at + c.path.timeout(c.out.timeouts)
}

// Retry gives up on the frames under way, so that their contents go again at
// once. It is for an owner who has replaced a dead path.
func (c *Conn) Retry() {
	if s := c.out; s != nil {
		for i := range s.flight {
			s.flight[i].sampled = false
			s.markLost(&s.flight[i])
		}
		s.timeouts, s.timer = 0, host.Never
	}
}

// Heard says that some other packet has come from the far end. Timeouts then back off only
// once: the path is lossy rather than dead, and a long wait would hold up all that follows.
func (c *Conn) Heard(now time.Duration) {
	if s := c.out; s != nil && s.timeouts > firstBackoff && !s.remoteFull {
		s.timeouts = firstBackoff
		c.detectLosses(now)
	}
}

func (s *sender) markLost(f *sentChunk) {
	if f.lost {
		return
	}
	if f.lost = true; !f.wanted() {
		return
	}
	if g := f.m.coding; g != nil {
		g.inFlight.remove(f.index)
	} else {
		s.retransmit = append(s.retransmit, f.m)
	}
}

// detectLosses gives up on overdue chunks, forgets those of no more use, and sets the
// timer for the rest.
func (c *Conn) detectLosses(now time.Duration) {
	s := c.out
	timedOut := false
	s.timer = host.Never
	kept := s.flight[:0]
	for i := range s.flight {
		f := &s.flight[i]
		if f.acked {
			continue
		}
		if !f.lost {
			if due := c.deadline(f); due <= now {
				// Frames that were sent before the last timeout do not count as another.
				timedOut = timedOut || !f.overtaken && f.at >= s.timedOut
				s.markLost(f)
			} else {
				if s.timer == host.Never {
					s.oldest = f.frame
				}
				s.timer = min(s.timer, due)
			}
		}
		if !f.lost || c.nextFrame-f.frame <= frameWindow && (f.wanted() || !f.overtaken) {
			kept = append(kept, *f)
		}
	}
	clear(s.flight[len(kept):])
	if s.flight = kept; timedOut {
		s.timeouts, s.timedOut = min(s.timeouts+1, 10), now
	}
}

// handleFeedback applies a frame's acknowledgement and flow-control flag.
func (c *Conn) handleFeedback(now time.Duration, h *header) {
	s := c.out
	if h.flags&(flagAck|flagFull) != 0 {
		s.heardAt = now
	}
	if h.flags&flagAck != 0 && int16(c.nextFrame-h.newest) > 0 {
		c.acknowledge(now, h)
	}
	full := h.flags&flagFull != 0
	if s.remoteFull && !full {
		c.Retry() // the far end dropped the frames that came while it was full
	}
	if s.remoteFull = full; s.count == 0 {
		c.out = nil
		c.pool.freeSender(s)
	}
}

func (c *Conn) acknowledge(now time.Duration, h *header) {
	s := c.out
	for i := range s.flight {
		f := &s.flight[i]
		behind := int16(h.newest - f.frame)
		if behind < 0 {
			break
		}
		f.acked = behind == 0 || behind <= frameWindow && h.missing>>(behind-1)&1 == 0
		switch {
		case !f.sampled:
		case !f.overtaken:
			c.path.sampleFrame(!f.acked)
		case f.acked:
			c.path.undoLoss()
		}
		if f.sampled && behind == 0 && h.delay < maxAckDelay {
			c.path.rtt.Add(min(max(now-f.at-h.delay, 0), maxRTT))
			if !f.lazy {
				c.path.sampleAckDelay(h.delay)
			}
		}
		if f.overtaken = true; f.acked {
			s.timeouts = 0
			f.markArrived()
		}
	}
	s.retransmit = slices.DeleteFunc(s.retransmit, hasArrived)
	s.large = slices.DeleteFunc(s.large, hasArrived)
	for _, m := range s.large {
		m.coding.fit(c.Loss())
	}
	for ch := range s.channels {
		for q := &s.channels[ch]; q.head != nil && q.head.arrived; c.confirmed[ch]++ {
			m := q.pop()
			s.queued, s.count, s.begun = s.queued-len(m.data), s.count-1, s.begun-m.cost()
			c.pool.free(m)
		}
	}
	c.detectLosses(now)
}

func hasArrived(m *message) bool { return m.arrived }

func (f *sentChunk) markArrived() {
	if !f.wanted() {
		return
	}
	g := f.m.coding
	if g != nil {
		g.acked.add(f.index)
		g.inFlight.remove(f.index)
	}
	f.m.arrived = g == nil || g.acked.len() >= g.data
}
