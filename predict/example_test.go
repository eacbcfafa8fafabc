package predict_test

import (
	"fmt"
	"math"
	"time"

	"github.com/throngnet/throng/predict"
)

// Dead reckoning over a transport of the game's own. A runner is sent twice a
// second with 100 ms of delay, turns a corner, and is drawn in every frame.
func Example() {
	const frame, period, delay = 20 * time.Millisecond, 500 * time.Millisecond, 100 * time.Millisecond
	type packet struct {
		sampled time.Duration // a real transport converts this to the viewer's clock
		state   predict.State
		hint    predict.Hint
	}
	var inFlight []packet

	model, err := predict.NewModel(predict.Linear, nil, predict.Space{})
	if err != nil {
		panic(err)
	}
	source := predict.NewSource(model) // at the sender
	var track predict.Track            // at the viewer

	runner := predict.State{Vel: predict.Vec3{X: 5}}
	for now := time.Duration(0); now <= 1600*time.Millisecond; now += frame {
		if now == 800*time.Millisecond {
			runner.Vel = predict.Vec3{Y: 5}
		}
		source.Observe(now, now, &runner)
		if now%period == 0 {
			state, hint := source.Outgoing(now, period)
			inFlight = append(inFlight, packet{now, state, hint})
		}

		for ; len(inFlight) > 0 && inFlight[0].sampled+delay <= now; inFlight = inFlight[1:] {
			p := inFlight[0]
			track.Update(model, &predict.Update{State: p.state, Hint: p.hint, Sampled: p.sampled, Arrived: now, Distance: 20})
		}
		if now >= 800*time.Millisecond && now%(200*time.Millisecond) == 0 {
			var drawn predict.State
			track.Draw(model, now, &drawn)
			fmt.Printf("%.1f s: at %.1f, drawn at %.1f\n", now.Seconds(), runner.Pos, drawn.Pos)
		}
		runner.Pos = runner.Pos.Add(runner.Vel.Scale(frame.Seconds()))
	}
	// Output:
	// 0.8 s: at {4.0 0.0 0.0}, drawn at {4.0 0.0 0.0}
	// 1.0 s: at {4.0 1.0 0.0}, drawn at {5.0 0.0 0.0}
	// 1.2 s: at {4.0 2.0 0.0}, drawn at {5.3 0.7 0.0}
	// 1.4 s: at {4.0 3.0 0.0}, drawn at {4.6 2.4 0.0}
	// 1.6 s: at {4.0 4.0 0.0}, drawn at {4.0 4.0 0.0}
}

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
