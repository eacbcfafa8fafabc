package predict

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
)

// Limits of a state, in metres and metres a second, on each axis.
const (
	MaxCoordinate = 10_000_000
	MaxSpeed      = 2_000
)

// MaxExtra is the most bytes that an [Extra] holds.
const MaxExtra = 16

// ErrInvalidState is wrapped by every error about a state's numbers.
var ErrInvalidState = errors.New("invalid state")

// Vec3 is a position or a velocity.
type Vec3 struct{ X, Y, Z float64 }

// Add returns v+u.
func (v Vec3) Add(u Vec3) Vec3 { return Vec3{v.X + u.X, v.Y + u.Y, v.Z + u.Z} }

// Sub returns v-u.
func (v Vec3) Sub(u Vec3) Vec3 { return Vec3{v.X - u.X, v.Y - u.Y, v.Z - u.Z} }

// Scale returns v times k.
func (v Vec3) Scale(k float64) Vec3 { return Vec3{v.X * k, v.Y * k, v.Z * k} }

// Dot returns the scalar product.
func (v Vec3) Dot(u Vec3) float64 { return v.X*u.X + v.Y*u.Y + v.Z*u.Z }

// Len returns the length.
func (v Vec3) Len() float64 { return math.Sqrt(v.Dot(v)) }

// State is where a player is and how it moves, in metres, seconds and radians.
// Z is up, yaw runs counter-clockwise from +x, and pitch is positive up.
type State struct {
	Pos, Vel   Vec3
	Yaw, Pitch float64
	// Flags are eight bits of the game's own, such as crouching. They are free.
	Flags uint8
	// Extra is the game's own too. It is charged to the byte budget.
	Extra Extra
}

// Extra is up to [MaxExtra] bytes that travel with a state, such as roll, a
// turret or an animation. They are not predicted. The zero value is empty.
type Extra struct {
	n uint8
	b [MaxExtra]byte
}

// NewExtra copies b.
func NewExtra(b []byte) (Extra, error) {
	if len(b) > MaxExtra {
		return Extra{}, fmt.Errorf("%w: %d extra bytes, and the most is %d", ErrInvalidState, len(b), MaxExtra)
	}
	e := Extra{n: uint8(len(b))}
	copy(e.b[:], b)
	return e, nil
}

// Bytes returns the contents, which alias e.
func (e *Extra) Bytes() []byte { return e.b[:e.n] }

// MarshalText writes the bytes in hexadecimal, so that a state survives JSON.
func (e Extra) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, e.b[:e.n]), nil }

// UnmarshalText reads what MarshalText wrote.
func (e *Extra) UnmarshalText(text []byte) error {
	b, err := hex.AppendDecode(nil, text)
	if err != nil {
		return fmt.Errorf("%w: extra bytes: %w", ErrInvalidState, err)
	}
	extra, err := NewExtra(b)
	if err == nil {
		*e = extra
	}
	return err
}

// Validate names the first number in s that is not finite or is out of range.
func (s *State) Validate() error {
	for _, f := range [...]struct {
		name         string
		value, limit float64
	}{
		{"Pos.X", s.Pos.X, MaxCoordinate}, {"Pos.Y", s.Pos.Y, MaxCoordinate}, {"Pos.Z", s.Pos.Z, MaxCoordinate},
		{"Vel.X", s.Vel.X, MaxSpeed}, {"Vel.Y", s.Vel.Y, MaxSpeed}, {"Vel.Z", s.Vel.Z, MaxSpeed},
		{"Yaw", s.Yaw, 1e9}, {"Pitch", s.Pitch, 1e9},
	} {
		if !(math.Abs(f.value) <= f.limit) {
			return fmt.Errorf("%w: %s is %v, and must be a number within ±%.0f", ErrInvalidState, f.name, f.value, f.limit)
		}
	}
	return nil
}

// Hint is the sender's word on how its state is best carried forward: a number
// below [Hints] whose meaning is the predictor's own.
type Hint uint8

// Hints is how many values a [Hint] can take on the wire.
const Hints = 32
