package grid

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEveryProcessorMeasuresAlike(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		spread := int32(1) << rng.IntN(31)
		somewhere := func() point { return point{rng.Int32N(spread), rng.Int32N(spread), rng.Int32N(spread)} }
		runs, total := make([][]member, rng.IntN(5)), 0
		for i := range runs {
			run := make([]member, 3*block) // what lies past its end must not count
			for j := range run {
				run[j] = member{somewhere(), rng.Uint32()}
			}
			runs[i] = run[:rng.IntN(len(run)+1)]
			total += len(runs[i])
		}
		centre := somewhere()
		r := reach{centre, centre.dist2(somewhere()), rng.Int32N(spread) * rng.Int32N(2)}
		got, want := make([]Hit, total+block), make([]Hit, total+block)
		got, want = got[:r.measure(got, runs)], want[:r.measurePortably(want, runs)]
		if !slices.Equal(got, want) {
			t.Fatalf("in %+v: got %v, want %v", r, got, want)
		}
	}
}
