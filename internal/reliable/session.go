package reliable

import (
	"math"

	"github.com/throngnet/throng/internal/binread"
	"github.com/throngnet/throng/internal/host"
)

// Epoch tells one incarnation of an end from the next. A stream is identified by the pair
// of its ends' epochs, and no epoch is part of two streams.
type Epoch uint64

// maxEpoch keeps an epoch, and any number of successors, within nine bytes.
const maxEpoch Epoch = 1 << 62

// session is the state that is reset when the stream restarts.
type session struct {
	epoch  Epoch
	remote Epoch // the far end's if paired, and otherwise the highest known to have ended

	confirmed [Channels]uint32
	expected  [Channels]uint16 // the next message to deliver

	ackState
	nextFrame uint16

	paired    bool // remote is the epoch of this stream's other end
	pairAcked bool // the far end knows that too, so a tag can stand for the epochs
	probe     bool // the next frame carries both epochs even so
	sentFull  bool
}

func newSession(epoch, over Epoch) session {
	return session{epoch: epoch, remote: over, ackState: ackState{ackDue: host.Never}}
}

// tag abbreviates the two epochs. It differs between successive streams, since epochs only
// rise.
func (s *session) tag() uint16 { return uint16(s.epoch + s.remote) }

// admit reports whether a frame belongs to this stream. If the frame shows that the far
// end has restarted, admit first restarts this end too.
func (c *Conn) admit(h *header) bool {
	if h.flags&flagEpochs == 0 {
		ok := c.paired && h.tag == c.tag()
		c.pairAcked = c.pairAcked || ok
		return ok
	}
	if h.from < c.remote || h.from == c.remote && !c.paired {
		return false
	}
	if c.paired && h.from > c.remote {
		c.reset(c.epoch+1, false)
	}
	named := h.flags&flagMet != 0
	if h.to > c.epoch || h.to == c.epoch && !named {
		spent := c.paired      // we may have delivered messages of this very epoch
		c.reset(h.to+1, false) // the far end considers our epoch ended
		if spent {
			return false
		}
	}
	if named && h.to != c.epoch {
		if !c.paired {
			c.remote = h.from // that epoch was paired with an earlier one of ours
		}
		return false
	}
	c.remote, c.paired, c.pairAcked = h.from, true, c.pairAcked || named
	return true
}

// reset restarts the stream. Messages that have arrived in order can still be taken.
func (c *Conn) reset(epoch Epoch, returnUnsent bool) {
	c.session = newSession(epoch, c.remote)
	if c.in != nil {
		c.dropEarly()
	}
	if s := c.out; s != nil {
		c.out = nil
		for ch := range s.channels {
			for q := &s.channels[ch]; q.head != nil; {
				if m := q.pop(); m.begun || returnUnsent {
					c.inbox().returned.push(m)
				} else {
					c.enqueue(m)
				}
			}
		}
		c.pool.freeSender(s)
	}
}

// Opening returns the epoch of a frame that opens a stream, or zero for any other.
func Opening(frame []byte) Epoch {
	r := binread.New(frame)
	if r.Uint8()&(flagEpochs|flagMet) != flagEpochs {
		return 0
	}
	return Epoch(r.Uvarint(math.MaxUint64))
}
