// Package arena is the game behind "throng play": a top-down shooter written
// against Throng's public packages alone, to be read and copied.
//
//   - client.go is a player's game loop, and shooting.go its gun. Start there.
//   - referee.go is the game's code in the server, with lobby.go for who is in it,
//     round.go for the clock, hits.go for judging shots, and monsters.go.
//   - messages.go is all that the two say to each other, and level.go the map.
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
const version = "arena-2"

// The game works in a canvas's axes: metres, with y down the screen.
var space = predict.Space{Axes: predict.Screen}

type vec = predict.Vec3

const (
	playerRadius = 0.6
	pelletRadius = 0.2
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

func unit(v vec) vec            { return v.Scale(1 / max(v.Len(), 1e-9)) }
func distance(a, b vec) float64 { return a.Sub(b).Len() }
func heading(yaw float64) vec   { return space.Facing(yaw, 0) }
func yawOf(v vec) float64       { return math.Atan2(v.Y, v.X) }
