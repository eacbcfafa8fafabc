package motion

import (
	"time"

	"github.com/throngnet/throng/predict"
)

// Source is a sender's own movement.
type Source struct {
	model    *Model
	state    predict.State
	at       time.Duration
	interval time.Duration // the usual time between two states
	known    bool
	fit      fitter
}

// NewSource returns a source with no state yet.
func NewSource(m *Model) *Source { return &Source{model: m, interval: time.Second / 8} }

// Model returns the model that the source was made with.
func (s *Source) Model() *Model { return s.model }

// Known reports whether there is a state.
func (s *Source) Known() bool { return s.known }

// Observe takes a valid state that was true at a time. It refuses one that is
// older than the last.
func (s *Source) Observe(at time.Duration, st *predict.State) bool {
	if s.known && at < s.at {
		return false
	}
	if s.known && at > s.at {
		s.interval += (min(at-s.at, time.Second) - s.interval) / 4
	}
	s.state, s.at, s.known = *st, at, true
	if s.model.fits() {
		s.fit.observe(at, st)
	}
	return true
}

// Teleport is Observe for a state that does not follow from the last.
func (s *Source) Teleport(at time.Duration, st *predict.State) {
	s.fit.restart()
	s.known = false
	s.Observe(at, st)
}

// At returns the newest state carried forward to a time. When states stop
// coming, the player stops too.
func (s *Source) At(at time.Duration) predict.State {
	st := s.state
	age, limit := at-s.at, s.patience()
	st.Pos = st.Pos.Add(st.Vel.Scale(min(max(age, -limit), limit).Seconds()))
	const most = predict.MaxCoordinate
	st.Pos = predict.Vec3{X: clamp(st.Pos.X, most), Y: clamp(st.Pos.Y, most), Z: clamp(st.Pos.Z, most)}
	if age > limit {
		st.Vel = predict.Vec3{}
	}
	return st
}

func (s *Source) patience() time.Duration { return max(time.Second/4, 2*s.interval) }

func clamp(x, limit float64) float64 { return min(max(x, -limit), limit) }

// Outgoing returns the state and hint to send, stamped at, to a viewer whose
// next update is expected after horizon. With horizon 0 the velocity is true.
func (s *Source) Outgoing(at, horizon time.Duration) (predict.State, predict.Hint) {
	st, m := s.At(at), s.model
	if h, ok := m.custom.(predict.Hinter); ok {
		vel, hint := h.Hint(m.space.FromState(st), horizon)
		hinted := st
		if hinted.Vel = m.space.ToVec(vel); hinted.Validate() == nil {
			return hinted, hint % predict.Hints
		}
	}
	if !m.fits() {
		return st, 0
	}
	hint := s.fit.choose(&st.Vel, seconds(horizon))
	return st, hint
}
