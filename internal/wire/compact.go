package wire

import (
	"encoding/binary"
	"slices"
)

// Compact is a sample in the 12-byte compact form, encoded once for all its viewers. Only
// its position and age remain to be made relative to a frame. The zero value stands for a
// sample that the form cannot hold.
type Compact struct {
	pos  [3]int32
	tick uint32 // the low bits
	rest uint64 // the last 40 bits with an age of zero, then the head's low five
}

// CompactOf encodes s. A player at rest has no compact form, because the two forms round
// differently and it would appear to shift between them.
func CompactOf(s *Sample) Compact {
	yaw, pitch := uint64(s.Aim>>12+32)>>6&63, (signed(uint64(s.Aim), 12)+64)>>7
	if s.Vel == 0 || s.Flags != 0 || len(s.Extra.Bytes()) > 0 || pitch < -8 || pitch > 7 {
		return Compact{}
	}
	tick, vel := s.Stamp/compactTick, s.Vel.Vec()
	back := float64(s.Stamp-tick*compactTick) * (UnitsPerMetre / 1000.0)
	b := Compact{tick: uint32(tick)}
	for i, v := range [...]float64{vel.X, vel.Y, vel.Z} {
		c := (int64(s.Pos[i]) - int64(v*back) + 1<<(compactShift-1)) >> compactShift
		if max(c, -c)<<compactShift > maxUnits {
			return Compact{}
		}
		b.pos[i] = int32(c)
	}
	b.rest = uint64(packVelocity(vel, 5))<<20 | uint64(s.Hint)<<10 | yaw<<4 | uint64(pitch)&15
	b.rest = b.rest<<5 | uint64(s.Teleports)<<1 | compactBit
	return b
}

// IsZero reports whether the sample had no compact form.
func (s *Compact) IsZero() bool { return s.rest == 0 }

// PutCompact writes an update. It reports false if s has no compact form, is too old or
// too far for the frame, or is within "beyond" metres of the frame's origin.
func (f *Frame) PutCompact(dst *[CompactSize]byte, slot Slot, s *Compact, beyond int64) bool {
	x := int64(s.pos[0]) - int64(f.Origin[0]>>compactShift)
	y := int64(s.pos[1]) - int64(f.Origin[1]>>compactShift)
	z := int64(s.pos[2]) - int64(f.Origin[2]>>compactShift)
	age := uint64(uint32(f.Stamp/compactTick) - s.tick)
	const wide, high = 14, 12 // compactBits, as constants
	outside := uint64(x+1<<(wide-1))>>wide | uint64(y+1<<(wide-1))>>wide | uint64(z+1<<(high-1))>>high | age>>5
	if beyond *= UnitsPerMetre >> compactShift; outside != 0 || s.rest == 0 || x*x+y*y+z*z < beyond*beyond {
		return false
	}
	pos := uint64(x&(1<<wide-1))<<(wide+high) | uint64(y&(1<<wide-1))<<high | uint64(z&(1<<high-1))
	rest := s.rest>>5 | age<<15
	binary.BigEndian.PutUint16(dst[:], uint16(slot)<<5|uint16(s.rest&31))
	binary.BigEndian.PutUint64(dst[2:], pos<<24|rest>>16)
	binary.BigEndian.PutUint16(dst[10:], uint16(rest))
	return true
}

// AppendRough appends a sample in its compact form c if PutCompact can, and otherwise whole.
func (f *Frame) AppendRough(b []byte, slot Slot, c *Compact, s *Sample, beyond int64) []byte {
	n := len(b)
	if b = slices.Grow(b, CompactSize); c.rest != 0 && f.PutCompact((*[CompactSize]byte)(b[n:n+CompactSize]), slot, c, beyond) {
		return b[:n+CompactSize]
	}
	return f.AppendUpdate(b, slot, s)
}

// AddHead takes only the start of an Add's body.
func (r *Reader) AddHead() (slot Slot, shown, linked bool) {
	head := r.Uint16()
	return Slot(head % Slots), head&addShown != 0, head&addLinked != 0
}
