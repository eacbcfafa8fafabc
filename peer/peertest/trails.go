package peertest

import (
	"math"
	"time"

	"github.com/throngnet/throng/predict"
)

// The report's picture of the movement.
const (
	trailRate   = 4 // points a second
	trailPoints = 30 * trailRate
	trailCount  = 48
)

// trail is where the players of one seat have been. A point of NaN lifts the pen,
// at a teleport or between a player and its successor.
type trail struct {
	points     []predict.Vec3
	steadyFrom time.Duration // the seat's, at the last point
}

func (s *swarm) extendTrails() {
	if s.trails == nil {
		s.trails = make([]trail, min(trailCount, len(s.seats)))
	}
	for i := range s.trails {
		t, seat := &s.trails[i], i*len(s.seats)/len(s.trails)
		if len(t.points) >= trailPoints {
			continue
		}
		if t.steadyFrom != s.steadyFrom[seat] {
			t.points, t.steadyFrom = append(t.points, predict.Vec3{X: math.NaN()}), s.steadyFrom[seat]
		}
		t.points = append(t.points, s.trueState(&s.seats[seat], s.net.now()).Pos)
	}
}
