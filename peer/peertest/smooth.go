package peertest

import (
	"time"

	"github.com/throngnet/throng/predict"
)

// Smoothness is not measured for this long after a teleport, which is meant to
// jump, and of which a far viewer may hear this late.
const teleportSettling = 20 * time.Second

// trueMotion is how a seat's player truly moved over the last frames.
type trueMotion struct {
	pos, vel, acc predict.Vec3
	steady        bool // vel and acc span no join, teleport or broken frame
}

// shortestFrame keeps two frames played back to back from giving a velocity.
const shortestFrame = time.Second / frameRate / 2

func (s *swarm) updateMotions(now time.Duration) {
	carry, interval := s.updateTruth(now), now-s.motionsAt
	if s.motionsAt, s.evenFrames = now, s.evenFrames+1; interval < shortestFrame {
		s.evenFrames = 0
	}
	rate := 1 / max(interval, shortestFrame).Seconds()
	for i := range s.joined {
		g, pos := &s.motions[i], s.truth[i].Pos.Add(s.truth[i].Vel.Scale(carry))
		vel := pos.Sub(g.pos).Scale(rate)
		*g = trueMotion{pos: pos, vel: vel, acc: vel.Sub(g.vel).Scale(rate), steady: s.evenFrames >= 2 && now-2*interval > s.steadyFrom[i]}
	}
}

// drawnError is how far from the truth a viewer drew one player in its last frame,
// and how fast that offset changed. Drawn movement is the true one plus that
// change. It is kept small because each is fetched from memory in every frame.
type drawnError struct {
	offset, offsetRate vec32
	run                uint8 // frames in a row, up to 3
	fresh              bool
}

type vec32 [3]float32

func toVec32(v predict.Vec3) vec32 { return vec32{float32(v.X), float32(v.Y), float32(v.Z)} }

func (v *vec32) vec() predict.Vec3 {
	return predict.Vec3{X: float64(v[0]), Y: float64(v[1]), Z: float64(v[2])}
}

// beginDrawing returns the seat's frames a second, as of this one.
func (st *seat) beginDrawing(now time.Duration) (rate float64) {
	interval := now - st.drawnAt
	st.drawnAt = now
	for i := range st.drawn {
		d := &st.drawn[i]
		if !d.fresh || interval < shortestFrame {
			d.run = 0
		}
		d.fresh = false
	}
	return 1 / max(interval, shortestFrame).Seconds()
}

func (s *stats) addDrawing(d *drawnError, g *trueMotion, offset predict.Vec3, rate, distance float64, inView bool) {
	slip := offset.Sub(d.offset.vec())
	offsetRate := slip.Scale(rate)
	if d.run = min(d.run+1, 3); d.run == 3 && inView && g.steady {
		s.trueSpeed.Add(g.vel.Len())
		s.drawnSpeed.Add(g.vel.Add(offsetRate).Len())
		s.trueAcceleration.Add(g.acc.Len())
		s.drawnAcceleration.Add(g.acc.Add(offsetRate.Sub(d.offsetRate.vec()).Scale(rate)).Len())
		s.slip.Add(degrees(slip.Len(), distance))
	}
	d.offset, d.offsetRate, d.fresh = toVec32(offset), toVec32(offsetRate), true
}
