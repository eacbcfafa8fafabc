package wire

import (
	"math"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

const (
	// TypeForwarded is a record on a link, with states of the sender's neighbours.
	TypeForwarded Type = 9
	// TypeForwarding is an empty control record. After Settings, it says that the
	// room's peers forward states.
	TypeForwarding Type = 86
)

// Limits of a Forwarded record.
const (
	MaxForwarded  = 16 // states
	ForwardedSize = 6  // bytes for each
	// MaxForwardedRecord is the size of a full one, with its type, length and scales.
	MaxForwardedRecord = 2 + 2 + MaxForwarded*ForwardedSize
	// MaxForwardedAge is the age from which a state no longer fits.
	MaxForwardedAge = 4 * forwardedTick
	// MaxForwardedStep is the coarsest step, in metres, that a sender may count on.
	MaxForwardedStep = 4

	forwardedTick = 128 * time.Millisecond
	yawStep       = math.Pi / 8
)

// Handle is the low 12 bits of an ID. Players may share one, and a viewer tells them
// apart by where they are.
type Handle uint16

// HandleOf returns a player's handle.
func HandleOf(id game.ID) Handle { return Handle(id & 0xfff) }

// Forwarded is a neighbour's state, relative to the state packet that carries it.
type Forwarded struct {
	Handle Handle

	Age    time.Duration // before the packet's stamp
	Offset predict.Vec3  // from the packet's position
	Vel    predict.Vec3
	Yaw    float64
}

// grid packs vectors as signed multiples of two steps, one for x and y and one for z.
// A byte holds the scale of each for a whole record, in half octaves.
type grid struct {
	level, rise uint    // the bits of x and of y; those of z
	least       float64 // the step at scale 0
}

var (
	offsetGrid   = grid{level: 7, rise: 5, least: 1.0 / 32}
	velocityGrid = grid{level: 4, rise: 3, least: 1.0 / 8}
)

type steps struct{ level, rise float64 }

func (g grid) steps(scales uint8) steps {
	return steps{g.least * math.Exp2(float64(scales>>4)/2), g.least * math.Exp2(float64(scales&15)/2)}
}

func largest(bits uint) float64 { return float64(int(1)<<(bits-1) - 1) }

// widen returns the least steps, no finer than s, at which v fits.
func (g grid) widen(s steps, v predict.Vec3) steps {
	return steps{max(s.level, max(math.Abs(v.X), math.Abs(v.Y))/largest(g.level)), max(s.rise, math.Abs(v.Z)/largest(g.rise))}
}

// scales are the finest whose steps are at least s, or else the coarsest.
func (g grid) scales(s steps) uint8 {
	scale := func(step float64) uint8 { return uint8(min(math.Ceil(2*math.Log2(max(step/g.least, 1))), 15)) }
	return scale(s.level)<<4 | scale(s.rise)
}

func (g grid) pack(v predict.Vec3, s steps) uint64 {
	axis := func(x float64, bits uint) uint64 {
		return uint64(int64(math.RoundToEven(max(-largest(bits), min(x, largest(bits)))))) & (1<<bits - 1)
	}
	return (axis(v.X/s.level, g.level)<<g.level|axis(v.Y/s.level, g.level))<<g.rise | axis(v.Z/s.rise, g.rise)
}

func (g grid) unpack(v uint64, s steps) predict.Vec3 {
	x, y, z := signed(v>>(g.level+g.rise), g.level), signed(v>>g.rise, g.level), signed(v, g.rise)
	return predict.Vec3{X: float64(x) * s.level, Y: float64(y) * s.level, Z: float64(z) * s.rise}
}

// Step is the finest step, in metres, of a record that holds s.
func (s *Forwarded) Step() float64 {
	need := offsetGrid.widen(steps{}, s.Offset)
	return max(need.level, need.rise)
}

// carried is the offset carried forward to the state's age in whole ticks.
func (s *Forwarded) carried() predict.Vec3 {
	return s.Offset.Add(s.Vel.Scale((s.Age % forwardedTick).Seconds()))
}

// AppendForwarded appends the record. Each age must be from zero to under MaxForwardedAge.
func AppendForwarded(b []byte, states []Forwarded) []byte {
	var offset, velocity steps
	for i := range states {
		offset, velocity = offsetGrid.widen(offset, states[i].carried()), velocityGrid.widen(velocity, states[i].Vel)
	}
	b, start := Begin(b, TypeForwarded)
	b = append(b, offsetGrid.scales(offset), velocityGrid.scales(velocity))
	offset, velocity = offsetGrid.steps(b[start]), velocityGrid.steps(b[start+1])
	for i := range states {
		s := &states[i]
		yaw := uint64(int64(math.RoundToEven(s.Yaw/yawStep))) & 15
		b = appendUint(b, uint64(s.Handle)<<36|offsetGrid.pack(s.carried(), offset)<<17|
			velocityGrid.pack(s.Vel, velocity)<<6|yaw<<2|uint64(s.Age/forwardedTick)&3, ForwardedSize)
	}
	return End(b, start)
}

// Forwarded takes a Forwarded body, and appends its first MaxForwarded states to dst.
func (r *Reader) Forwarded(dst []Forwarded) []Forwarded {
	offset, velocity := offsetGrid.steps(r.Uint8()), velocityGrid.steps(r.Uint8())
	for range min(len(r.Unread())/ForwardedSize, MaxForwarded) {
		v := r.Uint(ForwardedSize)
		dst = append(dst, Forwarded{
			Handle: Handle(v >> 36), Offset: offsetGrid.unpack(v>>17, offset), Vel: velocityGrid.unpack(v>>6, velocity),
			Yaw: float64(signed(v>>2, 4)) * yawStep, Age: time.Duration(v&3) * forwardedTick,
		})
	}
	return dst
}
