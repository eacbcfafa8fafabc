// Package curve is the arithmetic of the auto predictor: the path that a hint
// names. docs/protocol/prediction.md specifies it.
package curve

import "math"

// A reach is how far a player gets, in seconds of its velocity. A hint holds an
// index into Level in its low three bits, and one into Rise in the next two.
var (
	Level = [8]float32{2.5, 5, 100, 0.2, 0.4, 0.6, 1, 1.5}
	// Rise[0] stands for the level reach: flight is alike in all directions.
	Rise = [4]float32{0, 0.1, 0.2, 0.4}
)

// Stalled is the hint that, with a velocity of zero, says that the sender's game
// has just stopped giving states. At rest, every hint names the same path.
const Stalled = 31

// Hint packs the two indexes.
func Hint(level, rise int) uint8 { return uint8(level | rise<<3) }

// Shape holds a factor for the horizontal velocity and one for the vertical.
type Shape struct{ Level, Rise float32 }

var inverse = func() (inv [32]Shape) {
	for hint := range inv {
		inv[hint] = Shape{1 / Level[hint&7], 1 / Level[hint&7]}
		if hint>>3 != 0 {
			inv[hint].Rise = 1 / Rise[hint>>3]
		}
	}
	return inv
}()

// Damping returns, for each axis, k such that after t seconds a player has
// moved by t·k times its first velocity, and has k³ times that velocity.
func Damping(hint uint8, t float32) Shape {
	inv := inverse[hint&31]
	u, w := t*inv.Level, t*inv.Rise
	a, b := sqrt(1+u*u), sqrt(1+w*w)
	r := 1 / (a * b) // one division serves both
	return Shape{r * b, r * a}
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
