package main

import (
	"encoding/binary"
	"math"

	"github.com/throngnet/throng/predict"
)

// Lengths are in metres. The arena is a disc around the origin, with y down as on a canvas.
const (
	arenaRadius = 90.0
	cruiseSpeed = 8.0  // a second
	boostSpeed  = 15.0 // a second
	turnRate    = 3.6  // radians a second
	maxLength   = 250.0
	// eatReach is how far beyond its own radius a head takes food.
	eatReach = 0.9

	maxPlayers = 128
)

var space = predict.Space{Axes: predict.Screen}

// A player's fields.
const (
	fieldName = "name"
	// fieldSize is a [size], which the server writes. A snake is alive while it has one.
	fieldSize = "size"
	// fieldBody is the trail of the head, which its owner appends to: see body.go.
	fieldBody = "body"
)

// fieldLeaders is the room's leaderboard, a list of [leader] in JSON.
const fieldLeaders = "leaders"

// flagBoosting is the bit of a state's flags that makes a snake glow.
const flagBoosting = 1

// arena is what the page needs before it joins.
type arena struct {
	URL          string  `json:"url"`
	Radius       float64 `json:"radius"`
	CruiseSpeed  float64 `json:"cruiseSpeed"`
	BoostSpeed   float64 `json:"boostSpeed"`
	TurnRate     float64 `json:"turnRate"`
	EatReach     float64 `json:"eatReach"`
	PointSpacing float64 `json:"pointSpacing"`
}

func describeArena(url string) arena {
	return arena{url, arenaRadius, cruiseSpeed, boostSpeed, turnRate, eatReach, pointSpacing}
}

// size is a snake's score, and all that grows with it.
type size struct{ score, length, radius, view float64 }

func sizeOf(score float64) size {
	score = min(math.Floor(score), math.MaxUint16)
	length := min(6+0.4*score, maxLength)
	grown := math.Sqrt(length / maxLength)
	return size{score: score, length: length, radius: 0.4 + grown, view: 24 + 44*grown}
}

// encode gives four 16-bit numbers, with the lengths in centimetres.
func (s size) encode() (b []byte) {
	for _, n := range []float64{s.score, 100 * s.length, 100 * s.radius, 100 * s.view} {
		b = binary.BigEndian.AppendUint16(b, uint16(n))
	}
	return b
}

// decodeSize takes what Field returns.
func decodeSize(b []byte, ok bool) (_ size, alive bool) {
	if !ok {
		return size{}, false
	}
	number := func(i int) float64 { return float64(binary.BigEndian.Uint16(b[2*i:])) }
	return size{number(0), number(1) / 100, number(2) / 100, number(3) / 100}, true
}

// towards is the unit vector of a heading.
func towards(heading float64) predict.Vec3 {
	sin, cos := math.Sincos(heading)
	return predict.Vec3{X: cos, Y: sin}
}

func headingOf(v predict.Vec3) float64 { return math.Atan2(v.Y, v.X) }
