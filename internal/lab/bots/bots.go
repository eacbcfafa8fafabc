// Package bots moves made-up players about a square. They run, strafe, stop,
// turn and aim; they average 5 m/s, their heading drifts by about 0.7 rad a
// second, and they reflect at the walls.
package bots

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/throngnet/throng/predict"
)

// MeanSpeed is a bot's average speed in metres a second, stops included.
const MeanSpeed = 5

const (
	// Steering changes once a leg. Within one, velocity and angles are linear in
	// time, so a path does not depend on how often it is sampled.
	leg        = 125 * time.Millisecond
	legSeconds = float64(leg) / float64(time.Second)

	acceleration = 30   // m/s², as in a shooter
	turnRate     = 0.85 // rad/s, the standard deviation; the mean magnitude is 0.7
	lookRate     = 5    // rad/s at most
	runSpeed     = 5.88 // with strafing, stops and turns, this gives MeanSpeed
	strafeSpeed  = 5
)

// Arena is the square that bots stay in.
type Arena struct {
	Centre predict.Vec3
	Side   float64
}

// ArenaFor gives each of n players area square metres, around the origin.
func ArenaFor(n int, area float64) Arena { return Arena{Side: math.Sqrt(float64(n) * area)} }

// Fold maps a state on the open plane, relative to the arena's centre, into the
// arena, as if it had been reflected at each wall that it crossed.
func (a Arena) Fold(s predict.State) predict.State {
	var flipX, flipY bool
	s.Pos.X, flipX = fold(s.Pos.X, a.Side)
	s.Pos.Y, flipY = fold(s.Pos.Y, a.Side)
	if flipX {
		s.Vel.X, s.Yaw = -s.Vel.X, math.Pi-s.Yaw
	}
	if flipY {
		s.Vel.Y, s.Yaw = -s.Vel.Y, -s.Yaw
	}
	s.Pos = s.Pos.Add(a.Centre)
	s.Yaw = wrap(s.Yaw)
	return s
}

func fold(x, side float64) (folded float64, flipped bool) {
	if math.Abs(x) <= side/2 {
		return x, false
	}
	if side <= 0 {
		return 0, false
	}
	k := math.Floor(x/side + 0.5)
	if x -= k * side; int64(k)&1 != 0 {
		return -x, true
	}
	return x, false
}

func wrap(angle float64) float64 { return angle - 2*math.Pi*math.Floor(angle/(2*math.Pi)+0.5) }

// Bot is one player's movement. It holds no pointers, so a slice of them is
// free for the garbage collector.
type Bot struct {
	rng   rand.PCG
	start time.Duration // of this leg
	x, y  float64       // at start, on the open plane

	vx, vy, ax, ay       float32
	yaw, yawRate         float32
	pitch, pitchRate     float32
	heading, turn, speed float32
	aimYaw, aimPitch     float32 // aimYaw is relative to the heading

	gaitLegs, turnLegs uint8 // until the next choice
}

// New returns bot number index of a seed, at a random place in the arena.
func New(seed uint64, index int, arena Arena) Bot {
	b := NewAt(seed, index, arena, arena.Centre)
	b.x, b.y = (b.uniform()-0.5)*arena.Side, (b.uniform()-0.5)*arena.Side
	return b
}

// NewAt is New with a chosen starting place.
func NewAt(seed uint64, index int, arena Arena, at predict.Vec3) Bot {
	b := Bot{x: at.X - arena.Centre.X, y: at.Y - arena.Centre.Y}
	b.rng.Seed(seed, uint64(index)*0x9e3779b97f4a7c15)
	b.heading = float32(b.between(-math.Pi, math.Pi))
	b.yaw = b.heading
	b.steer()
	return b
}

// At returns the state at time t after the start. Times must not go back.
func (b *Bot) At(t time.Duration, arena Arena) predict.State { return arena.Fold(b.Free(t)) }

// Free is At without walls, relative to the arena's centre.
func (b *Bot) Free(t time.Duration) predict.State {
	for t-b.start >= leg {
		s := b.within(legSeconds)
		b.start += leg
		b.x, b.y = s.Pos.X, s.Pos.Y
		b.vx, b.vy = float32(s.Vel.X), float32(s.Vel.Y)
		b.yaw, b.pitch = float32(wrap(s.Yaw)), float32(s.Pitch)
		b.steer()
	}
	return b.within(float64(t-b.start) / float64(time.Second))
}

func (b *Bot) within(dt float64) predict.State {
	vx, vy, ax, ay := float64(b.vx), float64(b.vy), float64(b.ax), float64(b.ay)
	return predict.State{
		Pos:   predict.Vec3{X: b.x + (vx+ax*dt/2)*dt, Y: b.y + (vy+ay*dt/2)*dt},
		Vel:   predict.Vec3{X: vx + ax*dt, Y: vy + ay*dt},
		Yaw:   float64(b.yaw) + float64(b.yawRate)*dt,
		Pitch: float64(b.pitch) + float64(b.pitchRate)*dt,
	}
}

// steer sets the rates of the leg that begins.
func (b *Bot) steer() {
	if b.gaitLegs == 0 {
		b.chooseGait()
	}
	if b.turnLegs == 0 {
		b.turnLegs = b.legs(0.5, 2)
		// The sum of three uniform numbers is near enough to normal.
		b.turn = float32((b.uniform() + b.uniform() + b.uniform() - 1.5) * 2 * turnRate)
	}
	b.gaitLegs--
	b.turnLegs--
	b.heading = float32(wrap(float64(b.heading) + float64(b.turn)*legSeconds))

	sin, cos := math.Sincos(float64(b.heading))
	ax := (cos*float64(b.speed) - float64(b.vx)) / legSeconds
	ay := (sin*float64(b.speed) - float64(b.vy)) / legSeconds
	if a := math.Sqrt(ax*ax + ay*ay); a > acceleration {
		ax, ay = ax*acceleration/a, ay*acceleration/a
	}
	b.ax, b.ay = float32(ax), float32(ay)
	b.yawRate = float32(min(max(wrap(float64(b.heading+b.aimYaw-b.yaw))/legSeconds, -lookRate), lookRate))
	b.pitchRate = (b.aimPitch - b.pitch) * 4
}

func (b *Bot) chooseGait() {
	b.aimPitch = float32(b.between(-0.05, 0.05))
	switch u := b.uniform(); {
	case u < 0.55: // running
		b.gaitLegs = b.legs(1, 4)
		b.speed, b.aimYaw = float32(runSpeed*b.between(0.85, 1.15)), 0
	case u < 0.8:
		// Strafing: the body keeps its course and the eyes leave it.
		b.gaitLegs = b.legs(0.5, 2)
		b.speed, b.aimYaw = strafeSpeed, float32(math.Copysign(math.Pi/2, b.uniform()-0.5))
	default: // standing, and taking aim
		b.gaitLegs = b.legs(0.5, 1.75)
		b.speed, b.aimYaw = 0, float32(b.between(-1, 1))
	}
}

func (b *Bot) uniform() float64 { return float64(b.rng.Uint64()>>11) / (1 << 53) }

func (b *Bot) between(lo, hi float64) float64 { return lo + (hi-lo)*b.uniform() }

func (b *Bot) legs(lo, hi float64) uint8 { return uint8(b.between(lo, hi)/legSeconds + 0.5) }
