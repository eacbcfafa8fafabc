package grid

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/throngnet/throng/predict"
)

func byDistance(a, b Hit) int {
	return cmp.Or(cmp.Compare(a.Dist2, b.Dist2), cmp.Compare(a.Handle, b.Handle))
}

func TestSearchesMatchAFullScan(t *testing.T) {
	for name, world := range map[string]struct{ centre, spread float64 }{
		"one point": {3, 0}, "crowd": {0, 100}, "thin": {0, 50_000},
		"far corner": {-predict.MaxCoordinate + 200, 200}, "everywhere": {0, predict.MaxCoordinate},
	} {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 2))
			axis := func() float64 { return math.Round((world.centre+world.spread*(2*rng.Float64()-1))*64) / 64 }
			somewhere := func() predict.Vec3 { return predict.Vec3{X: axis(), Y: axis(), Z: axis()} }
			var g Grid
			truth := map[Handle]predict.Vec3{}
			for range 100 {
				for range 40 {
					if h := Handle(rng.IntN(400)); rng.IntN(4) == 0 {
						g.Remove(h)
						delete(truth, h)
					} else {
						truth[h] = somewhere()
						g.Move(h, truth[h])
					}
				}
				checkSearches(t, &g, truth, somewhere(), 2*world.spread*rng.Float64(), 1+rng.IntN(350))
			}
			for h := range truth {
				g.Remove(h)
			}
			if g.Len() != 0 || len(g.occupied) != 1 {
				t.Errorf("emptied, it has %d things and %d chunks", g.Len(), len(g.occupied))
			}
		})
	}
}

func checkSearches(t *testing.T, g *Grid, truth map[Handle]predict.Vec3, centre predict.Vec3, radius float64, k int) {
	t.Helper()
	var all, within []Hit
	counts := map[Key]int{}
	for h, pos := range truth {
		if !g.Has(h) || g.Position(h) != pos {
			t.Fatalf("%d is not at %v", h, pos)
		}
		counts[KeyAt(pos)]++
		hit := Hit{h, Dist2(centre, pos)}
		if all = append(all, hit); pos.Sub(centre).Len() <= radius {
			within = append(within, hit)
		}
	}
	for key, n := range counts {
		if g.Count(key) != n {
			t.Fatalf("chunk %x counts %d, want %d", key, g.Count(key), n)
		}
	}
	slices.SortFunc(all, byDistance)
	slices.SortFunc(within, byDistance)
	got := g.Within(nil, centre, radius)
	slices.SortFunc(got, byDistance)
	if g.Len() != len(all) || !slices.Equal(got, within) {
		t.Fatalf("within %v of %v: got %d, want %d", radius, centre, len(got), len(within))
	}
	if got := g.Nearest(nil, centre, k, math.Inf(1)); !slices.Equal(got, all[:min(k, len(all))]) {
		t.Fatalf("the nearest %d to %v differ from a full scan's", k, centre)
	}
	if k <= len(all) {
		least := truth[all[k-1].Handle].Sub(centre).Len()
		if r := g.RadiusFor(centre, k); r > least*(1+1e-6)+math.Sqrt(3)*ChunkSize+2 {
			t.Fatalf("RadiusFor gives %v where %v would do", r, least)
		}
	}
}

func TestPositionsOutOfRangeSitOnTheEdge(t *testing.T) {
	var g Grid
	g.Move(0, predict.Vec3{X: math.Inf(1), Y: -1e30, Z: math.NaN()})
	if p := g.Position(0); p.X != predict.MaxCoordinate || p.Y != -predict.MaxCoordinate || math.IsNaN(p.Z) {
		t.Errorf("it is at %v", p)
	}
	if len(g.Within(nil, predict.Vec3{}, math.NaN())) != 0 || len(g.Within(nil, predict.Vec3{}, math.Inf(1))) != 1 {
		t.Error("a NaN radius must hold nothing, and an infinite one everything")
	}
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	var g Grid
	var hits []Hit
	lap := func() {
		for step := range 8 {
			for h := range Handle(100) {
				g.Move(h, predict.Vec3{X: float64(h%10)*30 + float64(step)*20, Y: float64(h/10) * 30})
			}
			hits = g.Nearest(hits[:0], predict.Vec3{}, 30, math.Inf(1))
		}
	}
	for range 50 {
		lap()
	}
	if n := testing.AllocsPerRun(10, lap); n != 0 {
		t.Errorf("%v allocations a lap", n)
	}
}
