package referee

import (
	"math"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

const (
	// Span is how far back a History reaches from its newest state: the second
	// that a shooter may look back, and the time for its claim to arrive.
	Span = 1500 * time.Millisecond
	// maxAhead bounds how far the newest state is carried forward.
	maxAhead = 250 * time.Millisecond
	// maxStates is more than a Span at the fastest report rate.
	maxStates = 64
)

// History remembers one player's recent states. Its memory follows the rate at
// which they come. The zero value is empty.
type History struct{ states []moment }

type moment struct {
	at         game.RoomTime
	state      predict.State
	teleported bool
}

// Add records a state, unless it is no newer than the last. Teleported says
// that the player did not travel there.
func (h *History) Add(at game.RoomTime, s predict.State, teleported bool) {
	n := len(h.states)
	if n > 0 && at <= h.states[n-1].at {
		return
	}
	old := max(n+1-maxStates, 0)
	for old+1 < n && at.Sub(h.states[old+1].at) >= Span {
		old++
	}
	h.states = append(slices.Delete(h.states, 0, old), moment{at, s, teleported})
}

// At returns where the player was at t: between two states, on the curve that
// fits both positions and velocities, and after the newest, a short way along
// its velocity. It reports false for a time before what is remembered.
func (h *History) At(t game.RoomTime) (predict.State, bool) {
	i := len(h.states) - 1
	for i >= 0 && h.states[i].at > t {
		i--
	}
	if i < 0 {
		return predict.State{}, false
	}
	s, since := h.states[i].state, t.Sub(h.states[i].at)
	if i == len(h.states)-1 || h.states[i+1].teleported {
		return Carry(s, since), true
	}
	next, gap := &h.states[i+1].state, h.states[i+1].at.Sub(h.states[i].at)
	u := since.Seconds() / gap.Seconds()
	// A cubic Hermite curve, written as a bend of the straight line. Velocities
	// are the player's claim, so the bend is held to half of the distance.
	line := next.Pos.Sub(s.Pos)
	leaving, arriving := s.Vel.Scale(gap.Seconds()).Sub(line), next.Vel.Scale(gap.Seconds()).Sub(line)
	bend := leaving.Scale(1 - u).Sub(arriving.Scale(u)).Scale(u * (1 - u))
	if size, most := bend.Len(), line.Len()/2; size > most {
		bend = bend.Scale(most / size)
	}
	s.Pos = s.Pos.Add(line.Scale(u)).Add(bend)
	s.Vel = s.Vel.Add(next.Vel.Sub(s.Vel).Scale(u))
	s.Yaw += math.Remainder(next.Yaw-s.Yaw, 2*math.Pi) * u
	s.Pitch += (next.Pitch - s.Pitch) * u
	return s, true
}

// Carry moves a state along its velocity, but only a short way.
func Carry(s predict.State, d time.Duration) predict.State {
	s.Pos = s.Pos.Add(s.Vel.Scale(min(d, maxAhead).Seconds()))
	return s
}
