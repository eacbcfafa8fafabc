package arena

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/peer"
)

func TestWallsStopDashesAndSight(t *testing.T) {
	l := levels[0]
	c := client{level: l}
	c.me.Pos = vec{X: 17, Y: 8}
	for frame := range 100 {
		c.move(input{X: 1, Dash: true}, peer.RoomTime(time.Hour).Add(time.Duration(frame)*100*time.Millisecond), 0.1)
	}
	if want := 19 - 0.7 - playerRadius; math.Abs(c.me.Pos.X-want) > 0.01 || l.canSee(c.me.Pos, vec{X: 22, Y: 8}) || !l.canSee(c.me.Pos, vec{X: 14, Y: 8}) {
		t.Fatalf("stopped at %v, want x = %v and no sight beyond", c.me.Pos, want)
	}
	g := newReferee(Rules{})
	if behind := (vec{X: 22, Y: 8}); g.reaches(ray{c.me.Pos, vec{X: 1}, 19}, behind, playerRadius+1) {
		t.Error("a shot went through the wall")
	}
}

func TestEveryLevelStopsThingsAtTheWallsThatItDraws(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, l := range levels {
		for _, p := range slices.Concat(spawns, l.Portals, l.Depots) {
			if !l.isClear(p) {
				t.Errorf("%v is in a wall", p)
			}
		}
		for range 500 {
			p := vec{X: (2*rng.Float64() - 1) * l.HalfWidth, Y: (2*rng.Float64() - 1) * l.HalfHeight}
			want := min(l.HalfWidth-math.Abs(p.X), l.HalfHeight-math.Abs(p.Y))
			for _, w := range l.Walls {
				want = min(want, w.away(p).Len()-w.Radius)
			}
			gap, out := l.clearance(p)
			if nearer, _ := l.clearance(p.Sub(out.Scale(1e-3))); math.Abs(gap-want) > 1e-9 || math.Abs(gap-nearer-1e-3) > 1e-6 {
				t.Fatalf("at %v the gap is %v by %v, want %v", p, gap, out, want)
			}
		}
	}
	if sizeFor(FullHouse) != len(levels)-1 {
		t.Error("a full house does not get the largest level")
	}
}
