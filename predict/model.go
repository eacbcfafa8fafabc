package predict

import (
	"fmt"
	"math"
	"time"

	"github.com/throngnet/throng/internal/curve"
)

// Model is a game's choice of predictor and constraint, which its [Source] and every
// [Track] share. The zero value is [Auto] with no constraint.
type Model struct {
	builtin   Builtin
	custom    Predictor
	constrain Constraint
	space     Space
}

// NewModel checks and combines a game's settings. p and c may be nil; they work
// in the game's space.
func NewModel(p Predictor, c Constraint, space Space) (*Model, error) {
	if err := space.Validate(); err != nil {
		return nil, err
	}
	m := &Model{constrain: c, space: space}
	switch p := p.(type) {
	case nil:
	case Builtin:
		if p > Hold {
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

func narrow(v Vec3) vec { return vec{float32(v.X), float32(v.Y), float32(v.Z)} }

func (v vec) wide() Vec3 {
	return Vec3{X: float64(v.x), Y: float64(v.y), Z: float64(v.z)}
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

// position returns where a baseline is predicted to be at a time.
func (m *Model) position(s *Baseline, at time.Duration) Vec3 {
	if m.custom != nil {
		return m.predictCustom(s, nil, at).Pos
	}
	moved, _ := m.predictBuiltin(s, at)
	return s.pos.Add(moved.wide())
}

// predictBuiltin runs a built-in predictor.
func (m *Model) predictBuiltin(s *Baseline, at time.Duration) (moved, vel vec) {
	age := seconds(at - s.at)
	switch m.builtin {
	case Auto:
		k := curve.Damping(uint8(s.hint), age)
		v := s.vel.damp(k)
		return v.scale(age), v.damp(k).damp(k)
	case Linear:
		return s.vel.scale(age), s.vel
	}
	return vec{}, vec{}
}

// predictCustom runs the game's predictor. If that returns an invalid state, the
// player holds still: one NaN would stay in a track's correction for good.
func (m *Model) predictCustom(s *Baseline, extra *Extra, at time.Duration) State {
	in := State{Pos: s.pos, Vel: s.vel.wide(), Yaw: float64(s.yaw), Pitch: float64(s.pitch), Flags: s.flags}
	if extra != nil {
		in.Extra = *extra
	}
	out := m.space.ToState(m.custom.Predict(m.space.FromState(in), s.hint, max(at-s.at, 0)))
	if out.Validate() != nil {
		in.Vel = Vec3{}
		return in
	}
	return out
}

// applyConstraint applies the game's constraint, unless it returns an invalid
// state.
func (m *Model) applyConstraint(known Vec3, s *State) {
	out := m.space.ToState(m.constrain(m.space.FromVec(known), m.space.FromState(*s)))
	if out.Validate() == nil {
		s.Pos, s.Vel, s.Yaw, s.Pitch = out.Pos, out.Vel, out.Yaw, out.Pitch
	}
}

// fits reports whether senders fit the model to their movement.
func (m *Model) fits() bool { return m.custom == nil && m.builtin == Auto }
