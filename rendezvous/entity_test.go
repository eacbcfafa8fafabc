package rendezvous_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

func spawnAt(t testing.TB, r *rendezvous.Room, x, y float64) rendezvous.Entity {
	t.Helper()
	e, err := r.Spawn(rendezvous.EntitySpec{Kind: 1, State: predict.State{Pos: predict.Vec3{X: x, Y: y}}, Fields: map[string][]byte{"hp": {100, 0}}})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func entityEvents(p *simtest.Player, kind peer.EventKind) int {
	return len(slices.DeleteFunc(p.Got(kind), func(e peer.Event) bool { return !e.ID.IsEntity() }))
}

// towerDefence is 200 towers and 100 creeps. The creeps' road never runs
// straight, so every tick changes their velocity and yaw too. Towers hit each
// three times a second, and a new creep replaces one that dies.
type towerDefence struct {
	t      testing.TB
	rng    *rand.Rand
	creeps []creep
	paused bool
}

type creep struct {
	rendezvous.Entity
	along float64
}

func (g *towerDefence) tick(r *rendezvous.Room, dt time.Duration) {
	if g.paused {
		dt = 0
	}
	for i := len(g.creeps); i < 100; i++ {
		spawnAt(g.t, r, g.rng.Float64()*70-35, g.rng.Float64()*40-20)
		spawnAt(g.t, r, g.rng.Float64()*70-35, g.rng.Float64()*40-20)
		g.creeps = append(g.creeps, creep{along: float64(i) * 0.4})
	}
	for i := range g.creeps {
		c := &g.creeps[i]
		c.along += 1.5 * dt.Seconds()
		s := predict.State{Pos: predict.Vec3{X: c.along - 35, Y: 12 * math.Sin(c.along/4)}}
		if !g.paused {
			s.Vel = predict.Vec3{X: 1.5, Y: 4.5 * math.Cos(c.along/4)}
			s.Yaw = math.Atan2(s.Vel.Y, s.Vel.X)
		}
		if !c.Exists() {
			c.Entity = spawnAt(g.t, r, s.Pos.X, s.Pos.Y)
		}
		hp, _ := c.Field("hp")
		left := hp[0]
		if g.rng.Float64() < 3*dt.Seconds() {
			left--
		}
		if err := errors.Join(c.Move(s), c.SetField("hp", []byte{left, 0})); err != nil {
			g.t.Error(err)
		}
		if c.along > 42 {
			c.Remove()
			c.along = 0
		}
	}
}

func playTowerDefence(t *testing.T, link simnet.Link) (*simtest.World, *towerDefence) {
	g := &towerDefence{t: t, rng: rand.New(rand.NewPCG(1, 1))}
	w := simtest.New(t, simtest.Config{Seed: 1, Link: link, Server: rendezvous.Config{Hooks: rendezvous.Hooks{Tick: g.tick}}})
	for _, pos := range []predict.Vec3{{X: -15, Y: -10}, {X: 15, Y: -10}, {X: -15, Y: 10}, {X: 15, Y: 10}} {
		w.Join(peer.Config{}, pos)
	}
	w.Run(2 * time.Second)
	return w, g
}

func TestTowerDefenceRateAndBytes(t *testing.T) {
	const seconds = 10
	// A snapshot is as tight as a fixed layout gets: 16 bits each for an id, three
	// coordinates, three velocities, yaw and health, a byte for the kind, no headers.
	const snapshots = 300 * 19 * 30 * seconds
	w, g := playTowerDefence(t, simnet.Link{Jitter: 5 * time.Millisecond})
	sent := map[*simtest.Player]int{}
	w.Tap(func(p simnet.Packet) {
		if i := slices.IndexFunc(w.Players, func(v *simtest.Player) bool { return v.Addr() == p.To }); i >= 0 && p.Sender == w.ServerHost {
			sent[w.Players[i]] += len(p.Data) + 28
		}
	})
	before := map[*simtest.Player][]peer.Entity{}
	for _, p := range w.Players {
		before[p] = p.Entities(nil)
	}
	worstError := 0.0
	w.Every(100*time.Millisecond, func() {
		w.Server.Do("", func(*rendezvous.Room) {
			for _, c := range g.creeps {
				if drawn, ok := w.Players[0].Entity(c.ID()); ok && drawn.Updates > 5 && c.Exists() {
					worstError = max(worstError, drawn.Pos.Sub(c.State().Pos).Len())
				}
			}
		})
	})
	w.Run(seconds * time.Second)

	slowest, most, measured := math.Inf(1), 0, 0
	for _, p := range w.Players {
		for _, old := range before[p] {
			if now, ok := p.Entity(old.ID); ok && old.Vel != (predict.Vec3{}) {
				slowest = min(slowest, float64(now.Updates-old.Updates)/seconds)
				measured++
			}
		}
		if most = max(most, sent[p]); len(before[p]) < 298 {
			t.Errorf("%d entities in view", len(before[p]))
		}
	}
	share := float64(most) / snapshots
	t.Logf("slowest of %d moving: %.1f Hz; all the server sent one player: %.0f kbit/s, %.1f%% of snapshots", measured, slowest, float64(most)*8/1000/seconds, 100*share)
	// The truth is up to a tick old, in which a creep goes 0.16 m.
	if measured < 200 || slowest < 28 || share > 0.25 || worstError > 0.25 {
		t.Errorf("want 28 Hz and 25%%, and the worst error of %.2f m within 0.25", worstError)
	}
}

func TestEntitiesConvergeUnderLoss(t *testing.T) {
	w, g := playTowerDefence(t, simnet.Link{Loss: 0.2, Duplicate: 0.05, Reorder: 0.1, Jitter: 20 * time.Millisecond})
	w.Run(3 * time.Second)
	// One viewer is cut off for long enough to get a keyframe, and one changes its address.
	heal := w.Partition([]*simnet.Host{w.Players[0].Host}, nil)
	w.Players[1].Host.SetAddrs(w.NewAddr4())
	w.Run(3 * time.Second)
	heal()
	w.Run(4 * time.Second)
	g.paused = true
	w.Run(4 * time.Second)
	w.Server.Do("", func(r *rendezvous.Room) {
		for i, p := range w.Players {
			if shown := len(p.Entities(nil)); shown != 300 || shown != entityEvents(p, peer.EventEntered)-entityEvents(p, peer.EventExited) {
				t.Errorf("player %d shows %d entities, or its events disagree", i, shown)
			}
			for e := range r.Entities() {
				got, ok := p.Entity(e.ID())
				if !ok || got.Kind != e.Kind() || got.Pos.Sub(e.State().Pos).Len() > 0.02 {
					t.Fatalf("player %d shows %+v, want %+v", i, got, e.State())
				}
				want, _ := e.Field("hp")
				if hp, _ := p.Field(e.ID(), "hp"); !slices.Equal(hp, want) || len(hp) == 0 {
					t.Fatalf("player %d has hp %v for %v, want %v", i, hp, e.ID(), want)
				}
			}
		}
	})
}

func TestEntityLifeInAGamesOwnSpace(t *testing.T) {
	space := predict.Space{Axes: predict.YUpLeft, Unit: predict.Centimetre}
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Space: space, Room: rendezvous.RoomConfig{Entities: rendezvous.EntityConfig{Radius: 5000}}}})
	p := w.Join(peer.Config{Space: space}, predict.Vec3{})
	myopic := w.Join(peer.Config{Space: space, ViewRadius: 500}, predict.Vec3{})
	w.Run(time.Second)
	var near, far rendezvous.Entity
	step := func(what string, change func(*rendezvous.Room) error, seen func() bool) {
		t.Helper()
		w.Server.Do("", func(r *rendezvous.Room) {
			if err := change(r); err != nil {
				t.Fatalf("%s: %v", what, err)
			}
		})
		w.Within(simtest.Latency+100*time.Millisecond, what, seen)
		w.Run(time.Second)
	}
	at := func(e *rendezvous.Entity, pos predict.Vec3) func() bool {
		return func() bool {
			got, ok := p.Entity(e.ID())
			return ok && got.Pos.Sub(pos).Len() < 1.4
		}
	}
	step("spawn", func(r *rendezvous.Room) error {
		near, far = spawnAt(t, r, 1000, 200), spawnAt(t, r, 9000, 0)
		if got := r.EntitiesNear(nil, predict.Vec3{X: 900, Y: 200}, 150); !slices.Equal(got, []rendezvous.Entity{near}) {
			t.Errorf("EntitiesNear gave %v", got)
		}
		return nil
	}, at(&near, predict.Vec3{X: 1000, Y: 200}))
	if len(p.Entities(nil)) != 1 || len(myopic.Entities(nil)) != 0 {
		t.Error("an entity is shown beyond a radius")
	}
	step("field", func(*rendezvous.Room) error { return near.SetField("hp", nil) }, func() bool { return entityEvents(p, peer.EventField) == 1 })
	to := predict.Vec3{X: -3000, Z: 1000}
	step("teleport", func(*rendezvous.Room) error { return near.Teleport(predict.State{Pos: to}) }, at(&near, to))
	if s, ok := p.DrawnAt(near.ID(), p.Now().Add(-time.Second/2)); !ok || s.Pos.Sub(to).Len() > 1.4 {
		t.Errorf("DrawnAt gave %v, %v", s.Pos, ok)
	}
	step("always visible", func(*rendezvous.Room) error { return far.SetAlwaysVisible(true) }, at(&far, predict.Vec3{X: 9000}))
	step("removal", func(r *rendezvous.Room) error {
		_, tooFar := r.Spawn(rendezvous.EntitySpec{State: predict.State{Pos: predict.Vec3{X: math.NaN()}}})
		if !near.Remove() || near.Remove() || !errors.Is(near.Move(predict.State{}), rendezvous.ErrNoSuchEntity) ||
			!errors.Is(rendezvous.Entity{}.SetField("a", nil), rendezvous.ErrNoSuchEntity) || !errors.Is(tooFar, predict.ErrInvalidState) {
			t.Error("a bad call went through")
		}
		return nil
	}, func() bool { return entityEvents(p, peer.EventExited) == 1 })

	// The server comes back with no entities at all.
	w.ServerHost.Crash()
	w.Run(3 * time.Second)
	if len(p.Entities(nil)) != 1 {
		t.Error("the entities went with the server")
	}
	w.StartServer()
	w.Within(20*time.Second, "the sweep", func() bool { return len(p.Entities(nil)) == 0 })
}

func TestEntitiesOutlastAReconnection(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	p := w.Join(peer.Config{}, predict.Vec3{})
	var stays, goes rendezvous.Entity
	w.Server.Do("", func(r *rendezvous.Room) { stays, goes = spawnAt(t, r, 1, 1), spawnAt(t, r, 2, 2) })
	w.Run(time.Second)
	heal := w.Partition([]*simnet.Host{p.Host}, nil)
	w.Run(20 * time.Second)
	w.Server.Do("", func(r *rendezvous.Room) {
		if goes.Remove(); r.Player(p.ID()).Connected() {
			t.Fatal("the connection lasted")
		}
	})
	heal()
	w.Within(20*time.Second, "the sweep", func() bool { return entityEvents(p, peer.EventExited) > 0 })
	if _, ok := p.Entity(stays.ID()); !ok || entityEvents(p, peer.EventEntered) != 2 || entityEvents(p, peer.EventExited) != 1 {
		t.Fatalf("flicker: %v", p.Log)
	}
}

// sleepyRoom has 10 players on a map of 128 by 128 chunks. Of 100,000 entities
// it holds all, or only those that are awake.
func sleepyRoom(t testing.TB, all bool) (wait func(), tick func() (awake int)) {
	const side = 128 * 32
	w, rng := simtest.New(t, simtest.Config{}), rand.New(rand.NewPCG(1, 1))
	for range 10 {
		w.Join(peer.Config{}, predict.Vec3{X: rng.Float64() * side, Y: rng.Float64() * side})
	}
	w.Run(time.Second)
	w.Server.Do("", func(r *rendezvous.Room) {
		for range 100_000 {
			x, y := rng.Float64()*side, rng.Float64()*side
			if all || slices.ContainsFunc(w.Players, func(p *simtest.Player) bool {
				return max(math.Abs(math.Floor(x/32)-math.Floor(p.State.Pos.X/32)), math.Abs(math.Floor(y/32)-math.Floor(p.State.Pos.Y/32))) <= 3
			}) {
				spawnAt(t, r, x, y)
			}
		}
	})
	var n int
	game := func(r *rendezvous.Room) {
		n = 0
		for e := range r.Awake() {
			s := e.State()
			s.Vel, s.Yaw = predict.Vec3{X: 3 * math.Cos(s.Yaw), Y: 3 * math.Sin(s.Yaw)}, s.Yaw+0.1
			s.Pos = s.Pos.Add(s.Vel.Scale(1.0 / 30))
			if n++; e.Move(s) != nil {
				t.Fatal("a move failed")
			}
		}
	}
	wait, tick = func() { w.Run(time.Second / 30) }, func() int { w.Server.Do("", game); return n }
	for range 10 {
		wait()
		tick()
	}
	return wait, tick
}

func TestTickAmongSleepersAllocatesNothing(t *testing.T) {
	wait, tick := sleepyRoom(t, true)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var before, after runtime.MemStats
	var allocations uint64
	const ticks = 30
	for range ticks {
		wait()
		runtime.ReadMemStats(&before)
		awake := tick()
		runtime.ReadMemStats(&after)
		if allocations += after.Mallocs - before.Mallocs; awake < 2000 || awake > 3300 {
			t.Fatalf("%d entities are awake, want about 3,000", awake)
		}
	}
	// As in testing.AllocsPerRun, the runtime's own rare allocations round away.
	if allocations/ticks > 0 {
		t.Errorf("%d allocations in %d ticks", allocations, ticks)
	}
}

// BenchmarkTickAmongSleepers times the same tick with and without the sleepers, in turn.
func BenchmarkTickAmongSleepers(b *testing.B) {
	waitAll, tickAll := sleepyRoom(b, true)
	waitFew, tickFew := sleepyRoom(b, false)
	var all, few []float64
	timed := func(wait func(), tick func() int, times *[]float64) int {
		wait()
		start := time.Now()
		awake := tick()
		*times = append(*times, float64(time.Since(start)))
		return awake
	}
	runtime.GC() // or the building of the rooms is collected during the ticks
	for b.Loop() {
		awake := timed(waitAll, tickAll, &all)
		if n := timed(waitFew, tickFew, &few); n != awake {
			b.Fatalf("%d are awake in one room and %d in the other", awake, n)
		}
		b.ReportMetric(float64(awake), "awake")
	}
	slices.Sort(all)
	slices.Sort(few)
	b.ReportMetric(all[len(all)/2], "ns/op")
	b.ReportMetric(all[len(all)/2]/few[len(few)/2], "x-awake-only")
}
