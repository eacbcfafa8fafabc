package predict

import (
	"fmt"
	"math"
)

// Axes is an engine's convention for directions. In all of them angles are
// radians and pitch is positive up.
type Axes uint8

const (
	// ZUp is right-handed with z up, as in Source, Quake and 2D engines whose y
	// points up the screen. Yaw 0 faces +x and grows towards +y.
	ZUp Axes = iota
	// ZUpLeft is left-handed with z up, as in Unreal. Yaw 0 faces +x and grows
	// towards +y, which is to the right.
	ZUpLeft
	// YUp is right-handed with y up, as in Godot, Bevy and three.js. Yaw 0
	// faces -z and grows towards -x, which is to the left.
	YUp
	// YUpLeft is left-handed with y up, as in Unity. Yaw 0 faces +z and grows
	// towards +x, which is to the right.
	YUpLeft
	// Screen is 2D with y down the screen, as in Ebitengine, LÖVE and Godot 2D.
	// Yaw 0 faces +x and grows towards +y, which is clockwise.
	Screen
)

// Units of length, in metres, for [Space.Unit].
const (
	Metre      = 1.0
	Centimetre = 0.01
	Inch       = 0.0254
	Foot       = 0.3048
)

// Space is the axes and the unit in which a game gives and gets positions. The
// zero value is the standard space, which the network uses: [ZUp] and metres.
//
// The To methods convert from the game's space to the standard one, and the
// From methods back.
type Space struct {
	Axes Axes
	// Unit is the length of one of the game's units in metres, such as
	// [Centimetre], or 1.0/32 for 32 pixels to the metre. Zero means 1.
	Unit float64
}

// Validate names what is wrong with s.
func (s Space) Validate() error {
	if s.Axes > Screen {
		return fmt.Errorf("space: Axes is %d, and must be ZUp, ZUpLeft, YUp, YUpLeft or Screen", s.Axes)
	}
	if s.Unit != 0 && !(s.Unit >= 1e-9 && s.Unit <= 1e9) {
		return fmt.Errorf("space: Unit is %v, and must be a length in metres from 1e-9 to 1e9", s.Unit)
	}
	return nil
}

// ToMetres converts a length or a speed.
func (s Space) ToMetres(length float64) float64 {
	if s.Unit == 0 {
		return length
	}
	return length * s.Unit
}

// FromMetres undoes [Space.ToMetres].
func (s Space) FromMetres(length float64) float64 {
	if s.Unit == 0 {
		return length
	}
	return length / s.Unit
}

// ToVec converts a point, a velocity or a direction. A direction's length is
// scaled like any other.
func (s Space) ToVec(v Vec3) Vec3 {
	switch s.Axes {
	case ZUpLeft, Screen:
		v = Vec3{v.X, 0 - v.Y, v.Z} // 0-x, unlike -x, never gives a negative zero
	case YUp:
		v = Vec3{0 - v.Z, 0 - v.X, v.Y}
	case YUpLeft:
		v = Vec3{v.Z, 0 - v.X, v.Y}
	}
	return v.Scale(s.ToMetres(1))
}

// FromVec undoes [Space.ToVec].
func (s Space) FromVec(v Vec3) Vec3 {
	switch s.Axes {
	case ZUpLeft, Screen:
		v = Vec3{v.X, 0 - v.Y, v.Z}
	case YUp:
		v = Vec3{0 - v.Y, v.Z, 0 - v.X}
	case YUpLeft:
		v = Vec3{0 - v.Y, v.Z, v.X}
	}
	return v.Scale(s.FromMetres(1))
}

// ToState converts a state.
func (s Space) ToState(st State) State {
	st.Pos, st.Vel, st.Yaw = s.ToVec(st.Pos), s.ToVec(st.Vel), s.yaw(st.Yaw)
	return st
}

// FromState undoes [Space.ToState].
func (s Space) FromState(st State) State {
	st.Pos, st.Vel, st.Yaw = s.FromVec(st.Pos), s.FromVec(st.Vel), s.yaw(st.Yaw)
	return st
}

// Facing returns the unit vector, in the game's axes, that a yaw and a pitch
// point along. Compare it with the engine's own forward vector to check Axes.
func (s Space) Facing(yaw, pitch float64) Vec3 {
	sinYaw, cosYaw := math.Sincos(s.yaw(yaw))
	sinPitch, cosPitch := math.Sincos(pitch)
	return Space{Axes: s.Axes}.FromVec(Vec3{cosYaw * cosPitch, sinYaw * cosPitch, sinPitch})
}

// yaw converts either way: every convention's yaw 0 is the standard +x.
func (s Space) yaw(a float64) float64 {
	if s.Axes == ZUp || s.Axes == YUp {
		return a
	}
	return 0 - a
}
