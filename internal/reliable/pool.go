package reliable

import (
	"math/bits"

	"github.com/klauspost/reedsolomon"

	"github.com/throngnet/throng/internal/prefetch"
)

// DefaultQueueLimit is the bytes that a Conn queues unless its Pool says otherwise.
const DefaultQueueLimit = 256 << 10

const (
	// overhead is charged for each message against every limit, so that empty
	// ones are bounded too.
	overhead = 128
	// Buffer sizes double from smallest, which is chosen so that one size is MaxWhole.
	smallest = MaxWhole / 16
	classes  = 11
	// A pool keeps at most this many bytes of buffers, and this many of each
	// other thing, for use again.
	maxSpareBytes = 64 << 20
	maxSpareParts = 32 << 10
)

// Pool holds the settings and spare memory of many Conns, which must all be used
// under one lock. The zero value is ready.
type Pool struct {
	// QueueLimit bounds each Conn's unconfirmed messages, counting 128 bytes more
	// for each. Zero is DefaultQueueLimit. One message of any size always fits.
	QueueLimit int
	// NoParity leaves all repair to retransmission, for comparison.
	NoParity bool
	// Stats counts for all the pool's Conns.
	Stats Stats

	spare      [classes]*message
	spareBytes int
	senders    []*sender
	inboxes    []*inbox
	lent       *message
	coders     map[int]reedsolomon.Encoder // by data shards, so at most 62
	shards     [][]byte
}

// Stats counts chunks, which are whole messages or shards of large ones.
type Stats struct {
	Chunks  uint64 // sent, of every kind
	Resent  uint64 // sent again
	Parity  uint64 // parity shards sent
	Rebuilt uint64 // messages received with the help of parity
}

type message struct {
	data       []byte
	next       *message
	coding     *coding // of a large message that is being sent
	generation uint32  // rises when the message is freed, so that stale references show
	seq        uint16
	channel    Channel
	index      uint8 // of a shard that has been received
	lazy       bool
	begun      bool
	arrived    bool
}

func (m *message) cost() int { return len(m.data) + overhead }

// list is a queue of messages.
type list struct {
	head, tail *message
	cost       int
}

func (l *list) push(m *message) {
	if l.head == nil {
		l.head = m
	} else {
		l.tail.next = m
	}
	l.tail = m
	l.cost += m.cost()
}

func (l *list) pop() *message {
	m := l.head
	if l.head, m.next = m.next, nil; l.head == nil {
		l.tail = nil
	}
	l.cost -= m.cost()
	return m
}

// Trim frees the spare memory.
func (p *Pool) Trim() { p.spare, p.spareBytes, p.senders, p.inboxes = [classes]*message{}, 0, nil, nil }

func (p *Pool) queueLimit() int {
	if p.QueueLimit == 0 {
		return DefaultQueueLimit
	}
	return max(p.QueueLimit, MaxMessage+overhead)
}

func classOf(size int) int { return bits.Len(uint(max(size-1, 0) / smallest)) }

// message returns a message of size bytes with room to pad its last shard.
func (p *Pool) message(size int) *message {
	padded := size
	if size > MaxWhole {
		l := layoutOf(size)
		padded = l.data * l.shardSize
	}
	class := classOf(padded)
	m := p.spare[class]
	if m == nil {
		return &message{data: make([]byte, size, smallest<<class)}
	}
	p.spare[class], m.next, m.data = m.next, nil, m.data[:size]
	p.spareBytes -= cap(m.data) + overhead
	if next := p.spare[class]; next != nil { // a spare is probably not in the cache
		prefetch.Slice(next.data[:size])
		prefetch.Value(next.next)
	}
	return m
}

func (p *Pool) free(m *message) {
	if m.coding != nil && m.coding.parity != nil {
		p.free(m.coding.parity)
	}
	*m = message{data: m.data, generation: m.generation + 1}
	if p.spareBytes < maxSpareBytes {
		class := classOf(cap(m.data))
		p.spare[class], m.next = m, p.spare[class]
		p.spareBytes += cap(m.data) + overhead
	}
}

func (p *Pool) freeAll(l *list) {
	for l.head != nil {
		p.free(l.pop())
	}
}

// lend shows m to the owner, and frees the message that was shown before.
func (p *Pool) lend(m *message) Message {
	if p.lent != nil {
		p.free(p.lent)
	}
	p.lent = m
	return Message{Channel: m.channel, Data: m.data[:len(m.data):len(m.data)], Sent: m.begun}
}

func (p *Pool) freeSender(s *sender) {
	// A sender whose slices grew in a burst is dropped, so that idle memory stays small.
	if len(p.senders) < maxSpareParts && cap(s.flight) <= 2*frameWindow {
		clear(s.flight)
		clear(s.retransmit)
		clear(s.large)
		*s = sender{flight: s.flight[:0], retransmit: s.retransmit[:0], large: s.large[:0]}
		p.senders = append(p.senders, s)
	}
}

// reuse takes the last of spares, or makes a new one.
func reuse[T any](spares *[]*T) *T {
	n := len(*spares) - 1
	if n < 0 {
		return new(T)
	}
	v := (*spares)[n]
	(*spares)[n], *spares = nil, (*spares)[:n]
	return v
}

// Prefetch hints that an acknowledgement may be coming. Each of three steps follows the pointers that
// the one before has fetched.
func (c *Conn) Prefetch(step int) {
	switch s := c.out; {
	case s == nil:
	case step == 0:
		prefetch.Value(s)
	case step == 1:
		prefetch.Slice(s.flight[:min(len(s.flight), 4)])
	case step == 2:
		for i := range min(len(s.flight), 4) {
			prefetch.Value(s.flight[i].m)
		}
	}
}
