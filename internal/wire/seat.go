package wire

import (
	"encoding/binary"
	"math"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
)

// TypeExcuse is an empty record on a link. Its sender has lately begun or ceased to
// ride, or has a new speed limit, which the viewer may not have heard of yet.
const TypeExcuse Type = 12

// MaxRideDepth is the most parents, one riding on the next, that a rider may have.
const MaxRideDepth = 4

// Seat is the value of the field [fields.Seat]: where a player is on its parent.
type Seat struct {
	Parent game.ID
	// Looking says that the rider's angles, flags and extra bytes are changing, and
	// are to be taken from its ordinary states.
	Looking bool
	// Offset is in the parent's frame, and its stamp is when that held.
	Offset Sample
}

// Append appends the value.
func (s *Seat) Append(b []byte) []byte {
	return appendStandalone(append(binary.BigEndian.AppendUint64(b, uint64(s.Parent)), bit(s.Looking, 1)), &s.Offset)
}

// SeatOf reads a player's seat from its fields, which may be nil.
func SeatOf(set *fields.Set) (s Seat, ok bool) {
	if set == nil {
		return s, false
	}
	value, _ := set.Get(fields.Seat)
	r := NewReader(value)
	s.Parent, s.Looking = r.ID(), r.Uint8()&1 != 0
	r.standalone(&s.Offset)
	if r.Failed() || s.Parent == 0 {
		return Seat{}, false
	}
	return s, true
}

// AppendSpeedLimit appends the value of the field [fields.SpeedLimit], in metres a
// second. Infinity is no limit.
func AppendSpeedLimit(b []byte, limit float64) []byte {
	return binary.BigEndian.AppendUint32(b, math.Float32bits(float32(limit)))
}

// SpeedLimitOf returns a player's own limit from its fields, which may be nil, or
// else the room's. Zero is no limit.
func SpeedLimitOf(set *fields.Set, room float64) float64 {
	if set == nil {
		return room
	}
	value, _ := set.Get(fields.SpeedLimit)
	r := NewReader(value)
	switch limit := float64(math.Float32frombits(r.Uint32())); {
	case !(limit > 0):
		return room
	case math.IsInf(limit, 1):
		return 0
	default:
		return limit
	}
}
