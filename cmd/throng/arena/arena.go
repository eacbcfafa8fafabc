// Package arena is the game behind "throng play": a top-down shooter written
// against Throng's public packages alone, to be read and copied.
//
//   - client.go is a player's game loop. Start there.
//   - referee.go and monsters.go are the game's code in the server.
//   - messages.go is all that the two say to each other.
//   - bot.go plays the same client, and web.go lets a browser play it.
//
// Players own their movement and judge their own aim, so both feel instant. The
// server owns health, score and monsters, and checks each hit that is claimed.
package arena

import (
	"math"
	"time"

	"github.com/throngnet/throng/predict"
)

// version keeps builds with different rules out of each other's rooms.
const version = "arena-1"

// The game works in a canvas's axes: metres, with y down the screen.
var space = predict.Space{Axes: predict.Screen}

type vec = predict.Vec3

const (
	playerRadius = 0.6
	fullHealth   = 100
	runSpeed     = 8.5
	dashSpeed    = 26
	dashTime     = 170 * time.Millisecond
	dashEvery    = 1300 * time.Millisecond
	flagDashing  = 1 // in State.Flags
)

// weapon is an index into weapons.
type weapon uint8

const (
	blaster weapon = iota
	scatter
	railgun
)

var weapons = [...]struct {
	name            string
	every           time.Duration
	pellets, damage int
	spread, reach   float64 // radians between pellets; metres
	pierces         int     // how many things one pellet can hit
}{
	blaster: {"Blaster", 150 * time.Millisecond, 1, 10, 0, 19, 1},
	scatter: {"Scatter", 380 * time.Millisecond, 7, 9, 0.085, 12, 1},
	railgun: {"Railgun", 600 * time.Millisecond, 1, 45, 0, 30, 6},
}

// The kinds of entity. They index kinds.
const (
	crawler = iota
	spitter
	boss
	orb
	gem
	medkit
	scatterCrate
	railCrate
)

var kinds = [...]struct {
	name          string
	radius, speed float64
	health        int // zero for what cannot be shot
	damage, score int
}{
	crawler:      {"crawler", 0.55, 5.2, 20, 10, 5},
	spitter:      {"spitter", 0.8, 2.8, 50, 15, 15},
	boss:         {"boss", 2.1, 2.2, 1200, 25, 200},
	orb:          {name: "orb", radius: 0.3, speed: 9, damage: 10},
	gem:          {name: "gem", radius: 0.6, score: 10},
	medkit:       {name: "medkit", radius: 0.7},
	scatterCrate: {name: "scatter", radius: 0.7},
	railCrate:    {name: "railgun", radius: 0.7},
}

// wall is a line with a thickness and round ends, which things slide along.
type wall struct {
	A, B   vec
	Radius float64
}

// The floor runs from -halfWidth to halfWidth, and likewise in height.
const halfWidth, halfHeight = 36, 24

var (
	walls = mirrored(
		wall{vec{X: 6, Y: 6}, vec{X: 10, Y: 4}, 0.7},
		wall{vec{X: 19, Y: 5}, vec{X: 19, Y: 11}, 0.7},
		wall{vec{X: 6, Y: 16}, vec{X: 13, Y: 16}, 0.7},
		wall{vec{X: 28, Y: 12}, vec{X: 28, Y: 12}, 1.8},
	)
	spawns  = []vec{{X: -24}, {X: 24}, {Y: -20}, {Y: 20}, {X: -14, Y: -10}, {X: 14, Y: 10}, {X: -14, Y: 10}, {X: 14, Y: -10}}
	portals = []vec{{X: -32, Y: -20}, {X: 32, Y: 20}, {X: -32, Y: 20}, {X: 32, Y: -20}}
	depots  = []vec{{}, {X: -32}, {X: 32}, {Y: -12}, {Y: 12}, {X: -20, Y: -19}, {X: 20, Y: 19}, {X: -20, Y: 19}, {X: 20, Y: -19}}
)

// mirrored copies a quarter of the map into the other three.
func mirrored(quarter ...wall) (all []wall) {
	for _, by := range []vec{{X: 1, Y: 1}, {X: -1, Y: 1}, {X: 1, Y: -1}, {X: -1, Y: -1}} {
		for _, w := range quarter {
			all = append(all, wall{vec{X: w.A.X * by.X, Y: w.A.Y * by.Y}, vec{X: w.B.X * by.X, Y: w.B.Y * by.Y}, w.Radius})
		}
	}
	return all
}

// clearance returns how far p is from the nearest wall, and the way out from it.
func clearance(p vec) (gap float64, out vec) {
	gap, out = halfWidth-math.Abs(p.X), vec{X: math.Copysign(1, -p.X)}
	if g := halfHeight - math.Abs(p.Y); g < gap {
		gap, out = g, vec{Y: math.Copysign(1, -p.Y)}
	}
	for _, w := range walls {
		along := w.B.Sub(w.A)
		t := min(max(p.Sub(w.A).Dot(along)/max(along.Dot(along), 1e-9), 0), 1)
		away := p.Sub(w.A.Add(along.Scale(t)))
		if g := away.Len() - w.Radius; g < gap {
			gap, out = g, unit(away)
		}
	}
	return gap, out
}

// outOfWalls pushes a disc clear, and takes from its velocity what led into the wall.
func outOfWalls(s predict.State, radius float64) predict.State {
	for range 2 { // a corner has two walls
		if gap, out := clearance(s.Pos); gap < radius {
			s.Pos = s.Pos.Add(out.Scale(radius - gap))
			s.Vel = s.Vel.Sub(out.Scale(min(s.Vel.Dot(out), 0)))
		}
	}
	return s
}

// sight returns how far a ray goes before a wall, up to reach.
func sight(from, dir vec, reach float64) float64 {
	for d := 0.0; d < reach; {
		gap, _ := clearance(from.Add(dir.Scale(d)))
		if gap < 0.05 {
			return d
		}
		d += gap
	}
	return reach
}

func canSee(from, to vec) bool {
	d := distance(from, to)
	return sight(from, unit(to.Sub(from)), d) >= d-0.1
}

// around bends a heading along a wall that is in its way.
func around(pos, dir vec, radius float64) vec {
	gap, out := clearance(pos)
	if gap > radius+0.8 || dir.Dot(out) > 0 {
		return dir
	}
	along := vec{X: -out.Y, Y: out.X}
	return along.Scale(math.Copysign(1, along.Dot(dir)))
}

func unit(v vec) vec            { return v.Scale(1 / max(v.Len(), 1e-9)) }
func distance(a, b vec) float64 { return a.Sub(b).Len() }
func heading(yaw float64) vec   { return space.Facing(yaw, 0) }
func yawOf(v vec) float64       { return math.Atan2(v.Y, v.X) }
