package reliable

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"time"
)

// The first byte of a frame.
const (
	flagEpochs = 1 << iota // both epochs follow, and not their tag
	flagMet                // "to" is the receiver's epoch, and not one that is over
	flagAck
	flagFull // the sender's owner is not taking messages
	flagData
	flagLazy
	flagFresh // no earlier frame awaits an acknowledgement
)

// shardBit is set, above the channel, in the first byte of a shard's chunk.
const shardBit = Channels

// maxAckDelay is the most that a frame can state, in two bytes.
const maxAckDelay = (1<<14 - 1) * time.Millisecond

type header struct {
	from, to Epoch
	missing  uint64
	delay    time.Duration
	tag      uint16
	newest   uint16
	number   uint16
	flags    uint8
}

func uvarintLen(v uint64) int { return (bits.Len64(v|1) + 6) / 7 }

// size leaves out the frame's number, which only comes with data.
func (h *header) size() int {
	n := 3
	if h.flags&flagEpochs != 0 {
		n = 1 + uvarintLen(uint64(h.from)) + uvarintLen(uint64(h.to))
	}
	if h.flags&flagAck != 0 {
		n += 2 + uvarintLen(uint64(h.delay/time.Millisecond)) + uvarintLen(h.missing)
	}
	return n
}

func (h *header) append(b []byte) []byte {
	b = append(b, h.flags)
	if h.flags&flagEpochs != 0 {
		b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(h.from)), uint64(h.to))
	} else {
		b = binary.BigEndian.AppendUint16(b, h.tag)
	}
	if h.flags&flagAck != 0 {
		b = binary.BigEndian.AppendUint16(b, h.newest)
		b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(h.delay/time.Millisecond)), h.missing)
	}
	if h.flags&flagData != 0 {
		b = binary.BigEndian.AppendUint16(b, h.number)
	}
	return b
}

// chunk is a whole message, or one shard of a larger one.
type chunk struct {
	data    []byte
	size    int // of the message
	seq     uint16
	channel Channel
	index   uint8
}

func chunkSize(messageSize int) int {
	n := 3 + uvarintLen(uint64(messageSize))
	if messageSize > MaxWhole {
		return n + 1 + layoutOf(messageSize).shardSize
	}
	return n + messageSize
}

func (k *chunk) append(b []byte) []byte {
	first := byte(k.channel)
	if k.size > MaxWhole {
		first |= shardBit
	}
	b = binary.AppendUvarint(binary.BigEndian.AppendUint16(append(b, first), k.seq), uint64(k.size))
	if k.size > MaxWhole {
		b = append(b, k.index)
	}
	return append(b, k.data...)
}

// reader consumes a frame. After a fault it is empty and gives zeros.
type reader struct {
	b     []byte
	fault string
}

func (r *reader) fail(why string) {
	if r.b = nil; r.fault == "" {
		r.fault = why
	}
}

func (r *reader) take(n int) (b []byte) {
	if n > len(r.b) {
		r.fail("it is cut short")
		return nil
	}
	b, r.b = r.b[:n], r.b[n:]
	return b
}

func (r *reader) uint8() uint8 {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) uint16() uint16 { return uint16(r.uint8())<<8 | uint16(r.uint8()) }

func (r *reader) uvarint(limit uint64) uint64 {
	v, n := binary.Uvarint(r.b)
	if n <= 0 || v > limit {
		r.fail("a number is cut short or out of range")
		return 0
	}
	r.b = r.b[n:]
	return v
}

func (r *reader) chunk() chunk {
	first := r.uint8()
	k := chunk{channel: Channel(first % Channels), seq: r.uint16(), size: int(r.uvarint(MaxMessage))}
	switch {
	case first >= 2*shardBit || (first&shardBit != 0) != (k.size > MaxWhole):
		r.fail("a chunk's kind is unknown or does not suit its size")
	case k.size > MaxWhole:
		l := layoutOf(k.size)
		if k.index, k.data = r.uint8(), r.take(l.shardSize); int(k.index) >= l.total {
			r.fail("a shard's index is out of range")
		}
	default:
		k.data = r.take(k.size)
	}
	return k
}

// parse checks a whole frame, fills in its header and returns its chunks.
func (h *header) parse(frame []byte) (chunks []byte, err error) {
	r := reader{b: frame}
	if h.flags = r.uint8(); h.flags&flagEpochs != 0 {
		const limit = uint64(maxEpoch + maxEpoch/2)
		h.from, h.to = Epoch(r.uvarint(limit)), Epoch(r.uvarint(limit))
	} else {
		h.tag = r.uint16()
	}
	if h.flags&flagAck != 0 {
		h.newest = r.uint16()
		h.delay = time.Duration(r.uvarint(uint64(maxAckDelay/time.Millisecond))) * time.Millisecond
		h.missing = r.uvarint(1<<64 - 1)
	}
	if h.flags&flagData != 0 {
		h.number = r.uint16()
	}
	if len(frame) > MaxFrame || (h.flags&flagData != 0) != (len(r.b) > 0) {
		r.fail("its length does not suit its flags")
	}
	for chunks = r.b; len(r.b) > 0; {
		r.chunk()
	}
	if r.fault != "" {
		return nil, fmt.Errorf("%w: %s", ErrMalformed, r.fault)
	}
	return chunks, nil
}
