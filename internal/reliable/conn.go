// Package reliable turns frames that may be lost, reordered and duplicated into
// messages that arrive once and in order, on independent channels.
//
// It does no I/O, pacing or authentication. Its owner asks when a frame is
// [Conn.Due], carries what [Conn.AppendFrame] makes to the far end's
// [Conn.Receive], and pulls messages with [Conn.Next] and [Conn.Returned].
// docs/protocol/reliable.md has the format.
package reliable

import (
	"errors"
	"fmt"
	"time"

	"github.com/throngnet/throng/internal/host"
)

// Limits of the protocol.
const (
	Channels   = 8
	MaxMessage = 64 << 10
	MaxFrame   = 1100
	// MaxWhole is the largest message that travels in one frame.
	MaxWhole = 1056
	// LazyDelay is how long the acknowledgement of a lazy message may be held.
	LazyDelay = 1100 * time.Millisecond
)

// Errors of Send, and of Receive.
var (
	ErrTooLarge  = errors.New("message too large")
	ErrQueueFull = errors.New("send queue full")
	ErrChannel   = errors.New("no such channel")
	ErrMalformed = errors.New("malformed reliable frame")
)

// Channel numbers an ordered stream of messages, from 0 to Channels-1.
type Channel uint8

// Message is a message that has arrived or has been returned. Data is valid
// until the next call of Next or Returned on any Conn of the same Pool.
type Message struct {
	Channel Channel
	Data    []byte
	// Sent is set in a returned message that may have reached the far end.
	Sent bool
}

// Conn is one end of a stream. It must be given a pool with [Conn.Init], and holds no
// other memory while idle.
type Conn struct {
	pool     *Pool
	lossless bool
	out      *sender // nil while nothing is queued
	in       *inbox  // nil while nothing is held
	session
	path   pathStats
	paused bool
	// sendOnly is set by CloseReceive.
	sendOnly bool
	// These extend LazyDelay, for our acknowledgements and for the far end's.
	slack, remoteSlack time.Duration
}

// Init readies c. The epoch should be above that of any earlier Conn between the same two
// parties. Room time in milliseconds serves.
//
// Messages are sent without a handshake. So after its last frame, keep a Conn for longer
// than the far end goes on retransmitting. Otherwise a new Conn could deliver the first
// messages a second time.
func (c *Conn) Init(pool *Pool, epoch Epoch) {
	*c = Conn{pool: pool, session: newSession(min(max(epoch, 1), maxEpoch), 0)}
	c.path.rtt.Assume(initialRTT, initialRTT/4)
}

// DelayLazyAcks lets acknowledgements of lazy messages wait for up to d, where that
// is longer than [LazyDelay]. The owner must tell the far end, which calls
// AwaitLazyAcks, or that will send its messages again.
func (c *Conn) DelayLazyAcks(d time.Duration) { c.slack = max(d-LazyDelay, 0) }

// AwaitLazyAcks is the far end's side of DelayLazyAcks.
func (c *Conn) AwaitLazyAcks(d time.Duration) { c.remoteSlack = max(d-LazyDelay, 0) }

// RefuseUpTo rejects the far end's epochs up to this one. Call it right after Init. Where
// epochs are times, passing the time at which this process began keeps it from delivering
// messages that an earlier process may have delivered.
func (c *Conn) RefuseUpTo(epoch Epoch) { c.remote = min(epoch, maxEpoch) }

// RaiseEpoch raises the epoch of a stream that has not opened yet, so that a far end that
// has started in the meantime does not refuse it.
func (c *Conn) RaiseEpoch(epoch Epoch) {
	if !c.paired && c.Idle() {
		c.epoch = max(c.epoch, min(epoch, maxEpoch))
	}
}

// Withdraw abandons a stream whose opening has had no answer. Call it when the clock has
// stepped back, because the far end's RefuseUpTo then no longer prevents duplicates.
func (c *Conn) Withdraw() {
	if !c.paired {
		c.reset(c.epoch+1, false) // refused epochs stay refused
	}
}

// SetLossless says whether the frames now travel on a path that repairs its own
// losses, such as TCP. They then get no parity, and silence is taken for delay.
func (c *Conn) SetLossless(lossless bool) { c.lossless = lossless }

// Send queues a copy of data.
func (c *Conn) Send(ch Channel, data []byte) error { return c.send(ch, data, false) }

// SendLazy is Send for a message whose acknowledgement can wait up to
// [LazyDelay] for a packet to ride on. It leaves as promptly as any other.
func (c *Conn) SendLazy(ch Channel, data []byte) error { return c.send(ch, data, true) }

func (c *Conn) send(ch Channel, data []byte, lazy bool) error {
	switch {
	case ch >= Channels:
		return fmt.Errorf("%w: %d, and they run from 0 to %d", ErrChannel, ch, Channels-1)
	case len(data) > MaxMessage:
		return fmt.Errorf("%w: %d bytes, and the most is %d", ErrTooLarge, len(data), MaxMessage)
	case len(data) > c.Room():
		return ErrQueueFull
	}
	m := c.pool.message(len(data))
	copy(m.data, data)
	m.channel, m.lazy = ch, lazy
	c.enqueue(m)
	return nil
}

// Room returns the size of the largest message that the queue has room for. It
// is negative when not even an empty one fits.
func (c *Conn) Room() int {
	room := c.pool.queueLimit() - overhead
	if c.out != nil {
		room -= c.out.queued + overhead*c.out.count
	}
	if c.in != nil {
		room -= c.in.returned.cost
	}
	return room
}

// Queued returns the bytes of the messages that are not yet confirmed.
func (c *Conn) Queued() int {
	if c.out == nil {
		return 0
	}
	return c.out.queued
}

// Unsent counts the messages of a channel that have yet to leave in full for the
// first time. An owner who sends latest values writes the next only when the last
// has left, so that no old value waits ahead of a new one.
func (c *Conn) Unsent(ch Channel) int {
	if c.out == nil || c.out.channels[ch].unsent == nil {
		return 0
	}
	q := &c.out.channels[ch]
	return int(q.tail.seq-q.unsent.seq) + 1
}

// Confirmed counts, modulo 2³², the messages of a channel that the far end can deliver in
// order. It starts again from zero when the stream restarts.
func (c *Conn) Confirmed(ch Channel) uint32 { return c.confirmed[ch] }

// Next takes the next message that has arrived. If too many are left untaken, flow control
// stops the far end.
func (c *Conn) Next() (Message, bool) {
	if c.in == nil || c.in.ready.head == nil {
		return Message{}, false
	}
	m := c.in.ready.pop()
	if c.sentFull && c.in.ready.cost < readyLimit/2 {
		c.sentFull, c.ackDue = false, 0
	}
	c.trimInbox()
	return c.pool.lend(m), true
}

// Returned takes the next message that was given up on, because the far end
// restarted or the owner called Restart or Abort. Until it is taken it counts
// against the queue.
func (c *Conn) Returned() (Message, bool) {
	if c.in == nil || c.in.returned.head == nil {
		return Message{}, false
	}
	m := c.in.returned.pop()
	c.trimInbox()
	return c.pool.lend(m), true
}

// SetPaused stops or resumes the sending of new messages. Those that have begun go on.
func (c *Conn) SetPaused(paused bool) { c.paused = paused }

// Settled reports whether every message that has begun to be sent is confirmed.
func (c *Conn) Settled() bool { return c.out == nil || c.out.begun == 0 }

// Flushed reports whether every message, even an empty one, is confirmed or returned.
func (c *Conn) Flushed() bool { return c.out == nil }

// CloseReceive is for an owner who will take no more messages. They are no longer
// acknowledged, so that the far end does not count them as delivered.
func (c *Conn) CloseReceive() { c.sendOnly, c.received, c.ackDue = true, false, host.Never }

// Idle reports whether there is nothing to send, to acknowledge or to take.
func (c *Conn) Idle() bool { return c.out == nil && c.in == nil && c.ackDue == host.Never }

// Unanswered returns how long c has been sending without any acknowledgement.
func (c *Conn) Unanswered(now time.Duration) time.Duration {
	if c.Settled() {
		return 0
	}
	return now - c.out.heardAt
}

// Epoch returns this end's epoch, which rises each time the stream restarts.
func (c *Conn) Epoch() Epoch { return c.epoch }

// ProbeEpoch sends a frame with both epochs, which reveals whether the far end has
// restarted. Otherwise the next message would find that out, and be returned.
func (c *Conn) ProbeEpoch() { c.probe, c.ackDue = true, 0 }

// Restart is for an owner who knows that the far end is now another process.
// Messages that were sent and not confirmed are returned, and the rest go on.
func (c *Conn) Restart() {
	c.reset(c.epoch+1, false)
	c.remote = 0
}

// Abort returns every unconfirmed message, sent or not. The Conn can be used
// further, and the far end starts afresh when it next hears from it.
func (c *Conn) Abort() { c.reset(c.epoch+1, true) }

// Close drops all that c holds, and gives its memory back to the pool.
func (c *Conn) Close() {
	c.Abort()
	if c.in != nil {
		c.pool.freeAll(&c.in.ready)
		c.pool.freeAll(&c.in.returned)
		c.trimInbox()
	}
}
