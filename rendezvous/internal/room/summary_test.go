package room

import (
	"testing"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
)

func TestPredictionError(t *testing.T) {
	const straight predict.Hint = 2
	running := predict.State{Vel: predict.Vec3{X: 5}}
	for _, c := range []struct {
		name        string
		was, is     predict.State
		gap         wire.Stamp
		least, most Odometer
	}{
		{"rest", predict.State{}, predict.State{}, 1000, 0, 0},
		{"as predicted", running, predict.State{Pos: predict.Vec3{X: 5}, Vel: running.Vel}, 1000, 1, 5},
		{"stopped long ago", running, predict.State{Pos: predict.Vec3{X: 1}}, 1000, 390, 410},
		{"stopped just now", running, predict.State{Pos: predict.Vec3{X: 0.3}}, 60, 200, 260},
		{"turned across the seam", predict.State{Yaw: 3}, predict.State{Yaw: -3}, 1000, 10, 12},
		{"crouched", predict.State{}, predict.State{Flags: 1}, 1000, changeError, changeError},
		{"flung", predict.State{}, predict.State{Pos: predict.Vec3{X: 1e6}}, 1000, maxError, maxError},
	} {
		was, is := wire.SampleOf(&c.was), wire.SampleOf(&c.is)
		was.Hint, is.Stamp = straight, c.gap
		if got := predictionError(&was, &is); got < c.least || got > c.most {
			t.Errorf("%s: %d cm, want %d to %d", c.name, got, c.least, c.most)
		}
	}
}
