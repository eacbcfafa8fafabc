package predict

import (
	"time"

	"github.com/throngnet/throng/internal/curve"
)

// minCarryLimit is the least time for which a state is extrapolated before the
// game counts as stalled. A game with a slow frame rate gets two of its frames.
const minCarryLimit = time.Second / 4

// maxHitch is how long viewers are told that the game has stalled. After that, the
// player is sent as standing still.
const maxHitch = 2250 * time.Millisecond

// Source is the sender's side of dead reckoning. It takes the player's own state
// at any frame rate, learns how the player moves, and gives the state to send to
// each viewer. Make one with [NewSource].
type Source struct {
	model      *Model
	state      State
	at         time.Duration // when the state was true
	given      time.Duration // and when the game gave it
	known      bool
	gaps       [4]time.Duration // between the latest states; 0 where there was none yet
	carryLimit time.Duration
	obstacle   obstacle
	fit        fitter
}

// NewSource returns a source with no state yet.
func NewSource(m *Model) *Source { return &Source{model: m, carryLimit: minCarryLimit} }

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
		s.noteFrameGap(gap)
	}
	s.state, s.at, s.given, s.known = *st, at, max(now, at), true
	s.state.Vel = s.obstacle.velocity(at, st)
	if s.model.fits() {
		s.fit.observe(at, &s.state)
	}
	return true
}

// noteFrameGap sets the carry limit by the shortest recent gap, so that a hitch is
// not taken for the game's frame rate.
func (s *Source) noteFrameGap(gap time.Duration) {
	copy(s.gaps[1:], s.gaps[:])
	s.gaps[0] = gap
	shortest := time.Second
	for _, g := range s.gaps {
		if g > 0 {
			shortest = min(shortest, g)
		}
	}
	s.carryLimit = max(minCarryLimit, 2*shortest)
}

// Teleport is [Source.Observe] for a jump, from which nothing is learned. Tell the
// viewers, so that they set [Update.Snap].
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
	carried := min(max(age, -s.carryLimit), s.carryLimit)
	if overdue := at - s.given - s.carryLimit; overdue > 0 {
		carried = max(carried-overdue, 0)
	}
	st.Pos = clampVec(st.Pos.Add(st.Vel.Scale(carried.Seconds())), MaxCoordinate)
	if s.stalled(at) {
		st.Vel = Vec3{}
	}
	return st
}

func (s *Source) stalled(at time.Duration) bool { return at-s.at > s.carryLimit }

func clamp(x, limit float64) float64 { return min(max(x, -limit), limit) }

func clampVec(v Vec3, limit float64) Vec3 {
	return Vec3{X: clamp(v.X, limit), Y: clamp(v.Y, limit), Z: clamp(v.Z, limit)}
}

// Outgoing returns the state at a time, and its hint, for a viewer whose next
// update is expected after horizon. For a long horizon the velocity is adjusted so
// that the viewer's prediction comes out best. With horizon 0 it is the true one.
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
