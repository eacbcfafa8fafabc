// Package curve is the arithmetic of the auto predictor: the path that a hint
// names. docs/protocol/prediction.md specifies it.
package curve

import "math"

// Shape is a path from a position and a velocity, in seconds of that velocity.
type Shape struct {
	Ahead float32 // along the horizontal velocity
	Left  float32 // along the horizontal velocity turned a quarter left
	Up    float32 // along the vertical velocity
}

var reach = [8]float32{2, 0.25, 0.4, 0.6, 0.9, 1.4, 3.5, 8}

// At returns the displacement after t seconds, and its derivative.
func At(hint uint8, t float32) (pos, vel Shape) {
	u := t / reach[hint&7]
	k := 1 / float32(math.Sqrt(float64(1+u*u)))
	f, df := t*k, k*k*k
	return Shape{f, 0, f}, Shape{df, 0, df}
}
