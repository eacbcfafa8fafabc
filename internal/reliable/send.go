package reliable

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
)

const (
	// window bounds the cost of messages that are begun and not confirmed, and so what a
	// receiver must hold out of order. frameWindow is how many frames one acknowledgement
	// covers.
	window      = 160 << 10
	frameWindow = 64
	// Large messages leave this much of each window free for small ones.
	smallReserve = 16 << 10
	frameReserve = 8
)

// sender is the part of a Conn that exists while messages are unconfirmed.
type sender struct {
	channels   [Channels]queue
	retransmit []*message  // small messages to send again
	large      []*message  // large messages that have begun and not arrived
	flight     []sentChunk // by frame

	queued, count int // bytes and number of all messages
	begun         int // the cost of those that have begun
	smallRun      int // bytes of small messages since the last shard

	timer      time.Duration // when the next frame counts as lost; Never with none under way
	timedOut   time.Duration
	heardAt    time.Duration
	oldest     uint16 // the first frame under way
	waiting    uint8  // a bit for each channel with an unsent message
	turn       Channel
	timeouts   uint8 // in a row
	remoteFull bool
}

type queue struct {
	list
	unsent *message // the first that has not been sent in full
}

func (c *Conn) enqueue(m *message) {
	if c.out == nil {
		c.out = reuse(&c.pool.senders)
		c.out.timer = host.Never
	}
	s := c.out
	q := &s.channels[m.channel]
	if m.seq = uint16(c.confirmed[m.channel]); q.tail != nil {
		m.seq = q.tail.seq + 1
	}
	if q.push(m); q.unsent == nil {
		q.unsent = m
		s.waiting |= 1 << m.channel
	}
	s.queued += len(m.data)
	s.count++
}

// Due returns when AppendFrame should next be called: a time that may have
// passed, or [host.Never]. The call may find that there is nothing to send.
func (c *Conn) Due() time.Duration {
	switch {
	case c.out == nil:
		return c.ackDue
	case c.pick() != nil:
		return 0
	}
	return min(c.ackDue, c.out.timer)
}

// Want returns the least room in which the next frame can carry anything, or 0 if there is
// nothing to send. It counts an acknowledgement that is not yet due.
func (c *Conn) Want(now time.Duration) int {
	h, m := c.plan(now)
	switch {
	case m != nil:
		return h.size() + 2 + chunkSize(len(m.data))
	case c.ackDue != host.Never:
		return h.size()
	}
	return 0
}

// Fill returns the size that the next frame would have with unlimited room. Unlike Want,
// it counts all the small messages that would fit. A pacer uses it to reserve budget.
func (c *Conn) Fill(now time.Duration) int {
	h, first := c.plan(now)
	if first == nil || len(first.data) > MaxWhole {
		return c.Want(now)
	}
	size := h.size() + 2
	for _, m := range c.out.retransmit {
		size += chunkSize(len(m.data))
	}
	for ch := range c.out.channels {
		for m := c.out.channels[ch].unsent; m != nil && len(m.data) <= MaxWhole && size < MaxFrame; m = m.next {
			size += chunkSize(len(m.data))
		}
	}
	return min(size, MaxFrame)
}

// AppendFrame appends a frame of at most room bytes, or nothing. It may be
// called before one is due, to let an acknowledgement ride on another packet.
// With less room than Want it sends only that acknowledgement.
func (c *Conn) AppendFrame(dst []byte, now time.Duration, room int) []byte {
	h, m := c.plan(now)
	room = min(room, MaxFrame) - h.size()
	if m != nil && 2+chunkSize(len(m.data)) > room {
		m = nil
	}
	if room < 0 || m == nil && c.ackDue == host.Never {
		return dst
	}
	c.ackDue, c.probe = host.Never, false
	c.sentFull = c.sentFull || h.flags&flagFull != 0
	if m == nil {
		return h.append(dst)
	}

	s := c.out
	h.flags, h.number = h.flags|flagData, c.nextFrame
	if len(s.flight) == 0 {
		h.flags |= flagFresh
	}
	if s.begun == 0 {
		s.heardAt = now
	}
	start, first := len(dst), len(s.flight)
	dst = h.append(dst)
	lazy := c.span() < frameWindow/2
	for end := len(dst) + room - 2; m != nil && len(dst)+chunkSize(len(m.data)) <= end; m = c.pick() {
		lazy = lazy && m.lazy && (!m.begun || m == s.channels[m.channel].unsent)
		dst = c.appendChunk(dst, now, m)
	}
	if lazy {
		dst[start] |= flagLazy
	}
	c.finishFrame(first, lazy)
	return dst
}

// AckDue is Due for an owner who has no budget for data just now.
func (c *Conn) AckDue() time.Duration { return c.ackDue }

// AckSize returns the room in which AppendFrame sends only an acknowledgement,
// or 0 if none is owed.
func (c *Conn) AckSize(now time.Duration) int {
	if c.ackDue == host.Never {
		return 0
	}
	h, _ := c.plan(now)
	return h.size()
}

// plan runs the timers, and returns the next frame's header and first message.
func (c *Conn) plan(now time.Duration) (h header, m *message) {
	h.tag = c.tag()
	if !c.pairAcked || c.probe {
		h.flags, h.from, h.to = flagEpochs, c.epoch, c.remote
		if c.paired {
			h.flags |= flagMet
		}
	}
	if c.received && c.ackDue != host.Never {
		h.flags |= flagAck
		h.newest, h.missing, h.delay = c.newest, c.missing, min(max(now-c.newestAt, 0), maxAckDelay)
	}
	if c.full() {
		h.flags |= flagFull
	}
	if c.out == nil {
		return h, nil
	}
	if now >= c.out.timer {
		c.detectLosses(now)
	}
	return h, c.pick()
}

// span returns how many frames have left since the oldest that is under way.
func (c *Conn) span() uint16 {
	if c.out.timer == host.Never {
		return 0
	}
	return c.nextFrame - c.out.oldest
}

// pick chooses the message that the next chunk comes from. Small messages go
// first, but yield to a shard after a frame's worth. Parity goes last, so it
// only takes room that nothing else wants.
func (c *Conn) pick() *message {
	s, span := c.out, c.span()
	if span >= frameWindow || span > 0 && (s.remoteFull || s.timeouts >= firstBackoff) {
		return nil // a far end that is full or silent gets one frame at a time
	}
	small, large := s.pickUnsent(c.paused)
	if len(s.retransmit) > 0 {
		small = s.retransmit[0]
	}
	if span >= frameWindow-frameReserve {
		return small
	}
	var parity *message
	for _, m := range s.large {
		short := m.coding.short()
		if m == s.channels[m.channel].unsent {
			continue
		} else if short > 0 {
			large = m
			break
		} else if parity == nil && short+m.coding.spare > 0 {
			parity = m
		}
	}
	switch {
	case large != nil && (small == nil || s.smallRun >= MaxWhole):
		return large
	case small != nil:
		return small
	}
	return parity
}

// pickUnsent returns a small and a large message that head their channels,
// which take turns.
func (s *sender) pickUnsent(paused bool) (small, large *message) {
	for i := Channel(0); i < Channels && s.waiting != 0; i++ {
		ch := (s.turn + i) % Channels
		if s.waiting>>ch&1 == 0 {
			continue
		}
		switch m := s.channels[ch].unsent; {
		case paused && !m.begun:
		case len(m.data) <= MaxWhole:
			if small == nil && s.begun+m.cost() <= window {
				small = m
			}
		case m.begun || s.begun+m.cost() <= window-smallReserve:
			// Only small messages go round-robin. Of the large ones, the nearest to done goes.
			if large == nil || m.left() < large.left() {
				large = m
			}
		}
	}
	return small, large
}

// left returns how many shards of a large message have never been sent.
func (m *message) left() int {
	if m.coding == nil {
		return layoutOf(len(m.data)).data
	}
	return m.coding.data - m.coding.sent.len()
}

// appendChunk sends the next piece of m, which pick chose.
func (c *Conn) appendChunk(dst []byte, now time.Duration, m *message) []byte {
	s, stats := c.out, &c.pool.Stats
	k := chunk{channel: m.channel, seq: m.seq, size: len(m.data), data: m.data}
	resent := m.begun
	if !m.begun {
		c.begin(m)
	}
	if g := m.coding; g != nil {
		k.index = uint8(g.next())
		k.data, resent = c.pool.shard(m, int(k.index)), g.sent.has(k.index)
		g.sent.add(k.index)
		g.inFlight.add(k.index)
		if s.smallRun = 0; int(k.index) >= g.data {
			stats.Parity++
		}
	} else {
		s.smallRun = min(s.smallRun+chunkSize(k.size), MaxWhole)
		if s.turn = (m.channel + 1) % Channels; resent {
			s.retransmit = slices.Delete(s.retransmit, 0, 1)
		}
	}
	if q := &s.channels[m.channel]; q.unsent == m && (m.coding == nil || m.left() == 0) {
		if q.unsent = m.next; m.next == nil {
			s.waiting &^= 1 << m.channel
		}
	}
	if stats.Chunks++; resent {
		stats.Resent++
	}
	s.flight = append(s.flight, sentChunk{m: m, generation: m.generation, at: now, frame: c.nextFrame, index: k.index})
	return k.append(dst)
}

func (c *Conn) begin(m *message) {
	s := c.out
	m.begun = true
	s.begun += m.cost()
	if len(m.data) > MaxWhole {
		g := &coding{layout: layoutOf(len(m.data))}
		if g.usable = g.total; c.pool.NoParity || c.lossless {
			g.usable = g.data
		}
		clear(m.data[len(m.data) : g.data*g.shardSize]) // the padding must not leak an earlier message
		g.fit(c.Loss())
		m.coding, s.large = g, append(s.large, m)
	}
}
