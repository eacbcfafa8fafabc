package attention

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

type firingRange struct {
	crosshair
	subjects []tiers.Subject
	now      time.Duration
	off      float64 // how far off every picture may be
}

func (r *firingRange) drawn(i players.Index) *predict.State {
	return &predict.State{Pos: r.subjects[i].Pos}
}
func (r *firingRange) doubt(players.Index) float64 { return r.off }

func newFiringRange(places ...predict.Vec3) *firingRange {
	r := &firingRange{crosshair: crosshair{places: make([]place, len(places))}}
	for i, pos := range places {
		r.place(0, players.Index(i), &predict.State{Pos: pos})
		r.subjects = append(r.subjects, tiers.Subject{Present: true, Pos: pos})
	}
	return r
}

// look takes one sample, at so many degrees from east.
func (r *firingRange) look(degrees, reach float64) (changed bool) {
	view := tiers.View{Dir: predict.Space{}.Facing(degrees*math.Pi/180, 0).Scale(3), Range: reach}
	r.now += aimEvery
	return r.sample(r.now, view, r.subjects, r)
}

func TestTheCrosshairChoosesByAngle(t *testing.T) {
	far, near := predict.Vec3{X: 150}, predict.Vec3{X: 10}
	for name, c := range map[string]struct {
		a, b  predict.Vec3
		reach float64
		want  [2]tiers.Aim
	}{
		"a far player past a near one": {far, predict.Vec3{X: 30, Y: 1.2}, 0, [2]tiers.Aim{tiers.AimOn}},
		"the edge of a near body":      {predict.Vec3{X: 5, Y: 0.25}, predict.Vec3{X: 150, Y: 3}, 0, [2]tiers.Aim{tiers.AimOn}},
		"two nearly in line":           {far, predict.Vec3{X: 100, Y: 0.4}, 0, [2]tiers.Aim{tiers.AimOn, tiers.AimBeside}},
		"a ray that ends on a body":    {far, near, 9.6, [2]tiers.Aim{1: tiers.AimOn}},
		"behind and above":             {predict.Vec3{X: -5}, predict.Vec3{X: 50, Z: 5}, 0, [2]tiers.Aim{}},
	} {
		r := newFiringRange(c.a, c.b)
		r.look(0, c.reach)
		r.look(0, c.reach)
		if got := [2]tiers.Aim{r.subjects[0].Aim, r.subjects[1].Aim}; got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestASweepingViewAimsAtNobody(t *testing.T) {
	r := newFiringRange(predict.Vec3{X: 150})
	for degrees := -10.0; degrees < 10; degrees += 2 {
		if r.look(degrees, 0) {
			t.Fatalf("the aim changed at %v°", degrees)
		}
	}
}

func TestAnUnsteadyAimHoldsUntilItLeaves(t *testing.T) {
	r, rng := newFiringRange(predict.Vec3{X: 150}), rand.New(rand.NewPCG(1, 1))
	r.look(0, 0)
	r.look(0, 0)
	for range 200 {
		if r.look(0.3*rng.NormFloat64(), 0); r.subjects[0].Aim != tiers.AimOn {
			t.Fatal("the target was lost")
		}
	}
	for range 12 {
		r.look(90, 0)
	}
	if r.subjects[0].Aim != tiers.AimNone || len(r.candidates) > 0 {
		t.Errorf("after looking away: %+v", r.candidates)
	}
}

func TestAStalePlayerIsAimedAtOnceItIsFreshOrHasBeenFollowed(t *testing.T) {
	for name, c := range map[string]struct {
		off     float64
		moves   bool // Its fresh state puts it elsewhere, and the aim stays.
		samples int
		want    tiers.Aim
	}{
		"still stale":           {off: 3, samples: 3, want: tiers.AimStale},
		"fresh":                 {samples: 1, want: tiers.AimOn},
		"fresh, and elsewhere":  {moves: true, samples: 1, want: tiers.AimStale},
		"followed, never fresh": {off: 3, samples: 6, want: tiers.AimOn},
	} {
		r := newFiringRange(predict.Vec3{X: 150})
		r.off = 3
		r.look(0, 0)
		r.look(0, 0)
		if r.off = c.off; c.moves {
			r.subjects[0].Pos.Y = 5
		}
		for range c.samples {
			r.look(0, 0)
		}
		if got := r.subjects[0].Aim; got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAStalePlayerIsAimedAtAsSoonAsTheAimTurnsAfterIt(t *testing.T) {
	r := newFiringRange(predict.Vec3{X: 150})
	r.off = 3
	r.look(0, 0)
	r.look(0, 0)
	r.subjects[0].Pos.Y = 150 * math.Tan(2*math.Pi/180)
	if r.look(2, 0); r.subjects[0].Aim != tiers.AimOn {
		t.Errorf("got %v", r.subjects[0].Aim)
	}
}
