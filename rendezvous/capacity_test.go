package rendezvous_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/cputime"
	"github.com/throngnet/throng/internal/lab/load"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

const worldPlayers = 60_000

// stopwatch is a simulated host that adds up the real time and the CPU time of its
// node's steps, and so leaves out the load generator's.
type stopwatch struct {
	*simnet.Host
	node      host.Node
	wall, cpu time.Duration
}

func (s *stopwatch) Start(n host.Node) {
	s.node = n
	s.Host.Start(s)
}

func (s *stopwatch) Sent(now time.Duration) { s.node.Sent(now) }

func (s *stopwatch) Step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	used, began := cputime.Used(), time.Now()
	next := s.node.Step(now, in, out)
	s.wall += time.Since(began)
	s.cpu += cputime.Used() - used
	return next
}

// trial is a load on a server in virtual time, which shows what the load needs of a
// server that is never late.
type trial struct {
	load  load.Config
	hooks rendezvous.Hooks
	// asWorld has the room paced as one of worldPlayers.
	asWorld bool
	// lanes is the cores that the server takes itself to have. Zero is one.
	lanes int
}

type runningTrial struct {
	players int
	network *simnet.Network
	watch   *stopwatch
	server  *rendezvous.Server
	clients *simnet.Host
	crowd   *load.Crowd
}

// cost is a result, and the server's time for each second of it, without the kernel's.
type cost struct {
	load.Result
	cores, wall float64
}

// start joins the clients and warms up. The caller closes the server.
func (t trial) start(tb testing.TB) *runningTrial {
	batching := simnet.HostConfig{Coalesce: 4 * time.Millisecond}
	r := &runningTrial{players: t.load.Players, network: simnet.New(simnet.Config{Seed: 1, Link: simnet.Link{Latency: time.Millisecond}})}
	r.watch = &stopwatch{Host: r.network.NewHost(batching)}
	var err error
	r.server, err = rendezvous.Listen(host.With(context.Background(), host.Env{Host: r.watch, Lanes: max(t.lanes, 1)}), rendezvous.Config{
		STUNPort: -1, Hooks: t.hooks, Grace: time.Hour, Admission: rendezvous.AdmissionConfig{MaxPerAddress: r.players},
	})
	if err != nil {
		tb.Fatal(err)
	}
	if t.asWorld {
		r.server.PaceAsIf(worldPlayers - r.players)
	}
	if t.load.URL, err = keys.ParseURL(r.server.URL("")); err != nil {
		tb.Fatal(err)
	}
	r.clients = r.network.NewHost(batching)
	if r.crowd, err = load.Start(tb.Context(), r.clients, t.load); err != nil {
		tb.Fatal(err)
	}
	for ; r.crowd.Status().Joined < r.players; r.network.Run(time.Second) {
		if r.network.Now() > 2*time.Minute {
			tb.Fatalf("not all joined: %+v", r.crowd.Status())
		}
	}
	r.network.Run(12 * time.Second)
	return r
}

func (r *runningTrial) measure(d time.Duration) cost {
	from, before := r.crowd.Status(), *r.watch
	r.network.Run(d)
	return cost{
		Result: load.Measure(r.players, from, r.crowd.Status(), d),
		cores:  float64(r.watch.cpu-before.cpu) / float64(d), wall: float64(r.watch.wall-before.wall) / float64(d),
	}
}

func (t trial) run(tb testing.TB) cost {
	r := t.start(tb)
	defer r.server.Close()
	runtime.GC()
	return r.measure(20 * time.Second)
}

// A comparison has so many turns, each as long as a round of the largest room.
const turns, turn = 6, 3300 * time.Millisecond

// add takes one turn into the mean of all.
func (c *cost) add(t cost) {
	c.cores, c.wall, c.Recall = c.cores+t.cores/turns, c.wall+t.wall/turns, c.Recall+t.Recall/turns
	c.Server.Kbps += t.Server.Kbps / turns
	c.Server.Adds += t.Server.Adds / turns
	c.Server.Datagrams += t.Server.Datagrams / turns
}

func (c cost) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(c.Recall, "recall")
	b.ReportMetric(c.Server.Adds, "adds/s/player")
	b.ReportMetric(c.Server.Datagrams, "pps/player")
	b.ReportMetric(c.Server.Kbps, "kbit/s/player")
	b.ReportMetric(c.cores, "server-cores")
}

type namedTrial struct {
	name string
	trial
}

// compare gives the cost of each trial as a multiple of the base's. The two take turns, so
// that whatever else the machine does weighs on both alike.
func compare(b *testing.B, base trial, trials ...namedTrial) {
	first := base.start(b)
	defer first.server.Close()
	for _, t := range trials {
		b.Run(t.name, func(b *testing.B) {
			for b.Loop() {
				second := t.start(b)
				runtime.GC()
				var usual, c cost
				for range turns {
					usual.add(first.measure(turn))
					c.add(second.measure(turn))
				}
				c.report(b)
				b.ReportMetric(usual.cores, "base-cores")
				b.ReportMetric(c.cores/usual.cores, "cpu-ratio")
				b.ReportMetric(c.Server.Kbps/usual.Server.Kbps, "bytes-ratio")
				second.server.Close()
			}
		})
	}
}

func TestLongASixthOfAWorldWithAHotSpotIsRecalled(t *testing.T) {
	testswitch.Long(t)
	r := trial{load: load.Config{Players: worldPlayers / load.HotSpots, HotShare: 0.5, OneSpot: true, Seed: 1}, asWorld: true}.run(t)
	if t.Logf("%+v", r); r.Recall < 0.95 || r.MaxShown > 560 || r.Dropped > 0 || r.Server.Kbps > 16 {
		t.Fail()
	}
}

// farEntity is a game that keeps one entity moving, 1,000 km from everyone.
func farEntity() rendezvous.Hooks {
	var e rendezvous.Entity
	return rendezvous.Hooks{Tick: func(r *rendezvous.Room, elapsed time.Duration) {
		if !e.Exists() {
			e, _ = r.Spawn(rendezvous.EntitySpec{State: predict.State{Pos: predict.Vec3{X: 1e6}, Vel: predict.Vec3{Y: 10}}})
		}
		for range r.Awake() {
			panic("an entity that is far from everyone is awake")
		}
		s := e.State()
		s.Pos.Y += s.Vel.Y * elapsed.Seconds()
		_ = e.Move(s) // The state is valid.
	}}
}

// BenchmarkAgainstWalkers has a tenth of a world, which is paced as the whole.
func BenchmarkAgainstWalkers(b *testing.B) {
	walkers := load.Config{Players: worldPlayers / 10, Seed: 1}
	game := walkers
	game.Workload = load.Game
	seeAll := rendezvous.Hooks{CanSee: func(_, _ *rendezvous.Player) bool { return true }}
	compare(b, trial{load: walkers, asWorld: true},
		namedTrial{"game", trial{load: game, asWorld: true}},
		namedTrial{"can-see", trial{load: walkers, asWorld: true, hooks: seeAll}},
		namedTrial{"far-entity", trial{load: walkers, asWorld: true, hooks: farEntity()}},
	)
}

func BenchmarkSpawnPoint(b *testing.B) {
	crowd := func(area float64) trial { return trial{load: load.Config{Players: 5000, Area: area, Seed: 1}} }
	compare(b, crowd(100), namedTrial{"7m", crowd(0.01)}, namedTrial{"22m", crowd(0.1)}, namedTrial{"70m", crowd(1)})
}

func BenchmarkRoomsOfFour(b *testing.B) {
	rooms := func(n int) trial { return trial{load: load.Config{Players: 4 * n, Rooms: n, Seed: 1}} }
	compare(b, rooms(1000), namedTrial{"10000", rooms(10_000)})
}

// BenchmarkEmptyRooms ticks rooms that are kept open by players within their grace.
func BenchmarkEmptyRooms(b *testing.B) {
	const rooms = 4000
	for b.Loop() {
		ticks := 0
		hooks := rendezvous.Hooks{Tick: func(*rendezvous.Room, time.Duration) { ticks++ }}
		r := trial{load: load.Config{Players: rooms, Rooms: rooms}, hooks: hooks}.start(b)
		r.clients.Crash()
		r.network.Run(20 * time.Second)
		ticks = 0
		c := r.measure(10 * time.Second)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(c.cores, "server-cores")
		b.ReportMetric(float64(ticks)/rooms/c.Seconds, "ticks/s/room")
		r.server.Close()
	}
}

// BenchmarkCores gives a server of two lanes one core and two by turns. The speed-up is in
// real time, and a server keeps real time while its busy share is under 1.
func BenchmarkCores(b *testing.B) {
	for _, world := range []struct {
		name string
		load.Config
	}{
		{"60000", load.Config{Players: worldPlayers}},
		{"60000-hot", load.Config{Players: worldPlayers, HotShare: 0.5}},
		{"2000-rooms", load.Config{Players: 20_000, Rooms: 2000}},
	} {
		b.Run(world.name, func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
			for world.Seed = 1; b.Loop(); {
				r := trial{load: world.Config, lanes: 2}.start(b)
				runtime.GC()
				var one, two cost
				for range turns {
					runtime.GOMAXPROCS(1)
					one.add(r.measure(turn))
					runtime.GOMAXPROCS(2)
					two.add(r.measure(turn))
				}
				two.report(b)
				b.ReportMetric(one.wall, "busy-on-1")
				b.ReportMetric(two.wall, "busy-on-2")
				b.ReportMetric(one.wall/two.wall, "speed-up")
				r.server.Close()
			}
		})
	}
}
