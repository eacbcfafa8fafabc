package predict_test

import (
	"fmt"
	"math"
	"time"

	"github.com/throngnet/throng/predict"
)

// A Unity game says so once, in peer.Config.Space, and keeps its own axes.
func ExampleSpace() {
	unity := predict.Space{Axes: predict.YUpLeft}
	fmt.Printf("yaw 0 faces %.0f\n", unity.Facing(0, 0))
	fmt.Printf("a quarter turn faces %.0f\n", unity.Facing(math.Pi/2, 0))
	fmt.Printf("up is %.0f on the network\n", unity.ToVec(predict.Vec3{Y: 1}))
	// Output:
	// yaw 0 faces {0 0 1}
	// a quarter turn faces {1 0 0}
	// up is {0 0 1} on the network
}

// ballistic predicts a fall while the game's first flag says "in the air".
type ballistic struct{}

func (ballistic) Predict(s predict.State, _ predict.Hint, age time.Duration) predict.State {
	t := min(age.Seconds(), 2)
	s.Pos = s.Pos.Add(s.Vel.Scale(t))
	if s.Flags&1 != 0 {
		s.Pos.Z -= 9.8 * t * t / 2
		s.Vel.Z -= 9.8 * t
	}
	return s
}

func ExamplePredictor() {
	jump := predict.State{Vel: predict.Vec3{X: 5, Z: 6}, Flags: 1}
	for _, p := range []predict.Predictor{predict.Hold, predict.Linear, ballistic{}} {
		fmt.Printf("%.1f\n", p.Predict(jump, 0, time.Second).Pos)
	}
	// Output:
	// {0.0 0.0 0.0}
	// {5.0 0.0 6.0}
	// {5.0 0.0 1.1}
}

func ExampleConstraint() {
	// For peer.Config.Constrain: nobody is drawn under the ground.
	var ground predict.Constraint = func(_ predict.Vec3, drawn predict.State) predict.State {
		if drawn.Pos.Z < 0 {
			drawn.Pos.Z, drawn.Vel.Z = 0, 0
		}
		return drawn
	}
	falling := predict.State{Pos: predict.Vec3{Z: 1}, Vel: predict.Vec3{X: 2, Z: -4}}
	fmt.Println(ground(falling.Pos, predict.Linear.Predict(falling, 0, time.Second)).Pos)
	// Output: {2 0 0}
}
