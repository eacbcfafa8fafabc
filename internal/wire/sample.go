package wire

import (
	"math"

	"github.com/throngnet/throng/predict"
)

// UnitsPerMetre is the resolution of a position. Rounding moves a point by under 7 mm.
const UnitsPerMetre = 128

const maxUnits = predict.MaxCoordinate * UnitsPerMetre

// Point is a position in fixed point.
type Point [3]int32

// PointOf rounds v, and holds it within the world.
func PointOf(v predict.Vec3) Point {
	units := func(x float64) int32 { return int32(math.RoundToEven(max(-maxUnits, min(x*UnitsPerMetre, maxUnits)))) }
	return Point{units(v.X), units(v.Y), units(v.Z)}
}

// Vec is the position in metres.
func (p Point) Vec() predict.Vec3 {
	return predict.Vec3{X: float64(p[0]) / UnitsPerMetre, Y: float64(p[1]) / UnitsPerMetre, Z: float64(p[2]) / UnitsPerMetre}
}

func appendPoint(b []byte, p Point) []byte {
	for _, c := range p {
		b = appendUint(b, uint64(uint32(c)), 4)
	}
	return b
}

func (r *Reader) point() (p Point) {
	for i := range p {
		p[i] = r.coordinate(int64(int32(r.Uint32())))
	}
	return p
}

func (r *Reader) coordinate(units int64) int32 {
	if units < -maxUnits || units > maxUnits {
		r.Fail("a coordinate is outside the world")
		return 0
	}
	return int32(units)
}

// Velocity is a 5-bit scale and three signed 9-bit multiples of it, so that the
// error is a fixed share of the speed and rest is exactly zero.
type Velocity uint32

// scales[e] is 2^(e/2-12) metres a second.
var scales = func() (s [32]float64) {
	for e := range s {
		s[e] = math.Ldexp([2]float64{1, math.Sqrt2}[e&1], e/2-12)
	}
	return s
}()

// VelocityOf rounds v.
func VelocityOf(v predict.Vec3) Velocity { return Velocity(packVelocity(v, 9)) }

// Vec is the velocity in metres a second.
func (v Velocity) Vec() predict.Vec3 { return unpackVelocity(uint32(v), 9) }

// packVelocity uses "bits" bits an axis. Narrower forms have coarser scales, so
// that all reach the same top speed.
func packVelocity(v predict.Vec3, bits uint) uint32 {
	top := float64(int(1)<<(bits-1) - 1)
	coarse := float64(int(1) << (9 - bits))
	need := max(math.Abs(v.X), math.Abs(v.Y), math.Abs(v.Z)) / (top * coarse)
	e := 0
	for step := 16; step > 0; step /= 2 {
		if scales[e+step-1] < need {
			e += step
		}
	}
	per := 1 / (scales[e] * coarse)
	packed := uint32(e)
	for _, x := range [...]float64{v.X, v.Y, v.Z} {
		packed = packed<<bits | uint32(int32(math.RoundToEven(max(-top, min(x*per, top)))))&(1<<bits-1)
	}
	if packed&(1<<(3*bits)-1) == 0 {
		return 0
	}
	return packed
}

func unpackVelocity(packed uint32, bits uint) predict.Vec3 {
	scale := scales[packed>>(3*bits)&31] * float64(int(1)<<(9-bits))
	axis := func(shift uint) float64 {
		x := float64(signed(uint64(packed>>shift), bits)) * scale
		return max(-predict.MaxSpeed, min(x, predict.MaxSpeed))
	}
	return predict.Vec3{X: axis(2 * bits), Y: axis(bits), Z: axis(0)}
}

// signed reads the low bits of v in two's complement.
func signed(v uint64, bits uint) int64 { return int64(v<<(64-bits)) >> (64 - bits) }

// Aim is yaw and pitch, each in 4,096ths of a turn.
type Aim uint32

const turn = 4096

// AimOf rounds two angles.
func AimOf(yaw, pitch float64) Aim {
	steps := func(a float64) Aim { return Aim(int64(math.RoundToEven(a*(turn/(2*math.Pi)))) & (turn - 1)) }
	return steps(yaw)<<12 | steps(pitch)
}

// Angles gives yaw and pitch in [-π, π).
func (a Aim) Angles() (yaw, pitch float64) {
	const step = 2 * math.Pi / turn
	return float64(signed(uint64(a>>12), 12)) * step, float64(signed(uint64(a), 12)) * step
}

// Teleports is the low four bits of how often a player has teleported.
type Teleports uint8

// Next is the count after one more.
func (t Teleports) Next() Teleports { return (t + 1) & 15 }

// Sample is a state as it travels, on either path.
type Sample struct {
	Stamp     Stamp
	Pos       Point
	Vel       Velocity
	Aim       Aim
	Teleports Teleports
	Hint      predict.Hint
	Flags     uint8
	Extra     predict.Extra
}

// SampleOf rounds s. The caller sets the stamp, the teleport count and the hint.
func SampleOf(s *predict.State) Sample {
	return Sample{Pos: PointOf(s.Pos), Vel: VelocityOf(s.Vel), Aim: AimOf(s.Yaw, s.Pitch), Flags: s.Flags, Extra: s.Extra}
}

// State is what s stands for. It is always valid.
func (s *Sample) State() predict.State {
	yaw, pitch := s.Aim.Angles()
	return predict.State{Pos: s.Pos.Vec(), Vel: s.Vel.Vec(), Yaw: yaw, Pitch: pitch, Flags: s.Flags, Extra: s.Extra}
}
