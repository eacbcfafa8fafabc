package tiers

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/throngnet/throng/predict"
)

// crowd is n players around the origin, one to 100 m², the nearest first.
func crowd(n int) []Subject {
	subjects := make([]Subject, n)
	for i := range subjects {
		sin, cos := math.Sincos(2.39996*float64(i) + 1)
		r := math.Sqrt(100 * float64(i+1) / math.Pi)
		subjects[i] = Subject{Present: true, Pos: predict.Vec3{X: r * cos, Y: r * sin}}
	}
	return subjects
}

func count(subjects []Subject) (c Counts) {
	for _, s := range subjects {
		if s.Present {
			c[s.Tier]++
		}
	}
	return c
}

var east = View{Dir: predict.Vec3{X: 3}}

func TestRanksFillTheLadderByDistance(t *testing.T) {
	subjects := append(crowd(510), Subject{})
	(&Ranker{Packets: 256}).Rank(View{}, subjects)
	for i := 1; i < 510; i++ {
		if s := subjects[i]; s.Tier < subjects[i-1].Tier || s.DistanceTier != s.Tier {
			t.Fatalf("player %d: %+v", i, s)
		}
	}
	if got := count(subjects); got != Plan(256, 510) {
		t.Errorf("tiers hold %v", got)
	}
}

func TestOneSpawnPointStillFillsTheLadder(t *testing.T) {
	subjects := make([]Subject, 1000)
	for i := range subjects {
		subjects[i].Present = true
	}
	r := Ranker{Packets: 256}
	for round := range 3 {
		r.Rank(east, subjects)
		for i, s := range subjects {
			if round > 0 && s.Changed {
				t.Fatalf("player %d changed tier", i)
			}
		}
	}
	if got := count(subjects); got != Plan(256, 1000) {
		t.Errorf("tiers hold %v", got)
	}
}

func TestAttention(t *testing.T) {
	at := func(x, y float64) predict.Vec3 { return predict.Vec3{X: x, Y: y} }
	for _, c := range []struct {
		name string
		view View
		sub  Subject
		want Tier
	}{
		{"far", east, Subject{Pos: at(-300, 0)}, 7},
		{"target", east, Subject{Pos: at(-300, 0), Target: true}, 0},
		{"interacted", east, Subject{Pos: at(-300, 0), Interacted: true}, 0},
		{"aimed at", east, Subject{Pos: at(300, 5)}, 0},
		{"beside the aim", east, Subject{Pos: at(300, 30)}, 7},
		{"perhaps aimed at", east, Subject{Pos: at(300, 30), Uncertainty: 20}, 2},
		{"under the crosshair", east, Subject{Pos: at(300, 30), Aim: AimOn}, 0},
		{"under it, but stale", east, Subject{Pos: at(300, 5), Aim: AimStale}, 2},
		{"behind a wall", View{Dir: east.Dir, Range: 200}, Subject{Pos: at(300, 5)}, 7},
		{"important", east, Subject{Pos: at(-300, 0), Important: true}, 5},
		{"important and near", east, Subject{Pos: at(-20, 0), Important: true}, 2},
		{"in view", east, Subject{Pos: at(42, 42)}, 4},
		{"out of view", east, Subject{Pos: at(-42, 42)}, 6},
		{"outside a scope", View{Dir: east.Dir, FOV: 0.2}, Subject{Pos: at(42, 42)}, 5},
		{"by the camera", View{Pos: at(-300, 1)}, Subject{Pos: at(-300, 0)}, 0},
		{"weighted", east, Subject{Pos: at(-300, 0), Weight: 20}, 2},
	} {
		subjects := crowd(510)
		for i := range subjects {
			if p := &subjects[i].Pos; p.X > 0 && math.Abs(p.Y) < 1+p.X/10 {
				p.X = -p.X // clear the line of fire
			}
		}
		c.sub.Present = true
		subjects[509] = c.sub
		r := Ranker{Packets: 256}
		r.Rank(c.view, subjects)
		r.Rank(c.view, subjects)
		if got := subjects[509].Tier; got != c.want {
			t.Errorf("%s: tier %d, want %d", c.name, got, c.want)
		}
	}
}

func TestJitterDoesNotChangeTiers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	subjects, still, r := crowd(510), crowd(510), Ranker{Packets: 256}
	r.Rank(View{}, subjects)
	for range 50 {
		for i := range subjects {
			subjects[i].Pos = still[i].Pos.Scale(0.95 + 0.1*rng.Float64())
		}
		r.Rank(View{}, subjects)
		for i, s := range subjects {
			if s.Changed {
				t.Fatalf("player %d changed to tier %d", i, s.Tier)
			}
		}
	}
}

func TestThrottleSlowsFarTiersFirst(t *testing.T) {
	last := 510
	for _, throttle := range []float64{0.01, 0.2, 0.5, 0.8, 1} {
		subjects, kept := crowd(510), 0
		(&Ranker{Packets: 256, Throttle: throttle}).Rank(View{}, subjects)
		for i, s := range subjects {
			if !s.Throttled && (i != kept || s.Tier != s.DistanceTier) || s.Throttled && s.Tier != Distant {
				t.Fatalf("at %v, player %d is %+v", throttle, i, s)
			} else if !s.Throttled {
				kept++
			}
		}
		if kept >= last || kept == 0 {
			t.Errorf("at %v, %d keep their tier, after %d", throttle, kept, last)
		}
		last = kept
	}
}

func BenchmarkRank510(b *testing.B) {
	subjects, r := crowd(510), Ranker{Packets: 256}
	for b.Loop() {
		r.Rank(east, subjects)
	}
}
