package battle

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/throngnet/throng/predict"
)

// These are in metres, seconds and radians.
const (
	strafeSpeed  = 3
	runSpeed     = 5.5
	acceleration = 25
	truckSpeed   = 20
	truckTurn    = 0.7
)

// seats are the passengers' places on a truck, with x forward.
var seats = [...]predict.Vec3{{X: -1, Y: 0.8}, {X: -1, Y: -0.8}, {X: -2.5, Y: 0.8}, {X: -2.5, Y: -0.8}}

// square is the battlefield, around the origin.
type square struct{ side float64 }

func (s square) randomPlace(rng *rand.Rand) predict.Vec3 {
	return predict.Vec3{X: (rng.Float64() - 0.5) * s.side, Y: (rng.Float64() - 0.5) * s.side}
}

func heading(yaw float64) predict.Vec3 {
	sin, cos := math.Sincos(yaw)
	return predict.Vec3{X: cos, Y: sin}
}

func leftOf(v predict.Vec3) predict.Vec3 { return predict.Vec3{X: -v.Y, Y: v.X} }

// between draws a time evenly from a range of seconds.
func between(rng *rand.Rand, least, most float64) time.Duration {
	return time.Duration((least + rng.Float64()*(most-least)) * float64(time.Second))
}

// walker is a player's movement on foot.
type walker struct {
	at            time.Duration // of pos and vel
	pos, vel, acc predict.Vec3
	push          time.Duration // for how long acc lasts
	wish          predict.Vec3  // the velocity that it has chosen
	chooseAt      time.Duration
}

func (w *walker) state(now time.Duration) predict.State {
	t, pushed := (now - w.at).Seconds(), min(now-w.at, w.push).Seconds()
	return predict.State{
		Pos: w.pos.Add(w.vel.Scale(t)).Add(w.acc.Scale(pushed * (t - pushed/2))),
		Vel: w.vel.Add(w.acc.Scale(pushed)),
	}
}

// choose picks how to move next, if it is time to. Strafing is across the yaw.
func (w *walker) choose(rng *rand.Rand, now time.Duration, yaw float64) {
	if now < w.chooseAt {
		return
	}
	switch rng.IntN(4) {
	case 0:
		w.wish, w.chooseAt = predict.Vec3{}, now+between(rng, 0.5, 2)
	case 1:
		w.wish, w.chooseAt = heading(rng.Float64()*2*math.Pi).Scale(runSpeed), now+between(rng, 1, 3)
	default:
		side := float64(2*rng.IntN(2) - 1)
		w.wish, w.chooseAt = leftOf(heading(yaw)).Scale(side*strafeSpeed), now+between(rng, 0.3, 1)
	}
}

// step speeds the walker toward its wish, and turns it back at the field's edge.
func (w *walker) step(now time.Duration, field square) {
	s := w.state(now)
	w.at, w.pos, w.vel = now, s.Pos, s.Vel
	if math.Abs(w.pos.X) > field.side/2 {
		w.wish.X = math.Copysign(w.wish.X, -w.pos.X)
	}
	if math.Abs(w.pos.Y) > field.side/2 {
		w.wish.Y = math.Copysign(w.wish.Y, -w.pos.Y)
	}
	change := w.wish.Sub(w.vel)
	if w.push = time.Duration(change.Len() / acceleration * float64(time.Second)); w.push > 0 {
		w.acc = change.Scale(1 / w.push.Seconds())
	} else {
		w.vel = w.wish
	}
}

// truck is a driver's movement.
type truck struct {
	at        time.Duration // of pos and yaw
	pos       predict.Vec3
	yaw, turn float64
	chooseAt  time.Duration
}

func (t *truck) state(now time.Duration) predict.State {
	elapsed := (now - t.at).Seconds()
	yaw := t.yaw + t.turn*elapsed
	// Over one tick, the chord of the arc is as long as the arc.
	return predict.State{Pos: t.pos.Add(heading((t.yaw + yaw) / 2).Scale(truckSpeed * elapsed)), Vel: heading(yaw).Scale(truckSpeed), Yaw: yaw}
}

// step holds the wheel at random for 1 to 3 s, or hard over when the edge is ahead.
func (t *truck) step(rng *rand.Rand, now time.Duration, field square) {
	s := t.state(now)
	t.at, t.pos, t.yaw = now, s.Pos, math.Remainder(s.Yaw, 2*math.Pi)
	forward := heading(t.yaw)
	ahead := t.pos.Add(forward.Scale(1.5 * truckSpeed / truckTurn))
	switch {
	case max(math.Abs(ahead.X), math.Abs(ahead.Y)) > field.side/2 && forward.Dot(ahead) > 0:
		t.turn, t.chooseAt = math.Copysign(truckTurn, -leftOf(forward).Dot(t.pos)), now
	case now >= t.chooseAt:
		t.turn, t.chooseAt = (2*rng.Float64()-1)*truckTurn, now+between(rng, 1, 3)
	}
}

// seated returns the place of a seat on a truck.
func seated(truck *predict.State, seat predict.Vec3) predict.Vec3 {
	forward := heading(truck.Yaw)
	return truck.Pos.Add(forward.Scale(seat.X)).Add(leftOf(forward).Scale(seat.Y))
}
