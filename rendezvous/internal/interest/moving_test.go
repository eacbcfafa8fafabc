package interest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/predict"
)

// herd is a world of bots that report once a second, as a server sees them.
type herd struct {
	alone
	bots   []bots.Bot
	arenas []bots.Arena
	truth  []predict.Vec3
	sets   []Set
	due    []time.Duration
	now    time.Duration
}

const herdStep = 125 * time.Millisecond

func newHerd(n int, area func(i int) bots.Arena) *herd {
	h := &herd{sets: make([]Set, n), truth: make([]predict.Vec3, n)}
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range n {
		h.arenas = append(h.arenas, area(i))
		h.bots = append(h.bots, bots.New(1, i, area(i)))
		h.due = append(h.due, time.Duration(rng.Int64N(int64(MaxInterval))))
		h.Move(h.Add(rng.Uint64()), h.bots[i].At(0, area(i)).Pos)
	}
	return h
}

func (h *herd) move() {
	h.now += herdStep
	for i := range h.bots {
		s := h.bots[i].At(h.now, h.arenas[i])
		if h.truth[i] = s.Pos; (i+int(h.now/herdStep))%8 == 0 {
			h.Move(Handle(i), s.Pos.Add(s.Vel))
		}
	}
}

func (h *herd) look(i int) []Change {
	changes, wait := h.Round(h.now, &h.sets[i], Viewer{Self: Handle(i), Pos: h.Position(Handle(i))})
	h.due[i] = h.now + wait
	for _, c := range changes {
		if c.Is == 0 {
			h.Release(&h.sets[i], c.Slot)
		}
	}
	return changes
}

func (h *herd) recall(i int) (recall float64, shown int) {
	dist := make([]float64, len(h.truth))
	for j, pos := range h.truth {
		dist[j] = pos.Sub(h.truth[i]).Len()
	}
	rim := slices.Sorted(slices.Values(dist))[Size]
	for _, e := range h.sets[i].Entries() {
		if e.State()&Shown != 0 {
			if shown++; dist[e.Handle()] <= rim {
				recall += 1.0 / Size
			}
		}
	}
	return recall, shown
}

func TestAMovingCrowdIsRecalledWithoutFlicker(t *testing.T) {
	// The second is as dense as the middle of a hot spot.
	for _, area := range []float64{100, 8} {
		t.Run(fmt.Sprint(area, " m² each"), func(t *testing.T) {
			const n, viewers = 3000, 30
			h := newHerd(n, func(int) bots.Arena { return bots.ArenaFor(n, area) })
			type event struct {
				viewer int
				Handle
				enters bool
			}
			last := map[event]time.Duration{}
			var sum, samples float64
			for step := range 240 {
				h.move()
				for i := range viewers {
					if h.now < h.due[i] {
						continue
					}
					for _, c := range h.look(i) {
						if (c.Is^c.Was)&Shown == 0 {
							continue
						}
						e := event{i, c.Handle, c.Is&Shown != 0}
						if at, ok := last[e]; ok && h.now-at < 5*time.Second {
							t.Fatalf("%+v twice in %v", e, h.now-at)
						}
						last[e] = h.now
					}
				}
				if step >= 60 {
					recall, shown := h.recall(step % viewers)
					if sum, samples = sum+recall, samples+1; shown > MaxShown {
						t.Fatalf("%d shown", shown)
					}
				}
			}
			if t.Logf("recall %.3f", sum/samples); sum/samples < 0.95 {
				t.Fail()
			}
		})
	}
}

func TestARoundDoesNotAllocate(t *testing.T) {
	h := newHerd(1500, func(int) bots.Arena { return bots.ArenaFor(1500, 100) })
	h.move()
	second := func() {
		h.now += time.Second
		for i := range Handle(1500) { // a wheel, which leaves the chunks as they were
			h.Move(i, h.truth[(int(i)+int(h.now/time.Second))%1500])
		}
		h.look(0)
	}
	for range 400 {
		second()
	}
	if n := testing.AllocsPerRun(20, second); n != 0 {
		t.Errorf("%v allocations a round", n)
	}
}

// BenchmarkRound gives every viewer its rounds as they fall due, so each finds
// the caches as cold as on a server.
func BenchmarkRound(b *testing.B) {
	for _, world := range []struct {
		name string
		n    int
		area float64
	}{
		{"6000", 6000, 100}, {"60000", 60_000, 100}, {"60000 dense", 60_000, 8},
		{"6000 a kilometre apart", 6000, 1e6}, {"1000 on one point", 1000, 0},
	} {
		b.Run(world.name, func(b *testing.B) {
			h := newHerd(world.n, func(int) bots.Arena { return bots.ArenaFor(world.n, world.area) })
			i, changes := 0, 0
			next := func(move func()) {
				for h.now < h.due[i] {
					if i = (i + 1) % world.n; i == 0 {
						move()
					}
				}
				changes += len(h.look(i))
			}
			for h.now < 2*MaxInterval {
				next(h.move)
			}
			untimed := func() { b.StopTimer(); h.move(); b.StartTimer() }
			changes = 0
			for b.Loop() {
				next(untimed)
			}
			b.ReportMetric(float64(changes)/float64(b.N), "changes/op")
		})
	}
}
