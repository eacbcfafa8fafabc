package reliable

import (
	"math"

	"github.com/throngnet/throng/internal/binread"
	"github.com/throngnet/throng/internal/host"
)

// Epoch tells one life of an end from the next. A conversation is a pair of
// epochs, and no epoch takes part in two.
type Epoch uint64

// maxEpoch keeps an epoch, and any number of successors, within nine bytes.
const maxEpoch Epoch = 1 << 62

// session is all that starts again with a conversation.
type session struct {
	epoch Epoch
	far   Epoch // the far end's if met, and otherwise the highest known to be over

	confirmed [Channels]uint32
	expected  [Channels]uint16 // the next message to deliver

	ackState
	nextFrame uint16

	met      bool // far is the other half of this conversation
	agreed   bool // and knows it, so a tag can stand for the epochs
	greet    bool // the next frame spells the epochs out regardless
	saidFull bool
}

func newSession(epoch, over Epoch) session {
	return session{epoch: epoch, far: over, ackState: ackState{ackDue: host.Never}}
}

// tag differs between successive conversations, since epochs only rise.
func (s *session) tag() uint16 { return uint16(s.epoch + s.far) }

// admit reports whether a frame belongs to this conversation, which it first
// starts afresh if the frame shows that the far end has.
func (c *Conn) admit(h *header) bool {
	if h.flags&flagEpochs == 0 {
		ok := c.met && h.tag == c.tag()
		c.agreed = c.agreed || ok
		return ok
	}
	if h.from < c.far || h.from == c.far && !c.met {
		return false
	}
	if c.met && h.from > c.far {
		c.reset(c.epoch+1, false)
	}
	named := h.flags&flagMet != 0
	if h.to > c.epoch || h.to == c.epoch && !named {
		spent := c.met         // we may have delivered messages of this very epoch
		c.reset(h.to+1, false) // the far end holds our epoch to be over
		if spent {
			return false
		}
	}
	if named && h.to != c.epoch {
		if !c.met {
			c.far = h.from // it is spent on an earlier life of ours
		}
		return false
	}
	c.far, c.met, c.agreed = h.from, true, c.agreed || named
	return true
}

// reset ends the conversation. What has arrived in order stays to be taken.
func (c *Conn) reset(epoch Epoch, returnUnsent bool) {
	c.session = newSession(epoch, c.far)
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

// Opening returns the epoch of a frame that opens a conversation, or zero.
func Opening(frame []byte) Epoch {
	r := binread.New(frame)
	if r.Uint8()&(flagEpochs|flagMet) != flagEpochs {
		return 0
	}
	return Epoch(r.Uvarint(math.MaxUint64))
}
