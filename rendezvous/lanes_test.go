package rendezvous_test

import (
	"fmt"
	"hash/fnv"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/throngnet/throng/internal/lab/load"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

var manyFromOneAddress = rendezvous.AdmissionConfig{MaxPerAddress: 2000}

// overlap notices two hooks that run at once. Each call gives other goroutines a chance to.
type overlap struct{ inside, seen atomic.Int32 }

func (o *overlap) hook() {
	if o.inside.Add(1) > 1 {
		o.seen.Add(1)
	}
	runtime.Gosched()
	o.inside.Add(-1)
}

// busyRooms has one room that spreads over the lanes and several that do not, all with
// fields and an entity. Their clients report in bursts, so that the lanes run at once.
func busyRooms(t *testing.T, concurrent bool, canSee bool, o *overlap) *simtest.World {
	hooks := rendezvous.Hooks{
		Opened: func(r *rendezvous.Room) { r.Data, _ = r.Spawn(rendezvous.EntitySpec{}) },
		Tick: func(r *rendezvous.Room, _ time.Duration) {
			o.hook()
			if err := r.Data.(rendezvous.Entity).Move(predict.State{Pos: predict.Vec3{X: float64(r.Now() / 1e9 % 9)}}); err != nil {
				t.Error(err)
			}
		},
		CheckMove: func(*rendezvous.Player, rendezvous.Move) bool { o.hook(); return true },
	}
	if canSee {
		hooks.CanSee = func(viewer, subject *rendezvous.Player) bool {
			if subject.ID()%256 == 0 {
				o.hook()
			}
			return (viewer.ID()+2*subject.ID())%7 != 0
		}
	}
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: hooks, ConcurrentHooks: concurrent, Admission: manyFromOneAddress}})
	populate(t, w, load.Config{Players: 60, Rooms: 6, Workload: load.Game, JoinRate: 1e6})
	populate(t, w, load.Config{Players: 700, Workload: load.Game, JoinRate: 1e6})
	return w
}

func TestARunRepeatsOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	run := func(cores int) uint64 {
		runtime.GOMAXPROCS(cores)
		var o overlap
		w, sum := busyRooms(t, true, true, &o), fnv.New64a()
		defer w.Tap(func(p simnet.Packet) {
			if p.From == w.Server.Addr() {
				sum.Write(p.Data)
			}
		})()
		if w.Run(2 * time.Second); o.seen.Load() == 0 {
			t.Errorf("on %d cores, no two hooks ran at once", cores)
		}
		return sum.Sum64()
	}
	if one, four := run(1), run(4); one != four || one == fnv.New64a().Sum64() {
		t.Errorf("the server's packets sum to %x on one core, and %x on four", one, four)
	}
}

func TestHooksRunOneAtATime(t *testing.T) {
	for _, canSee := range []bool{false, true} {
		var o overlap
		if busyRooms(t, false, canSee, &o).Run(time.Second); o.seen.Load() > 0 {
			t.Errorf("with CanSee %v, hooks overlapped %d times", canSee, o.seen.Load())
		}
	}
}

func TestConcurrentHooksKickBanAndCannotDeadlock(t *testing.T) {
	var w *simtest.World
	var mu sync.Mutex // the game's own, which a hook holds while it kicks
	var playing atomic.Bool
	left := map[string]int{}
	w = simtest.New(t, simtest.Config{Panics: true, Server: rendezvous.Config{ConcurrentHooks: true, Logger: slog.New(slog.DiscardHandler), Hooks: rendezvous.Hooks{
		Tick: func(r *rendezvous.Room, _ time.Duration) {
			if !playing.Load() {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			for p := range r.Players() {
				if r.Name() == "world-1" {
					p.Ban("cheating")
				} else {
					p.Kick("idle")
				}
			}
			w.Server.Stats()
		},
		Left: func(p *rendezvous.Player, _ rendezvous.LeaveReason) {
			mu.Lock()
			defer mu.Unlock()
			left[p.Room().Name()]++
		},
	}}})
	populate(t, w, load.Config{Players: 12, Rooms: 4, JoinRate: 1e6})
	playing.Store(true)
	w.Run(time.Second)
	if stats := w.Server.Stats(); stats.Players != 0 || stats.Panics != 4 || fmt.Sprint(left) != "map[world-1:3 world-2:3 world-3:3 world-4:3]" {
		t.Errorf("%d are in, %d hooks panicked, and %v left", stats.Players, stats.Panics, left)
	}
}

func TestASmallRoomKeepsItsPaceOnABusyServer(t *testing.T) {
	asked := 0
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: rendezvous.Hooks{
		CanSee: func(_, _ *rendezvous.Player) bool { asked++; return true },
	}}})
	w.Meet(w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{X: 5}))
	w.Server.AddConnectionsElsewhere(60_000)
	w.Run(5 * time.Second)
	asked = 0
	// Each of the two asks both ways in a round.
	if w.Run(5 * time.Second); asked < 19*4 {
		t.Errorf("each had %d rounds in five seconds", asked/4)
	}
}

func TestAVeryLargeRoomSendsNearChangesAtOnceAndFarOnesWithTheRound(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	w.Server.PaceAsIf(60_000)
	viewer := w.Join(peer.Config{}, predict.Vec3{})
	populate(t, w, load.Config{Players: 70, Area: 1e6}) // or the room would count as small
	var others []*simtest.Player
	for i := range 8 { // These fill the fast tiers, whose changes are always prompt.
		others = append(others, w.Join(peer.Config{}, predict.Vec3{Y: float64(i) / 4}))
	}
	near, far := w.Join(peer.Config{}, predict.Vec3{X: 15}), w.Join(peer.Config{}, predict.Vec3{X: -200})
	w.Run(8 * time.Second)
	for _, value := range []string{"a", "b", "c"} {
		w.Server.Do("", func(r *rendezvous.Room) { noError(t, r.Player(near.ID()).SetField("hat", []byte(value))) })
		w.Within(1200*time.Millisecond, "a near change", hasField(viewer, near.ID(), "hat", value))
		w.Server.Do("", func(r *rendezvous.Room) { noError(t, r.Player(far.ID()).SetField("hat", []byte(value))) })
		w.Within(3500*time.Millisecond, "a far change", hasField(others[0], far.ID(), "hat", value))
	}
}

func TestAViewerFarFromEntitiesIsSentNothingOfThemUntilTheyMeet(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	p := w.Join(peer.Config{}, predict.Vec3{})
	var e rendezvous.Entity
	w.Server.Do("", func(r *rendezvous.Room) {
		e, _ = r.Spawn(rendezvous.EntitySpec{State: predict.State{Pos: predict.Vec3{X: 1e6}}})
	})
	expect := func(what string, shown, awake int) {
		t.Helper()
		w.Within(500*time.Millisecond, what, func() bool { return len(p.Entities(nil)) == shown })
		w.Run(3 * time.Second) // long enough to be filed as far again
		w.Server.Do("", func(r *rendezvous.Room) {
			if n := len(slices.Collect(r.Awake())); n != awake {
				t.Errorf("%s: %d are awake", what, n)
			}
		})
	}
	move := func(x float64) {
		w.Server.Do("", func(*rendezvous.Room) { noError(t, e.Teleport(predict.State{Pos: predict.Vec3{X: x}})) })
	}
	expect("at first", 0, 0)
	move(90)
	expect("the entity comes", 1, 1)
	move(-5000)
	expect("it goes", 0, 0)
	noError(t, p.TeleportTo(predict.Vec3{X: -5090}))
	expect("the player follows", 1, 1)
	move(1e6)
	expect("it goes again", 0, 0)
	w.Server.Do("", func(*rendezvous.Room) { noError(t, e.SetAlwaysVisible(true)) })
	expect("it is seen everywhere", 1, 1)
}

func TestAnOpenRoomLetsGoOfThePlayersWhoHaveLeft(t *testing.T) {
	var joined []weak.Pointer[rendezvous.Player]
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Admission: manyFromOneAddress, Hooks: rendezvous.Hooks{
		Joined: func(p *rendezvous.Player) { joined = append(joined, weak.Make(p)) },
	}}})
	stayer := w.Join(peer.Config{}, predict.Vec3{})
	crowd := populate(t, w, load.Config{Players: 1000})
	w.Run(time.Second)
	crowd.Leave()
	w.Run(15 * time.Second)
	runtime.GC()
	if held := slices.DeleteFunc(joined, func(p weak.Pointer[rendezvous.Player]) bool { return p.Value() == nil }); len(held) > 20 {
		t.Errorf("%d are still in memory", len(held))
	}
	w.Meet(stayer, w.Join(peer.Config{}, predict.Vec3{X: 5}))
}

func TestARushOfJoinsSendsAnIdleViewerThePopulationOnlyWithItsRounds(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Admission: manyFromOneAddress}})
	w.Server.PaceAsIf(60_000)
	viewer := w.Join(peer.Config{ViewRadius: 10}, predict.Vec3{X: 1e6})
	populate(t, w, load.Config{Players: 70, Area: 1e4}) // or the room would count as small
	w.Run(10 * time.Second)
	changes, last := 0, viewer.Stats().Population
	for i := range 20 {
		w.Join(peer.Config{}, predict.Vec3{Y: 1000 * float64(i)})
		w.Run(time.Second)
		if n := viewer.Stats().Population; n != last {
			changes, last = changes+1, n
		}
	}
	if w.Run(6 * time.Second); changes > 10 || viewer.Stats().Population != 91 {
		t.Errorf("it was told %d times, and lastly of %d", changes, viewer.Stats().Population)
	}
}

func TestViewersConvergeOnFieldsWrittenInAnyMix(t *testing.T) {
	atBothPaces(t, simtest.Config{}, func(t *testing.T, w *simtest.World) {
		populate(t, w, load.Config{Players: 70, Area: 1e6}) // or each change would go at once
		viewer, subject := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{X: 100})
		for i := range 8 { // These fill the fast tiers.
			w.Join(peer.Config{}, predict.Vec3{Y: float64(i) / 4})
		}
		w.Meet(viewer, subject)
		random, want := rand.New(rand.NewPCG(1, 2)), map[string]string{}
		for turn := range 12 {
			w.Server.Do("", func(r *rendezvous.Room) {
				for range 1 + random.IntN(2) {
					name := []string{"hat", "hp"}[random.IntN(2)]
					want[name] = strings.Repeat(string(rune('a'+turn)), []int{1, 31, 32}[random.IntN(3)])
					noError(t, r.Player(subject.ID()).SetField(name, []byte(want[name])))
				}
			})
			w.Run(4 * time.Second)
			for name, value := range want {
				if !hasField(viewer, subject.ID(), name, value)() {
					t.Fatalf("in turn %d, %s is not %q", turn, name, value)
				}
			}
		}
	})
}
