package reliable

import (
	"fmt"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/binread"
)

// readyLimit is the total cost of untaken messages at which new frames are refused.
const readyLimit = 64 << 10

// inbox is the part of a Conn that exists while it holds messages.
type inbox struct {
	ready, returned list
	early           [Channels][]partial // by sequence number
	earlyCost       int
}

// partial is a message that is incomplete or ahead of its turn.
type partial struct {
	parts list // its shards or, once it is complete, the message itself
	have  shardSet
	size  int32
	seq   uint16
	done  bool
}

func (c *Conn) inbox() *inbox {
	if c.in == nil {
		c.in = reuse(&c.pool.inboxes)
	}
	return c.in
}

func (c *Conn) trimInbox() {
	in := c.in
	if in.ready.head != nil || in.returned.head != nil || in.earlyCost > 0 {
		return
	}
	if c.in = nil; len(c.pool.inboxes) < maxSpareParts {
		c.pool.inboxes = append(c.pool.inboxes, in)
	}
}

func (c *Conn) dropEarly() {
	for ch, early := range c.in.early {
		for i := range early {
			c.pool.freeAll(&early[i].parts)
		}
		c.in.early[ch] = nil
	}
	c.in.earlyCost = 0
	c.trimInbox()
}

func (c *Conn) full() bool { return c.in != nil && c.in.ready.cost >= readyLimit }

// Receive takes in a frame from the far end, and keeps none of its bytes. An
// error means that the far end broke the protocol; c can still be used.
// Afterwards there may be messages for Next and for Returned.
func (c *Conn) Receive(now time.Duration, frame []byte) error {
	var h header
	chunks, err := h.parse(frame)
	if err != nil {
		return err
	}
	if !c.admit(&h) {
		c.ProbeEpoch()
		return nil
	}
	if c.out != nil {
		c.handleFeedback(now, &h)
	}
	if h.flags&flagData == 0 || c.sendOnly {
		return nil
	}
	if c.received && int16(c.newest-h.number) > frameWindow {
		return nil // too old to acknowledge, so its contents will come again
	}
	if c.full() {
		c.ackDue = min(c.ackDue, now+ackDelay)
		return nil
	}
	for r := binread.New(chunks); r.More(); {
		k := readChunk(&r)
		expected := &c.expected[k.channel]
		if int16(k.seq-*expected) < 0 {
			continue // it has been delivered
		}
		if err := c.inbox().accept(c.pool, &k, expected); err != nil {
			return err
		}
	}
	c.record(now, &h, c.slack)
	return nil
}

// accept stores a chunk that has not been delivered, and moves to the ready list any
// messages that are now in order. expected is the channel's next sequence number.
func (in *inbox) accept(pool *Pool, k *chunk, expected *uint16) error {
	ahead := int16(k.seq - *expected)
	early := &in.early[k.channel]
	i, found := slices.BinarySearchFunc(*early, ahead, func(p partial, ahead int16) int {
		return int(p.seq-*expected) - int(ahead)
	})
	switch {
	case found && int((*early)[i].size) != k.size:
		return fmt.Errorf("%w: a message changed its size", ErrMalformed)
	case found:
		(*early)[i].add(pool, k)
	case ahead == 0 && k.size <= MaxWhole:
		in.ready.push(pool.copyOf(k))
		*expected++
	case in.earlyCost+k.size+overhead > window:
		return fmt.Errorf("%w: it overruns the window", ErrMalformed)
	default:
		in.earlyCost += k.size + overhead
		*early = slices.Insert(*early, i, partial{seq: k.seq, size: int32(k.size)})
		(*early)[i].add(pool, k)
	}
	n := 0
	for ; n < len(*early) && (*early)[n].done && (*early)[n].seq == *expected; n++ {
		m := (*early)[n].parts.pop()
		in.earlyCost -= m.cost()
		in.ready.push(m)
		*expected++
	}
	if *early = slices.Delete(*early, 0, n); len(*early) == 0 && cap(*early) > frameWindow {
		*early = nil
	}
	return nil
}

// add stores shards one by one, so that a claimed size alone reserves no memory.
func (p *partial) add(pool *Pool, k *chunk) {
	if p.done || p.have.has(k.index) {
		return
	}
	p.have.add(k.index)
	p.parts.push(pool.copyOf(k))
	if k.size <= MaxWhole {
		p.done = true
	} else if p.have.len() == layoutOf(k.size).data {
		m := pool.assemble(k.size, &p.parts)
		m.channel, p.done = k.channel, true
		p.parts.push(m)
	}
}

func (p *Pool) copyOf(k *chunk) *message {
	m := p.message(len(k.data))
	copy(m.data, k.data)
	m.channel, m.index = k.channel, k.index
	return m
}
