package rendezvous_test

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/rendezvous/internal/mesh"
)

func noError(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func gotData(p *simtest.Player, kind peer.EventKind, from peer.ID, data string) func() bool {
	return func() bool {
		return slices.ContainsFunc(p.Got(kind), func(e peer.Event) bool { return e.ID == from && string(e.Data) == data })
	}
}

func hasField(p *simtest.Player, id peer.ID, name, want string) func() bool {
	return func() bool {
		got, _ := p.Field(id, name)
		return string(got) == want
	}
}

func refusedFor(err error, reason peer.Refusal) bool {
	refused, ok := errors.AsType[*peer.RefusedError](err)
	return ok && refused.Reason == reason && refused.Text != ""
}

func TestClusterPlayersShareOneWorld(t *testing.T) {
	k := newSimCluster(t, 3, rendezvous.Config{})
	a, b, hidden := k.join(0, 0, peer.Config{}), k.join(1, 5, peer.Config{}), k.join(2, 10, peer.Config{Private: true})
	hidden.State.Vel.Y = 1
	k.Meet(a, b, hidden)
	k.Within(2*time.Second, "a direct link", func() bool { return a.SeesDirect(b) && b.SeesDirect(a) })
	k.Run(2 * time.Second)
	if hz := k.Rate(a, hidden, 4*time.Second); hz < 14 {
		t.Errorf("a private player on another node comes at %.1f Hz", hz)
	}

	// Up, across and down, and the 100 ms that one server is allowed.
	const prompt = 2*simtest.Latency + 100*time.Millisecond + simtest.Frame
	noError(t, hidden.SetField("hp", []byte("90")))
	k.Within(prompt, "a field", hasField(a, hidden.ID(), "hp", "90"))
	noError(t, a.Send(hidden.ID(), 0, []byte("psst")))
	k.Within(prompt, "a relayed message", gotData(hidden, peer.EventMessage, a.ID(), "psst"))
	noError(t, hidden.ActAround(50, []byte("bang")))
	k.Within(prompt, "an action", gotData(b, peer.EventAction, hidden.ID(), "bang"))

	b.Close()
	k.Within(2*time.Second, "leaving", func() bool { return !a.Sees(b) && !hidden.Sees(b) })
	hidden.Crash()
	k.Within(15*time.Second, "timing out", func() bool { return !a.Sees(hidden) })
}

func TestClusterHooksReachPlayersOnOtherNodes(t *testing.T) {
	k := newSimCluster(t, 2, rendezvous.Config{})
	a, b := k.join(0, 0, peer.Config{}), k.join(1, 5, peer.Config{Profile: []byte("bee")})
	noError(t, a.SetViewRadius(100))
	k.Meet(a, b)
	k.do(0, func(r *rendezvous.Room) {
		p := r.Player(b.ID())
		if string(p.Profile()) != "bee" {
			t.Errorf("profile %q", p.Profile())
		}
		p.SetTeam(7)
		p.SetAlwaysVisible(true)
		noError(t, p.SetField("rank", []byte("1")), p.Send(0, []byte("hi")),
			p.Teleport(predict.State{Pos: predict.Vec3{X: 5000}}), r.ActAround(predict.Vec3{}, math.Inf(1), []byte("gong")))
	})
	k.do(1, func(r *rendezvous.Room) { noError(t, r.SetField("wave", []byte("2"))) })
	k.Run(3 * time.Second)
	shown, _ := a.Player(b.ID())
	for what, ok := range map[string]bool{
		"team": b.Team() == 7 && shown.Team == 7, "teleport, in view from afar": shown.Pos.X == 5000,
		"field": hasField(b, b.ID(), "rank", "1")(), "room field": hasField(a, 0, "wave", "2")(),
		"message": gotData(b, peer.EventMessage, 0, "hi")(), "action": gotData(b, peer.EventAction, 0, "gong")(),
		"roster": len(a.Roster(nil)) == 2,
	} {
		if !ok {
			t.Errorf("no %s", what)
		}
	}
	k.do(0, func(r *rendezvous.Room) { r.Player(b.ID()).Kick("out") })
	k.Within(time.Second, "the kick", func() bool { return refusedFor(b.Err(), peer.RefusedKicked) && !a.Sees(b) })
}

func TestClusterSendsNothingOfRoomsThatANodeLacks(t *testing.T) {
	k := newSimCluster(t, 3, rendezvous.Config{})
	received := func() [3]int {
		before := [3]int{k.nodes[0].port.Received, k.nodes[1].port.Received, k.nodes[2].port.Received}
		k.Run(10 * time.Second)
		for i := range before {
			before[i] = k.nodes[i].port.Received - before[i]
		}
		return before
	}
	idle := received()
	for i := range 8 {
		k.join(i%2, float64(i), peer.Config{Private: true}).State.Vel.X = 1
	}
	if busy := received(); busy[2] > idle[2]*11/10 || busy[0] < idle[0]*2 {
		t.Fatalf("bytes received by each node: %v idle, %v with players on the first two", idle, busy)
	}
}

func TestClusterKeepsTheOldestClock(t *testing.T) {
	k := newSimCluster(t, 1, rendezvous.Config{})
	a := k.join(0, 0, peer.Config{})
	for i, wrong := range []time.Duration{-time.Hour, time.Hour} {
		k.nodes = append(k.nodes, k.start(simnet.HostConfig{WallOffset: wrong, Drift: 200}))
		b := k.join(i+1, 5, peer.Config{})
		k.Run(time.Minute)
		if off := b.Now().Sub(a.Now()).Abs(); off > 15*time.Millisecond || !a.SeesDirect(b) {
			t.Errorf("wall clock off by %v: room time off by %v, direct %v", wrong, off, a.SeesDirect(b))
		}
	}
	if off := time.Unix(0, int64(a.Now())).Sub(k.nodes[0].host.Wall()).Abs(); off > 15*time.Millisecond {
		t.Errorf("the oldest node's clock moved by %v", off)
	}
}

func TestClusterHoldsAnIdentityOnOneNode(t *testing.T) {
	for _, partitioned := range []bool{false, true} {
		k := newSimCluster(t, 3, rendezvous.Config{})
		cfg := peer.Config{IdentityFile: filepath.Join(t.TempDir(), "identity")}
		viewer, old := k.join(2, 0, peer.Config{}), k.join(0, 5, cfg)
		k.Meet(viewer, old)
		if partitioned {
			k.nodes[0].port.SetSide(1)
			k.Run(time.Minute)
		}
		fresh := k.join(1, 20, cfg)
		k.nodes[0].port.SetSide(0)
		k.Within(15*time.Second, "the old connection ending", func() bool { return old.Err() != nil })
		k.Run(3 * time.Second)
		shown, _ := viewer.Player(fresh.ID())
		if !refusedFor(old.Err(), peer.RefusedReplaced) || fresh.Err() != nil || k.connections() != 2 || shown.Pos.X != 20 || !partitioned && !fresh.Resumed() {
			t.Errorf("partitioned %v: old %v, new %v, %d connections, shown %+v", partitioned, old.Err(), fresh.Err(), k.connections(), shown)
		}
	}
}

func TestClusterHealsAfterAPartition(t *testing.T) {
	k := newSimCluster(t, 3, rendezvous.Config{})
	players := k.spread(8)
	k.nodes[0].port.SetSide(1)
	k.Run(45 * time.Second)
	quitter, joiner := players[0], k.join(0, 50, peer.Config{})
	quitter.Close()
	noError(t, players[3].SetField("seen", []byte("apart")))
	players[0] = joiner
	k.Run(45 * time.Second)
	if players[1].Sees(players[3]) || players[1].Sees(joiner) {
		t.Fatal("the partition parted nobody")
	}
	k.nodes[0].port.SetSide(0)
	took := k.Within(15*time.Second, "healing", func() bool {
		return hasField(players[1], players[3].ID(), "seen", "apart")() && players[1].SeesDirect(joiner) &&
			!slices.ContainsFunc(players, func(p *simtest.Player) bool { return p.Stats().Shown != len(players)-1 || p.Sees(quitter) })
	})
	t.Logf("a 90 s partition healed in %v", took)
}

func TestClusterJoinsClocksThatStartedApart(t *testing.T) {
	k := newSimCluster(t, 1, rendezvous.Config{})
	k.nodes[0].port.SetSide(1)
	k.nodes = append(k.nodes, k.start(simnet.HostConfig{WallOffset: time.Minute}))
	a, b := k.join(0, 0, peer.Config{}), k.join(1, 5, peer.Config{})
	b.State.Vel.Y = 1
	k.Run(5 * time.Second)
	k.nodes[0].port.SetSide(0)
	k.Run(15 * time.Second)
	if hz := k.Rate(a, b, 2*time.Second); hz < 14 || !a.SeesDirect(b) || b.Err() != nil {
		t.Fatalf("%.1f Hz, direct %v, error %v", hz, a.SeesDirect(b), b.Err())
	}
}

func TestClusterSurvivesACrash(t *testing.T) {
	k := newSimCluster(t, 3, rendezvous.Config{})
	players := k.spread(8)
	k.do(0, func(r *rendezvous.Room) { noError(t, r.Player(players[0].ID()).SetField("gold", []byte("5"))) })
	k.Run(time.Second)
	k.crash(0)
	var gap time.Duration
	k.Every(50*time.Millisecond, func() {
		shown, _ := players[1].Player(players[0].ID())
		gap = max(gap, shown.Age)
	})
	k.nodes = k.nodes[1:]
	t.Log("failed over in", k.Within(10*time.Second, "failing over", func() bool { return k.connections() == len(players) }))
	k.Run(85 * time.Second) // past every time-out
	k.nobodyVanished(players)
	if gap > 200*time.Millisecond || !hasField(players[2], players[0].ID(), "gold", "5")() {
		t.Errorf("a direct link was silent for %v, or a field was lost", gap)
	}
}

func TestClusterFailsOverToANodeThatLackedTheRoom(t *testing.T) {
	for _, witness := range []bool{false, true} {
		k := newSimCluster(t, 3, rendezvous.Config{})
		var players []*simtest.Player
		for i := range 6 {
			players = append(players, k.join(0, float64(i), peer.Config{Private: i%2 == 0}))
		}
		k.do(0, func(r *rendezvous.Room) {
			for p := range r.Players() {
				noError(t, p.SetField("gold", []byte("5")))
			}
		})
		if witness {
			k.join(1, 0, peer.Config{})
		}
		k.Run(15 * time.Second)
		k.crash(0)
		k.Run(40 * time.Second)
		k.nobodyVanished(players)
		for i, p := range players {
			if !p.Stats().Connected || witness && (!p.Resumed() || !hasField(p, p.ID(), "gold", "5")()) {
				t.Errorf("witness %v: player %d is not back as it was", witness, i)
			}
		}
	}
}

func TestClusterIgnoresANodeWithNoVersionInCommon(t *testing.T) {
	for oldest, wantNodes := range map[secure.Version]int{1: 2, 200: 1} {
		k := newSimCluster(t, 1, rendezvous.Config{})
		k.impersonate(mesh.Append(mesh.Append(nil, &mesh.Hello{Versions: secure.Versions{Min: oldest, Max: 200}}), &mesh.Status{Players: 1}))
		if got := k.nodes[0].Stats().Cluster; got.Nodes != wantNodes || got.Players != wantNodes-1 {
			t.Errorf("with versions from %d: %+v", oldest, got)
		}
	}
}

func TestClusterSpreadsPlayersWhoKnowOneNode(t *testing.T) {
	k := newSimCluster(t, 2, rendezvous.Config{})
	const players = 240
	for i := range players {
		p := k.Start(nil, peer.Config{URL: k.nodes[0].URL(""), ViewRadius: 1}, predict.Vec3{X: float64(10 * i)})
		p.Manual = true
	}
	k.Run(4 * time.Second)
	if first, second := k.nodes[0].Stats().Players, k.nodes[1].Stats().Players; first+second != players || second < players/8 || first < second/2 {
		t.Fatalf("%d and %d players", first, second)
	}
}
