package reliable

import (
	"encoding/binary"
	"math/bits"
	"time"

	"github.com/throngnet/throng/internal/binread"
)

// The first byte of a frame.
const (
	flagEpochs = 1 << iota // both epochs follow, and not their tag
	flagMet                // "to" is the receiver's current epoch, rather than one that has ended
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

func readChunk(r *binread.Reader) chunk {
	first := r.Uint8()
	k := chunk{channel: Channel(first % Channels), seq: r.Uint16(), size: int(r.Uvarint(MaxMessage))}
	switch {
	case first >= 2*shardBit || (first&shardBit != 0) != (k.size > MaxWhole):
		r.Fail("a chunk's kind is unknown or does not suit its size")
	case k.size > MaxWhole:
		l := layoutOf(k.size)
		if k.index, k.data = r.Uint8(), r.Take(l.shardSize); int(k.index) >= l.total {
			r.Fail("a shard's index is out of range")
		}
	default:
		k.data = r.Take(k.size)
	}
	return k
}

// parse checks a whole frame, fills in its header and returns its chunks.
func (h *header) parse(frame []byte) (chunks []byte, err error) {
	r := binread.New(frame)
	if h.flags = r.Uint8(); h.flags&flagEpochs != 0 {
		const limit = uint64(maxEpoch + maxEpoch/2)
		h.from, h.to = Epoch(r.Uvarint(limit)), Epoch(r.Uvarint(limit))
	} else {
		h.tag = r.Uint16()
	}
	if h.flags&flagAck != 0 {
		h.newest = r.Uint16()
		h.delay = time.Duration(r.Uvarint(uint64(maxAckDelay/time.Millisecond))) * time.Millisecond
		h.missing = r.Uvarint(1<<64 - 1)
	}
	if h.flags&flagData != 0 {
		h.number = r.Uint16()
	}
	if len(frame) > MaxFrame || (h.flags&flagData != 0) != r.More() {
		r.Fail("its length does not suit its flags")
	}
	for chunks = r.Unread(); r.More(); {
		readChunk(&r)
	}
	return chunks, r.Check(ErrMalformed)
}
