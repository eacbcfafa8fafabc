// Package predict holds a player's [State] and the ways to carry it forward in
// time between two updates.
//
// Most games need only State, and a [Space] if their axes or units are not z-up
// metres. A game that knows more about how its players move can supply a
// [Predictor], or a [Constraint] that keeps them out of floors and walls.
//
// [Source] and [Track] are the dead reckoning that package peer runs. They work
// over any transport, as the example shows. A sender keeps one Source, and a
// viewer keeps a Track for each player it draws. They take states in the standard
// space and times on one local clock, and are not safe for concurrent use.
package predict

import (
	"fmt"
	"strings"
	"time"

	"github.com/throngnet/throng/internal/curve"
)

// Predictor carries a state forward. Viewers draw with it, and senders run it
// to learn how wrong each viewer is, so all peers of a game must use the same.
//
// A game's own predictor works in the game's [Space]. It must be a pure
// function, continuous in age, that returns s at age 0, and it must not call
// the peer. Only Pos, Vel, Yaw and Pitch of its result are used.
type Predictor interface {
	Predict(s State, hint Hint, age time.Duration) State
}

// Hinter is a [Predictor] that also has a say at the sender. Without it, a
// game's own predictor gets the true velocity and hint 0.
type Hinter interface {
	Predictor
	// Hint returns the velocity and the hint to send with s, to a viewer whose
	// next update is expected after horizon.
	Hint(s State, horizon time.Duration) (vel Vec3, hint Hint)
}

// Constraint corrects a state that is about to be drawn, in the game's [Space]:
// it may lift it onto the floor, or stop it at a wall. known is the player's
// last reported position. It must be fast, and must not call the peer.
type Constraint func(known Vec3, drawn State) State

// Builtin is one of the predictors that come with the package. Called directly,
// they take z as up.
type Builtin uint8

const (
	// Auto follows a damped path that each sender fits to its own recent
	// movement. A nil Predictor means Auto.
	Auto Builtin = iota
	// Linear goes on in a straight line at the last velocity, without damping.
	Linear
	// Hold stays at the last position.
	Hold
)

var builtinNames = [...]string{"auto", "linear", "hold"}

// Predict implements [Predictor].
func (b Builtin) Predict(s State, hint Hint, age time.Duration) State {
	switch b {
	case Auto:
		t := age.Seconds()
		damping := curve.Damping(uint8(hint), float32(t))
		k, kz := float64(damping.Level), float64(damping.Rise)
		v := Vec3{s.Vel.X * k, s.Vel.Y * k, s.Vel.Z * kz}
		s.Pos, s.Vel = s.Pos.Add(v.Scale(t)), Vec3{v.X * k * k, v.Y * k * k, v.Z * kz * kz}
	case Linear:
		s.Pos = s.Pos.Add(s.Vel.Scale(age.Seconds()))
	default:
		s.Vel = Vec3{}
	}
	return s
}

// String returns "auto", "linear" or "hold".
func (b Builtin) String() string {
	if int(b) >= len(builtinNames) {
		return fmt.Sprintf("Builtin(%d)", uint8(b))
	}
	return builtinNames[b]
}

// MarshalText writes the predictor's name.
func (b Builtin) MarshalText() ([]byte, error) {
	if int(b) >= len(builtinNames) {
		return nil, fmt.Errorf("predictor %d is not auto, linear or hold", uint8(b))
	}
	return []byte(b.String()), nil
}

// UnmarshalText reads a predictor's name, in any letter case.
func (b *Builtin) UnmarshalText(text []byte) error {
	for i, name := range builtinNames {
		if strings.EqualFold(strings.TrimSpace(string(text)), name) {
			*b = Builtin(i)
			return nil
		}
	}
	return fmt.Errorf("predictor %q is not auto, linear or hold", text)
}
