package predict

import (
	"time"

	"github.com/throngnet/throng/internal/curve"
)

// leastPatience is how long a state is carried forward, unless the game always
// takes longer than half of that to give the next.
const leastPatience = time.Second / 4

// maxHitch is how long a stall is announced as one. After that, the game is idle.
const maxHitch = 2250 * time.Millisecond

// Source is a sender's own movement.
type Source struct {
	model    *Model
	state    State
	at       time.Duration // when the state was true
	given    time.Duration // and when the game gave it
	known    bool
	gaps     [4]time.Duration // between the latest states; 0 where there was none yet
	patience time.Duration
	obstacle obstacle
	fit      fitter
}

// NewSource returns a source with no state yet.
func NewSource(m *Model) *Source { return &Source{model: m, patience: leastPatience} }

// Model returns the model that the source was made with.
func (s *Source) Model() *Model { return s.model }

// Known reports whether there is a state.
func (s *Source) Known() bool { return s.known }

// Observe gives the source the player's state, which must be valid. The state
// was true at the time at, which is usually now. Observe reports false, and
// does nothing, if the state is older than the last one.
func (s *Source) Observe(now, at time.Duration, st *State) bool {
	if s.known && at < s.at {
		return false
	}
	// Calls in one burst belong to one frame, and say nothing of the frame rate.
	if gap := at - s.at; s.known && gap > time.Millisecond {
		s.notePace(gap)
	}
	s.state, s.at, s.given, s.known = *st, at, max(now, at), true
	s.state.Vel = s.obstacle.velocity(at, st)
	if s.model.fits() {
		s.fit.observe(at, &s.state)
	}
	return true
}

// notePace sets the patience by the shortest recent gap, so that a hitch is not
// taken for the game's frame rate.
func (s *Source) notePace(gap time.Duration) {
	copy(s.gaps[1:], s.gaps[:])
	s.gaps[0] = gap
	shortest := time.Second
	for _, g := range s.gaps {
		if g > 0 {
			shortest = min(shortest, g)
		}
	}
	s.patience = max(leastPatience, 2*shortest)
}

// Teleport is Observe for a state that does not follow from the last.
func (s *Source) Teleport(at time.Duration, st *State) {
	s.fit.restart()
	s.known, s.obstacle = false, obstacle{}
	s.Observe(at, at, st)
}

// At returns the newest state carried forward to a time. When states stop
// coming, the player stops, and goes back to the last position given. It goes
// back no faster than it came, so that it keeps to any speed limit.
func (s *Source) At(at time.Duration) State {
	st, age := s.state, at-s.at
	carried := min(max(age, -s.patience), s.patience)
	if overdue := at - s.given - s.patience; overdue > 0 {
		carried = max(carried-overdue, 0)
	}
	st.Pos = clampVec(st.Pos.Add(st.Vel.Scale(carried.Seconds())), MaxCoordinate)
	if s.stalled(at) {
		st.Vel = Vec3{}
	}
	return st
}

func (s *Source) stalled(at time.Duration) bool { return at-s.at > s.patience }

func clamp(x, limit float64) float64 { return min(max(x, -limit), limit) }

func clampVec(v Vec3, limit float64) Vec3 {
	return Vec3{X: clamp(v.X, limit), Y: clamp(v.Y, limit), Z: clamp(v.Z, limit)}
}

// Outgoing returns the state and hint to send, stamped at, to a viewer whose
// next update is expected after horizon. With horizon 0 the velocity is true.
func (s *Source) Outgoing(at, horizon time.Duration) (State, Hint) {
	st, m := s.At(at), s.model
	if h, ok := m.custom.(Hinter); ok {
		vel, hint := h.Hint(m.space.FromState(st), horizon)
		if s.stalled(at) {
			vel = Vec3{}
		}
		hinted := st
		if hinted.Vel = m.space.ToVec(vel); hinted.Validate() == nil {
			return hinted, hint % Hints
		}
	}
	if m.custom == nil && s.stalled(at) && at-s.given <= maxHitch {
		return st, curve.Stalled
	}
	if !m.fits() || st.Vel == (Vec3{}) {
		return st, 0
	}
	hint := s.fit.choose(&st.Vel, seconds(horizon))
	return st, hint
}
