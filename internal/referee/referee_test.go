package referee

import (
	"math"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
)

func at(seconds float64) game.RoomTime { return game.RoomTime(1e18).Add(time.Duration(seconds * 1e9)) }

func seenAt(when game.RoomTime, pos predict.Vec3) *wire.Sample {
	s := wire.SampleOf(&predict.State{Pos: pos})
	s.Stamp = wire.StampOf(when)
	return &s
}

// circling is a player who runs round a circle of 10 m.
func circling(speed, t float64) predict.State {
	sin, cos := math.Sincos(speed * t / 10)
	return predict.State{Pos: predict.Vec3{X: 10 * cos, Y: 10 * sin}, Vel: predict.Vec3{X: -speed * sin, Y: speed * cos}}
}

func TestRunningAtTheLimitPassesAtEveryRate(t *testing.T) {
	for _, hz := range []float64{0.125, 1, 16, 64} {
		var s Speed
		for i := range 2000 {
			when := float64(i) / hz
			p := circling(7, when).Pos
			p.X, p.Y = math.Round(p.X*64)/64, math.Round(p.Y*64)/64
			if !s.Allow(7, seenAt(at(when), p)) {
				t.Fatalf("refused at %v s, reporting at %v Hz", when, hz)
			}
		}
	}
}

func TestSmallHopsGainNothing(t *testing.T) {
	for _, hz := range []float64{16, 1000} {
		var s Speed
		var x float64
		s.Allow(5, seenAt(at(0), predict.Vec3{}))
		for i := range int(10 * hz) {
			for s.Allow(5, seenAt(at(float64(i)/hz), predict.Vec3{X: x + 0.04})) {
				x += 0.04
			}
		}
		if x < 50 || x > 55 {
			t.Errorf("hopping at %v Hz covered %.1f m in 10 s under a limit of 5 m/s", hz, x)
		}
	}
}

func TestRestingSavesNoJump(t *testing.T) {
	var s Speed
	for i := range 60 {
		s.Allow(5, seenAt(at(float64(i)), predict.Vec3{}))
	}
	far := predict.Vec3{X: 20}
	if s.Allow(5, seenAt(at(60), far)) {
		t.Error("a jump passed")
	}
	if !s.Allow(5, seenAt(at(63), far)) {
		t.Error("still refused after there was time to walk there")
	}
	s.Place(at(63), predict.Vec3{X: 900})
	if !s.Allow(5, seenAt(at(63.1), predict.Vec3{X: 901})) || s.Allow(5, seenAt(at(63.2), far)) {
		t.Error("Place did not move the player")
	}
}

func TestHistoryFollowsACurve(t *testing.T) {
	var h History
	for i := range 41 {
		h.Add(at(float64(i)/4), circling(7, float64(i)/4), false)
	}
	for when := 8.5; when <= 10; when += 0.03 {
		got, ok := h.At(at(when))
		if miss := got.Pos.Sub(circling(7, when).Pos).Len(); !ok || miss > 0.001 {
			t.Fatalf("at %v s: %v, %v m off", when, ok, miss)
		}
	}
	if _, ok := h.At(at(8)); ok || len(h.states) > 8 {
		t.Errorf("it keeps %d states, beyond its span", len(h.states))
	}
}

func TestHistoryDistrustsTeleportsAndVelocities(t *testing.T) {
	var h History
	h.Add(at(0), predict.State{Vel: predict.Vec3{Y: 2000}}, false)
	h.Add(at(0.5), predict.State{Pos: predict.Vec3{X: 1}}, false)
	h.Add(at(1), predict.State{Pos: predict.Vec3{X: 500}}, true)
	h.Add(at(0.9), predict.State{Pos: predict.Vec3{X: 77}}, false) // late
	if s, _ := h.At(at(0.25)); s.Pos.Len() > 1 {
		t.Errorf("a claimed velocity moved the player to %v", s.Pos)
	}
	if s, _ := h.At(at(0.99)); s.Pos.X != 1 {
		t.Errorf("the player slid to %v before its teleport", s.Pos)
	}
}
