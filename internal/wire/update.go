package wire

import (
	"encoding/binary"

	"github.com/throngnet/throng/predict"
)

// Slot is a player's place in one viewer's known set.
type Slot uint16

// Slots is the number of slots in a known set.
const Slots = 2048

// Slot takes one slot.
func (r *Reader) Slot() Slot {
	s := r.Uint16()
	if s >= Slots {
		r.Fail("a slot is out of range")
		return 0
	}
	return Slot(s)
}

// Frame is the time and place that the updates after it are relative to.
type Frame struct {
	Stamp  Stamp
	Origin Point
}

// Append appends the frame as a control record.
func (f *Frame) Append(b []byte) []byte {
	b, start := Begin(b, TypeFrame)
	return End(f.appendBody(b), start)
}

func (f *Frame) appendBody(b []byte) []byte { return appendPoint(appendStamp(b, f.Stamp), f.Origin) }

// Frame takes a frame's body.
func (r *Reader) Frame() Frame { return Frame{Stamp: r.stamp(), Origin: r.point()} }

// BatchNumber counts the control batches that a server has sent on a connection, from 1.
// Unreliable records carry it to say which batches they depend on.
type BatchNumber uint16

// Before reports whether n came before m. They must be less than half the
// counter's range apart.
func (n BatchNumber) Before(m BatchNumber) bool { return int16(n-m) < 0 }

// BeginUpdates starts a TypeUpdates record, written after batch "last".
func BeginUpdates(b []byte, last BatchNumber, f *Frame) ([]byte, int) {
	b, start := Begin(b, TypeUpdates)
	return f.appendBody(binary.BigEndian.AppendUint16(b, uint16(last))), start
}

// BatchNumber takes a batch number.
func (r *Reader) BatchNumber() BatchNumber { return BatchNumber(r.Uint16()) }

// Sizes of an update, and of the start of a TypeUpdates record.
const (
	CompactSize   = 12
	MaxUpdateSize = 2 + 5 + 15 + 4 + 3 + 1 + 1 + 1 + predict.MaxExtra
	UpdatesSize   = RecordOverhead + 2 + 18
)

const (
	compactBit = 1
	hasFlags   = 2
	hasExtra   = 1
	maxDelta   = 1 << 33 // bounds the difference of two coordinates, or of two stamps

	compactTick  = 64 // milliseconds
	compactShift = 2  // a compact position counts in steps of four units
)

var compactBits = [3]uint{14, 14, 12}

// AppendUpdate appends s without loss.
func (f *Frame) AppendUpdate(b []byte, slot Slot, s *Sample) []byte {
	b = binary.BigEndian.AppendUint16(b, uint16(slot)<<5|uint16(s.Teleports)<<1)
	b = binary.AppendVarint(b, int64(f.Stamp-s.Stamp))
	for i, c := range s.Pos {
		b = binary.AppendVarint(b, int64(c)-int64(f.Origin[i]))
	}
	extra := s.Extra.Bytes()
	b = binary.BigEndian.AppendUint32(b, uint32(s.Vel))
	b = binary.BigEndian.AppendUint32(b, uint32(s.Aim)<<8|uint32(uint8(s.Hint)<<3|bit(s.Flags != 0, hasFlags)|bit(len(extra) > 0, hasExtra)))
	if s.Flags != 0 {
		b = append(b, s.Flags)
	}
	if len(extra) > 0 {
		b = appendBytes(b, extra)
	}
	return b
}

// AppendCompact appends s in the compact form if it can, and otherwise as AppendUpdate
// does.
func (f *Frame) AppendCompact(b []byte, slot Slot, s *Sample) []byte {
	compact := CompactOf(s)
	return f.AppendRough(b, slot, &compact, s, 0)
}

// Update takes an update of either form into s.
func (r *Reader) Update(f *Frame, s *Sample) Slot {
	head := r.Uint16()
	*s = Sample{Teleports: Teleports(head >> 1 & 15)}
	if head&compactBit != 0 {
		r.compact(f, s)
		return Slot(head >> 5)
	}
	s.Stamp = f.Stamp - Stamp(r.Varint(maxDelta))
	for i := range s.Pos {
		s.Pos[i] = r.coordinate(int64(f.Origin[i]) + r.Varint(maxDelta))
	}
	s.Vel = Velocity(r.Uint32())
	tail := r.Uint32()
	s.Aim, s.Hint = Aim(tail>>8), predict.Hint(tail>>3&31)
	if tail&hasFlags != 0 {
		s.Flags = r.Uint8()
	}
	if tail&hasExtra != 0 {
		s.Extra, _ = predict.NewExtra(r.Bytes(predict.MaxExtra)) // its length is checked
	}
	return Slot(head >> 5)
}

func (r *Reader) compact(f *Frame, s *Sample) {
	pos, rest := r.Uint(5), r.Uint(5)
	for i := 2; i >= 0; i-- {
		s.Pos[i] = r.coordinate((int64(f.Origin[i]>>compactShift) + signed(pos, compactBits[i])) << compactShift)
		pos >>= compactBits[i]
	}
	s.Vel = VelocityOf(unpackVelocity(uint32(rest>>20), 5))
	s.Stamp = (f.Stamp/compactTick - Stamp(rest>>15&31)) * compactTick
	s.Hint = predict.Hint(rest >> 10 & 31)
	s.Aim = Aim(rest>>4&63)<<18 | Aim(signed(rest, 4)<<7)&(turn-1)
}

// appendStandalone appends a sample with its own stamp, relative to the world's origin.
func appendStandalone(b []byte, s *Sample) []byte {
	f := Frame{Stamp: s.Stamp}
	return f.AppendUpdate(appendStamp(b, s.Stamp), 0, s)
}

func (r *Reader) standalone(s *Sample) { r.Update(&Frame{Stamp: r.stamp()}, s) }
