// Package motion predicts and smooths movement. A [Source] is a sender's own
// movement, and a [Track] is another player's as a viewer draws it.
//
// States are in the standard space, and times are on one local clock.
package motion

import (
	"fmt"
	"math"
	"time"

	"github.com/throngnet/throng/internal/curve"
	"github.com/throngnet/throng/predict"
)

// Model is a game's choice of predictor and constraint. The zero value is
// [predict.Auto] with no constraint.
type Model struct {
	builtin   predict.Builtin
	custom    predict.Predictor
	constrain predict.Constraint
	space     predict.Space
}

// NewModel checks and combines a game's settings. p and c may be nil; they work
// in the game's space.
func NewModel(p predict.Predictor, c predict.Constraint, space predict.Space) (*Model, error) {
	if err := space.Validate(); err != nil {
		return nil, err
	}
	m := &Model{constrain: c, space: space}
	switch p := p.(type) {
	case nil:
	case predict.Builtin:
		if p > predict.Hold {
			return nil, fmt.Errorf("predictor %d is not auto, linear or hold", uint8(p))
		}
		m.builtin = p
	default:
		m.custom = p
	}
	return m, nil
}

// vec is a small vector: a velocity or a correction, never a position.
type vec struct{ x, y, z float32 }

func narrow(v predict.Vec3) vec { return vec{float32(v.X), float32(v.Y), float32(v.Z)} }

func (v vec) wide() predict.Vec3 {
	return predict.Vec3{X: float64(v.x), Y: float64(v.y), Z: float64(v.z)}
}
func (v vec) add(u vec) vec       { return vec{v.x + u.x, v.y + u.y, v.z + u.z} }
func (v vec) sub(u vec) vec       { return vec{v.x - u.x, v.y - u.y, v.z - u.z} }
func (v vec) scale(k float32) vec { return vec{v.x * k, v.y * k, v.z * k} }
func (v vec) dot(u vec) float32   { return v.x*u.x + v.y*u.y + v.z*u.z }
func (v vec) len() float32        { return sqrt(v.dot(v)) }

func (v vec) damp(k curve.Shape) vec { return vec{v.x * k.Level, v.y * k.Level, v.z * k.Rise} }

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

func seconds(d time.Duration) float32 { return float32(d) * 1e-9 }

// wrap brings an angle into [-π, π].
func wrap(a float64) float64 {
	if a >= -math.Pi && a <= math.Pi {
		return a
	}
	return a - 2*math.Pi*math.RoundToEven(a/(2*math.Pi))
}

// Sample is a state as it was sent, less its extra bytes: all that is needed to
// repeat a viewer's prediction.
type Sample struct {
	pos        predict.Vec3
	at         time.Duration
	vel        vec
	yaw, pitch float32
	hint       predict.Hint
	flags      uint8
	extraSum   uint16 // tells most changes of the extra bytes
}

// NewSample packs a state that was true at the given time.
func NewSample(at time.Duration, s *predict.State, hint predict.Hint) Sample {
	sum := uint16(len(s.Extra.Bytes()))
	for _, b := range s.Extra.Bytes() {
		sum = sum*257 + uint16(b)
	}
	return Sample{
		pos: s.Pos, at: at, vel: narrow(s.Vel),
		yaw: float32(wrap(s.Yaw)), pitch: float32(wrap(s.Pitch)),
		hint: hint % predict.Hints, flags: s.Flags, extraSum: sum,
	}
}

// Flags returns the state's flags.
func (s *Sample) Flags() uint8 { return s.flags }

// Position returns where s is predicted to be at a time.
func (m *Model) Position(s *Sample, at time.Duration) predict.Vec3 {
	if m.custom != nil {
		return m.ask(s, nil, at).Pos
	}
	moved, _ := m.carry(s, at)
	return s.pos.Add(moved.wide())
}

// Difference returns how far apart, in metres, a viewer who has the old sample
// and one who has the fresh one draw a player at a time. pos is the fresh one's
// Position then. Turning counts by how far it moves a hand or a gun, and a
// change of flags or extra bytes as one step.
func (m *Model) Difference(old, fresh *Sample, pos predict.Vec3, at time.Duration) float32 {
	const arm, step = 0.3, 0.5
	d := narrow(m.Position(old, at).Sub(pos))
	yaw, pitch := old.yaw-fresh.yaw, old.pitch-fresh.pitch
	yaw = max(yaw, -yaw)
	yaw = min(yaw, 2*math.Pi-yaw)
	squared := d.dot(d) + arm*arm*(yaw*yaw+pitch*pitch)
	if old.flags != fresh.flags || old.extraSum != fresh.extraSum {
		squared += step * step
	}
	return sqrt(squared)
}

// carry runs a built-in predictor.
func (m *Model) carry(s *Sample, at time.Duration) (moved, vel vec) {
	age := seconds(at - s.at)
	switch m.builtin {
	case predict.Auto:
		k := curve.Damping(uint8(s.hint), age)
		v := s.vel.damp(k)
		return v.scale(age), v.damp(k).damp(k)
	case predict.Linear:
		return s.vel.scale(age), s.vel
	}
	return vec{}, vec{}
}

// ask runs the game's predictor. If that returns nonsense, the player holds
// still: one NaN would stay in a track's correction for good.
func (m *Model) ask(s *Sample, extra *predict.Extra, at time.Duration) predict.State {
	in := predict.State{Pos: s.pos, Vel: s.vel.wide(), Yaw: float64(s.yaw), Pitch: float64(s.pitch), Flags: s.flags}
	if extra != nil {
		in.Extra = *extra
	}
	out := m.space.ToState(m.custom.Predict(m.space.FromState(in), s.hint, max(at-s.at, 0)))
	if out.Validate() != nil {
		in.Vel = predict.Vec3{}
		return in
	}
	return out
}

// confine applies the game's constraint, unless it returns nonsense.
func (m *Model) confine(known predict.Vec3, s *predict.State) {
	out := m.space.ToState(m.constrain(m.space.FromVec(known), m.space.FromState(*s)))
	if out.Validate() == nil {
		s.Pos, s.Vel, s.Yaw, s.Pitch = out.Pos, out.Vel, out.Yaw, out.Pitch
	}
}

// fits reports whether senders fit the model to their movement.
func (m *Model) fits() bool { return m.custom == nil && m.builtin == predict.Auto }
