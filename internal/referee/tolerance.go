package referee

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

const (
	// pictureAge is how old the state behind a viewer's picture of its target may be,
	// beyond the network's delay: a gap of 16 Hz, one lost packet, and a correction's blend.
	pictureAge = 250 * time.Millisecond
	// MaxDelay bounds the delay that is allowed for, since a player can make its own look longer.
	MaxDelay = 250 * time.Millisecond
	// Even a steady player's picture is off by the rounding of its position, and by what
	// it travels in timingError, which covers the clocks and the predictor's damping.
	timingError = 25 * time.Millisecond
	// toleranceStep is half the gap between reports at the fastest rate.
	toleranceStep = time.Second / 32
)

// Tolerance returns how far from a player's state at a moment an honest viewer may have
// drawn it. That is the worst error of dead reckoning from any state that could have
// been the viewer's newest, with states taking delay to reach it. So it is small for a
// player who keeps its course, and large just after a dodge.
func Tolerance(stateAt func(game.RoomTime) (predict.State, bool), at game.RoomTime, delay time.Duration) float64 {
	then, _ := stateAt(at)
	later, worst := then, 0.0
	for age := toleranceStep; age <= min(delay, MaxDelay)+pictureAge; age += toleranceStep {
		past, known := stateAt(at.Add(-age))
		if !known || jumped(&past, &later) {
			break // Nobody may be hit where it stood before a teleport.
		}
		worst, later = max(worst, past.Pos.Add(past.Vel.Scale(age.Seconds())).Sub(then.Pos).Len()), past
	}
	return worst + then.Vel.Len()*timingError.Seconds() + roundingMetres
}

// jumped reports whether two states a step apart are farther apart than their speeds explain.
func jumped(a, b *predict.State) bool {
	const slack = 0.5 // metres
	return b.Pos.Sub(a.Pos).Len() > slack+(a.Vel.Len()+b.Vel.Len())*toleranceStep.Seconds()
}
