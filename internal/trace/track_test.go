package trace

import (
	"math"
	"testing"
	"time"

	"github.com/throngnet/throng/predict"
)

func TestAt(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		name     string
		at       time.Duration
		pos, vel predict.Vec3
	}{
		{"before the start", -ms, predict.Vec3{X: 1, Y: 2, Z: 0.5}, predict.Vec3{}},
		{"within the first frame", 10 * ms, predict.Vec3{X: 1.04, Y: 2, Z: 0.5}, predict.Vec3{X: 4}},
		{"at a corner, which is not foreseen", 500 * ms, predict.Vec3{X: 3, Y: 2, Z: 0.5}, predict.Vec3{X: 4}},
		{"half a frame past it", 500*ms + frame/2, predict.Vec3{X: 3, Y: 2 + 6.0/64, Z: 0.5}, predict.Vec3{X: 2, Y: 3}},
		{"after the end", time.Hour, predict.Vec3{X: 3, Y: 5, Z: 0.5}, predict.Vec3{Y: 6}},
	} {
		if s := sample[0].At(c.at); s.Pos.Sub(c.pos).Len()+s.Vel.Sub(c.vel).Len() > 1e-9 {
			t.Errorf("%s: at %v going %v, want %v going %v", c.name, s.Pos, s.Vel, c.pos, c.vel)
		}
	}
	if yaw := sample[1].At(125 * ms).Yaw; math.Abs(yaw-175*degree) > 1e-9 {
		t.Errorf("a quarter of the way from 170° to -170° is %v°", yaw/degree)
	}
}
