package wire

import (
	"encoding/binary"
	"math"

	"github.com/throngnet/throng/internal/game"
)

// Records of cues, of gathered broadcasts and of unreliable messages.
const (
	TypeCue        Type = 6   // on a link
	TypeUnreliable Type = 7   // wherever TypeAction may be
	TypeCueAround  Type = 116 // to the server, with the body of a TypeAround
	TypeActions    Type = 117 // from the server
	TypeCues       Type = 118 // from the server
)

const (
	// MaxUnreliable is the most bytes that an unreliable message carries.
	MaxUnreliable = 1000
	// MaxCueCount is the most cues that one record or entry stands for.
	MaxCueCount = math.MaxUint8
	// NearCue is the part of a cue's radius within which listeners get each cue promptly.
	NearCue = 0.3
)

// AppendUnreliable appends the action as an unreliable message, which may be longer.
func (a *Action) AppendUnreliable(b []byte) []byte {
	b, start := Begin(b, TypeUnreliable)
	return End(a.appendBody(b), start)
}

// Unreliable takes a TypeUnreliable body.
func (r *Reader) Unreliable(now Stamp) Action {
	return Action{Stamp: now.near(r.Uint16()), Data: r.Bytes(MaxUnreliable)}
}

// Cue is the newest of Count cosmetic events.
type Cue struct {
	Action
	Count uint8
}

// Size is the size of the record.
func (c *Cue) Size() int { return c.Action.Size() + 1 }

// Append appends the record.
func (c *Cue) Append(b []byte) []byte {
	b, start := Begin(b, TypeCue)
	return End(append(c.appendBody(b), c.Count), start)
}

// Cue takes a TypeCue body.
func (r *Reader) Cue(now Stamp) Cue { return Cue{Action: r.Action(now), Count: r.cueCount()} }

func (r *Reader) cueCount() uint8 {
	n := r.Uint8()
	if n == 0 {
		r.Fail("a cue stands for none")
	}
	return n
}

// AppendCueAround asks the server to pass a cue to the viewers whom it feeds.
func AppendCueAround(b []byte, radius float64, a *Action) []byte {
	b, start := Begin(b, TypeCueAround)
	return End(a.appendBody(appendLength(b, radius)), start)
}

// Broadcast is an entry of a TypeActions or TypeCues record. Only the latter has a Count.
type Broadcast struct {
	// Slot names the sender, unless it is ByID. Then From does.
	Slot Slot
	From game.ID
	Cue
}

const (
	// ByID is the Slot of a sender whom the viewer may not know by one.
	ByID Slot = Slots - 1
	// BroadcastsOverhead is the most that a record adds to its entries, and
	// BroadcastOverhead the most that an entry adds to its data.
	BroadcastsOverhead = RecordOverhead + 4
	BroadcastOverhead  = 2 + 8 + 1 + 3 + 1

	longBroadcast = 31 // in place of a size: the size follows
)

// BeginBroadcasts starts a TypeActions or TypeCues record, whose slots are as of a
// batch, and whose stamps are relative to base.
func BeginBroadcasts(b []byte, t Type, last BatchNumber, base Stamp) ([]byte, int) {
	b, start := Begin(b, t)
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(b, uint16(last)), uint16(base)), start
}

// Broadcasts takes the start of what BeginBroadcasts began.
func (r *Reader) Broadcasts(now Stamp) (last BatchNumber, base Stamp) {
	return r.BatchNumber(), now.near(r.Uint16())
}

// Append appends the entry to a record of type t.
func (e *Broadcast) Append(b []byte, t Type, base Stamp) []byte {
	size := min(len(e.Data), longBroadcast)
	if b = binary.BigEndian.AppendUint16(b, uint16(size)<<11|uint16(e.Slot)); e.Slot == ByID {
		b = AppendID(b, e.From)
	}
	if size == longBroadcast {
		b = append(b, byte(len(e.Data)))
	}
	if b = binary.AppendVarint(b, int64(int16(e.Stamp-base))); t == TypeCues {
		b = append(b, e.Count)
	}
	return append(b, e.Data...)
}

// Broadcast takes an entry of a record of type t.
func (r *Reader) Broadcast(t Type, base Stamp) (e Broadcast) {
	head := r.Uint16()
	if e.Slot = Slot(head % Slots); e.Slot == ByID {
		e.From = r.ID()
	}
	size := int(head >> 11)
	if size == longBroadcast {
		size = int(r.Uvarint(MaxAction))
	}
	if e.Stamp = base + Stamp(r.Varint(1<<15)); t == TypeCues {
		e.Count = r.cueCount()
	}
	e.Data = r.Take(size)
	return e
}
