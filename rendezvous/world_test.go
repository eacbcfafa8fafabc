package rendezvous_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/lab/load"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// atBothPaces runs a test on a quiet server, and on one that paces itself for 60,000.
func atBothPaces(t *testing.T, cfg simtest.Config, test func(*testing.T, *simtest.World)) {
	for _, pace := range []struct {
		name    string
		players int
	}{{"quiet", 0}, {"busy", 60_000}} {
		t.Run(pace.name, func(t *testing.T) {
			w := simtest.New(t, cfg)
			w.Server.PaceAsIf(pace.players)
			test(t, w)
		})
	}
}

// populate fills the room with light clients, who never answer on a link.
func populate(t *testing.T, w *simtest.World, cfg load.Config) *load.Crowd {
	t.Helper()
	var err error
	cfg.URL, err = keys.ParseURL(w.Server.URL(""))
	noError(t, err)
	crowd, err := load.Start(t.Context(), w.NewHost(simnet.HostConfig{}), cfg)
	noError(t, err)
	w.Within(time.Minute, "filling the room", func() bool { return crowd.Status().Joined == cfg.Players })
	return crowd
}

// nearestTo lists the others by their distance from p, as they last reported.
func nearestTo(w *simtest.World, p *simtest.Player) (ids []peer.ID) {
	distance := map[peer.ID]float64{}
	w.Server.Do("", func(r *rendezvous.Room) {
		for q := range r.Players() {
			if s, ok := q.State(); ok && q.ID() != p.ID() {
				ids, distance[q.ID()] = append(ids, q.ID()), s.Pos.Sub(p.State.Pos).Len()
			}
		}
	})
	slices.SortFunc(ids, func(a, b peer.ID) int { return cmp.Compare(distance[a], distance[b]) })
	return ids
}

func shownOf(p *simtest.Player, ids []peer.ID) (n int) {
	for _, id := range ids {
		if _, ok := p.Player(id); ok {
			n++
		}
	}
	return n
}

func eventsAbout(p, other *simtest.Player, kinds ...peer.EventKind) (n int) {
	for _, e := range p.Log {
		if e.ID == other.ID() && slices.Contains(kinds, e.Kind) {
			n++
		}
	}
	return n
}

func TestAFullWorld(t *testing.T) {
	w := simtest.New(t, simtest.Config{
		Link: simnet.Link{Loss: 0.02}, Server: rendezvous.Config{Admission: rendezvous.AdmissionConfig{MaxPerAddress: 2000}},
	})
	w.Server.PaceAsIf(60_000)
	populate(t, w, load.Config{Players: 1200})
	w.Run(2 * time.Second)

	p := w.Start(nil, peer.Config{}, predict.Vec3{X: -150, Y: -150})
	arrive := func(how string) {
		start := w.Now()
		w.Run(time.Second)
		if n := shownOf(p, nearestTo(w, p)[:30]); n < 30 {
			t.Errorf("a second after %s, it shows %d of its nearest 30", how, n)
		}
		w.Run(start + 2*time.Second - w.Now())
		if n, all := shownOf(p, nearestTo(w, p)[:510]), p.Stats().Shown; n < 485 || all < 510 || all > 560 {
			t.Errorf("two seconds after %s, it shows %d, and %d of its pool", how, all, n)
		}
	}
	arrive("joining")
	noError(t, p.TeleportTo(predict.Vec3{X: 150, Y: 150}))
	arrive("teleporting")

	far := w.Join(peer.Config{Horizon: 1000}, predict.Vec3{})
	w.Within(4*time.Second, "showing the horizon", func() bool { return far.Stats().Shown == 1000 })
	w.Run(10 * time.Second)
	for _, q := range far.Players(nil) {
		if q.Age > 18*time.Second {
			t.Fatalf("one on the horizon is %v old", q.Age)
		}
	}
	if n := far.Stats().Shown; n > 1000 || n < 950 {
		t.Errorf("a horizon of 1,000 shows %d", n)
	}
}

func TestLeaversGoFromEveryScreen(t *testing.T) {
	atBothPaces(t, simtest.Config{}, func(t *testing.T, w *simtest.World) {
		populate(t, w, load.Config{Players: 70}) // or the room would count as small
		viewer := w.Join(peer.Config{}, predict.Vec3{})
		for i := range 4 {
			leaver := w.Join(peer.Config{}, predict.Vec3{X: 20})
			w.Meet(viewer, leaver)
			w.Run(3*time.Second + time.Duration(i)*310*time.Millisecond)
			leaver.Close()
			w.Within(2*time.Second, "leaving", func() bool { return eventsAbout(viewer, leaver, peer.EventLeft) == 1 && !viewer.Sees(leaver) })
		}
		crasher, orphan := w.Join(peer.Config{}, predict.Vec3{X: 20}), w.Join(peer.Config{}, predict.Vec3{X: 30})
		w.Meet(viewer, crasher, orphan)
		w.Run(3 * time.Second)
		crasher.Crash()
		w.Within(15*time.Second, "crashing", func() bool { return !viewer.Sees(crasher) })
		w.ServerHost.Crash()
		orphan.Crash()
		w.Within(35*time.Second, "crashing with no server", func() bool { return !viewer.Sees(orphan) })
	})
}

func TestAnIdleViewerStaysConnectedAndInformed(t *testing.T) {
	w := simtest.New(t, simtest.Config{Link: simnet.Link{Loss: 0.05}})
	w.Server.PaceAsIf(60_000)
	a, b := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{X: 5})
	w.Within(10*time.Second, "linking", func() bool { return a.SeesDirect(b) && b.SeesDirect(a) })
	w.Run(5 * time.Second)
	before := w.Server.Stats().Sent.Packets
	w.Run(2 * time.Minute)
	if rate := float64(w.Server.Stats().Sent.Packets-before) / 240; rate > 0.8 {
		t.Errorf("the server sent each %.2f packets a second", rate)
	}
	if n := len(a.Got(peer.EventDisconnected)) + len(b.Got(peer.EventDisconnected)); n > 0 {
		t.Errorf("they lost the server %d times", n)
	}
	w.SetLink(simnet.Link{Latency: simtest.Latency})
	w.Server.Do("", func(r *rendezvous.Room) { noError(t, r.SetField("round", []byte("2"))) })
	w.Within(2*time.Second, "hearing news", hasField(a, 0, "round", "2"))
}

// Each hopper stands at a height of its own, so a state that went to the wrong
// player would show.
func TestTheFeedIsRightOnABadNetwork(t *testing.T) {
	bad := simnet.Link{Loss: 0.2, Duplicate: 0.2, Reorder: 0.3, Jitter: 150 * time.Millisecond}
	w := simtest.New(t, simtest.Config{Seed: 3})
	viewer := w.Join(peer.Config{Private: true, ViewRadius: 200}, predict.Vec3{})
	height := map[peer.ID]float64{}
	var hoppers []*simtest.Player
	for i := range 12 {
		p := w.Join(peer.Config{Private: true}, predict.Vec3{Z: float64(5 * i)})
		hoppers, height[p.ID()] = append(hoppers, p), p.State.Pos.Z
	}
	viewer.Host.Site().SetLink(bad)
	hop := func(i int, x float64) {
		noError(t, hoppers[i].TeleportTo(predict.Vec3{X: x, Z: height[hoppers[i].ID()]}))
		hoppers[i].State.Vel.Y = 1
	}
	for step := range 400 {
		if step%2 == 0 {
			hop(step*7/2%12, float64(30+1000*(step/2/5%2)))
		}
		w.Run(100 * time.Millisecond)
		for _, q := range viewer.Players(nil) {
			if d := q.Pos.Z - height[q.ID]; d > 1 || d < -1 {
				t.Fatalf("the one at height %v is drawn at %v", height[q.ID], q.Pos.Z)
			}
		}
	}
	for i := range hoppers {
		hop(i, float64(40+1000*(i%2)))
	}
	w.Run(15 * time.Second)
	for i, p := range hoppers {
		q, shown := viewer.Player(p.ID())
		entered, exited := eventsAbout(viewer, p, peer.EventEntered), eventsAbout(viewer, p, peer.EventExited)
		if shown != (i%2 == 0) || shown && q.Pos.Sub(p.State.Pos).Len() > 2 || exited < 2 || entered-exited != 1-i%2 {
			t.Errorf("hopper %d: shown %v at %v, having entered %d times and exited %d", i, shown, q.Pos, entered, exited)
		}
	}
}

func TestChangingPathsIsSeamless(t *testing.T) {
	atBothPaces(t, simtest.Config{}, func(t *testing.T, w *simtest.World) {
		a, b := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{X: 10, Y: -20})
		b.State.Vel.Y = 2
		w.Within(10*time.Second, "linking", func() bool { return a.SeesDirect(b) })
		w.Run(2 * time.Second)
		last, _ := a.Player(b.ID())
		oldest := 400 * time.Millisecond
		w.Every(simtest.Frame, func() {
			now, _ := a.Player(b.ID())
			if step := now.Pos.Sub(last.Pos).Len(); step > 0.2 || now.Age > oldest {
				t.Fatalf("by %v it moved %.2f m in a frame, and is %v old", now.Path, step, now.Age)
			}
			last = now
		})
		noError(t, b.SetViewRadius(1)) // so a is beyond its reach
		w.Within(2*time.Second, "unlinking", func() bool { return !a.SeesDirect(b) })
		w.Run(time.Second)
		noError(t, b.SetViewRadius(0))
		w.Within(2*time.Second, "linking again", func() bool { return a.SeesDirect(b) })
		w.Run(time.Second)

		oldest = 1500 * time.Millisecond // a link that breaks is missed only when it is overdue
		heal := w.Partition([]*simnet.Host{a.Host}, []*simnet.Host{b.Host})
		w.Run(2 * time.Second)
		if hz := w.Rate(a, b, 2*time.Second); a.SeesDirect(b) || hz < 14 {
			t.Errorf("cut off, it comes at %.1f Hz", hz)
		}
		heal()
		w.Within(20*time.Second, "mending", func() bool { return a.SeesDirect(b) && b.SeesDirect(a) })
		if n := eventsAbout(a, b, peer.EventEntered, peer.EventExited, peer.EventLeft); n != 1 {
			t.Errorf("it entered or left %d times", n)
		}

		// With nobody fed, reports fall back to one a second.
		w.Run(6 * time.Second)
		before := w.Server.Stats().Received.Packets
		w.Run(5 * time.Second)
		if rate := float64(w.Server.Stats().Received.Packets-before) / 10; rate > 2.5 {
			t.Errorf("each sends the server %.1f packets a second", rate)
		}
	})
}

func TestATargetIsKeptHoweverFar(t *testing.T) {
	atBothPaces(t, simtest.Config{}, func(t *testing.T, w *simtest.World) {
		sniper := w.Join(peer.Config{ViewRadius: 1000}, predict.Vec3{})
		victim := w.Join(peer.Config{ViewRadius: 50}, predict.Vec3{X: 900})
		hidden := w.Join(peer.Config{}, predict.Vec3{Y: 5000})
		w.Within(8*time.Second, "seeing", func() bool { return sniper.Sees(victim) })
		sniper.Target(victim.ID(), hidden.ID())
		w.Within(2*time.Second, "a spare link", func() bool { return sniper.SeesDirect(victim) })
		victim.State.Vel.X = 100
		w.Run(8 * time.Second)
		if hz := w.Rate(sniper, victim, 2*time.Second); hz < 15 || !sniper.SeesDirect(victim) || victim.Sees(sniper) || sniper.Sees(hidden) {
			t.Errorf("%.1f Hz; the victim sees the sniper: %v; an ID finds a player: %v", hz, victim.Sees(sniper), sniper.Sees(hidden))
		}
		sniper.Target()
		w.Within(2*time.Second, "letting go", func() bool { return !sniper.Sees(victim) })
	})
}

func TestViewRadiusAndSize(t *testing.T) {
	atBothPaces(t, simtest.Config{Server: rendezvous.Config{Room: rendezvous.RoomConfig{MaxSize: 300}}}, func(t *testing.T, w *simtest.World) {
		viewer, other := w.Join(peer.Config{ViewRadius: 100}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{Z: 300})
		w.Within(8*time.Second, "the other's view", func() bool { return other.Sees(viewer) })
		expect := func(what string, limit time.Duration, seen bool, err error) {
			t.Helper()
			noError(t, err)
			w.Within(limit, what, func() bool { return viewer.Sees(other) == seen })
		}
		expect("height counts", 0, false, nil)
		expect("raising a scope", time.Second, true, viewer.SetViewRadius(400))
		expect("lowering it", time.Second, false, viewer.SetViewRadius(100))
		expect("growing", time.Second, true, other.SetSize(250))
		if n := eventsAbout(viewer, other, peer.EventLeft); n != 0 {
			t.Error("leaving the view was told as leaving the room")
		}
	})
}

func TestASpectatorComesAndGoesUnderOneID(t *testing.T) {
	atBothPaces(t, simtest.Config{}, func(t *testing.T, w *simtest.World) {
		near, far := w.Join(peer.Config{}, predict.Vec3{X: 5}), w.Join(peer.Config{}, predict.Vec3{X: 3000})
		p := w.Join(peer.Config{ViewRadius: 100}, predict.Vec3{})
		w.Meet(p, near)
		p.SetSpectator(true)
		w.Within(2*time.Second, "vanishing", func() bool { return !near.Sees(p) && !far.Sees(p) })
		noError(t, p.SetCamera(peer.Camera{Pos: predict.Vec3{X: 2990}, Dir: predict.Vec3{X: 1}}))
		w.Within(2*time.Second, "following the camera", func() bool { return p.Sees(far) && !p.Sees(near) })
		w.Run(time.Second)
		far.State.Vel.Y = 1
		if hz := w.Rate(p, far, 2*time.Second); hz < 14 || p.SeesDirect(far) || far.Sees(p) {
			t.Errorf("it watches at %.1f Hz, direct %v, and is seen %v", hz, p.SeesDirect(far), far.Sees(p))
		}
		p.ClearCamera()
		p.SetSpectator(false)
		w.Within(3*time.Second, "returning", func() bool { return near.SeesDirect(p) && p.SeesDirect(near) && !p.Sees(far) })
	})
}

func TestStealthLeaksNothing(t *testing.T) {
	var ghost peer.ID
	hooks := rendezvous.Hooks{CanSee: func(_, subject *rendezvous.Player) bool { return subject.ID() != ghost }}
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Hooks: hooks}})
	a, b := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{X: 5})
	w.Within(5*time.Second, "linking", func() bool { return a.SeesDirect(b) })
	a.Target(b.ID())
	ghost = b.ID()
	w.Within(2*time.Second, "vanishing", func() bool { return !a.Sees(b) })
	w.Run(time.Second)
	stop := w.Tap(func(p simnet.Packet) {
		if p.From == b.Addr() && p.To == a.Addr() {
			t.Error("the hidden player sends to the one it hides from")
		}
	})
	if hz := w.Rate(b, a, 3*time.Second); hz < 14 {
		t.Errorf("the hidden player sees at %.1f Hz", hz)
	}
	stop()
	ghost = 0
	w.Within(2*time.Second, "showing again", func() bool { return a.SeesDirect(b) })
}

func TestUnderTheFeedLimitFarPlayersSlowFirst(t *testing.T) {
	const limit = 2500
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{FeedLimit: limit}})
	populate(t, w, load.Config{Players: 150, Area: 400})
	viewer, near := w.Join(peer.Config{Private: true}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{X: 2})
	near.State.Vel.X = 0.1
	w.Meet(viewer, near)
	viewer.Target(near.ID())
	w.Run(8 * time.Second)
	before := viewer.Stats().Down.Bytes
	hz := w.Rate(viewer, near, 5*time.Second)
	if rate := (viewer.Stats().Down.Bytes - before) / 5; rate > limit*11/10 || hz < 12 || viewer.Stats().Shown != 151 {
		t.Errorf("%d bytes a second, %d shown, and the target at %.1f Hz", rate, viewer.Stats().Shown, hz)
	}
}

func TestUnderTheFeedLimitFarPlayersTakeTurns(t *testing.T) {
	atBothPaces(t, simtest.Config{Server: rendezvous.Config{FeedLimit: 2500}}, func(t *testing.T, w *simtest.World) {
		populate(t, w, load.Config{Players: 150, Area: 400})
		cfg := peer.Config{Private: true}
		cfg.Budget.Packets = 64
		viewer, stale, all := w.Join(cfg, predict.Vec3{}), 0, 0
		w.Run(15 * time.Second)
		for range 30 {
			w.Run(time.Second)
			for _, other := range viewer.Players(nil) {
				if all++; other.Age > 10*time.Second {
					stale++
				}
			}
		}
		if stale > 0 || all == 0 {
			t.Errorf("%d of %d were over 10 s old", stale, all)
		}
	})
}

func TestAJoiningSpectatorIsNeverSeen(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	viewer := w.Join(peer.Config{}, predict.Vec3{})
	for range 40 {
		h := w.NewHost(simnet.HostConfig{})
		h.Site().SetLink(simnet.Link{Loss: 0.3})
		w.Start(h, peer.Config{Spectator: true}, predict.Vec3{X: 5})
		w.Run(100 * time.Millisecond)
	}
	w.Run(4 * time.Second)
	if n := len(viewer.Got(peer.EventEntered)); n > 0 {
		t.Errorf("%d were seen", n)
	}
}

func TestSizeIsBoundedAndDoesNotOutliveAJoin(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	near, far := w.Join(peer.Config{ViewRadius: 10}, predict.Vec3{X: 55}), w.Join(peer.Config{ViewRadius: 10}, predict.Vec3{X: 100})
	cfg, _ := newIdentity(t)
	cfg.Size = 1e7
	giant := w.Join(cfg, predict.Vec3{})
	if w.Run(2 * time.Second); !near.Sees(giant) || far.Sees(giant) {
		t.Errorf("it is seen from 55 m: %v, and from 100 m: %v", near.Sees(giant), far.Sees(giant))
	}
	giant.Crash()
	cfg.Size = 0
	dwarf := w.Join(cfg, predict.Vec3{})
	w.Within(2*time.Second, "shrinking", func() bool { return !near.Sees(dwarf) })
}

func TestMoreChangesThanTheWindowHoldsAllArrive(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	populate(t, w, load.Config{Players: 100})
	viewer := w.Join(peer.Config{}, predict.Vec3{})
	w.Within(4*time.Second, "seeing", func() bool { return viewer.Stats().Shown == 100 })
	ids := nearestTo(w, viewer)
	for _, mark := range []string{"a", "b"} { // the second while the first is on its way
		w.Server.Do("", func(r *rendezvous.Room) {
			for _, id := range ids {
				noError(t, r.Player(id).SetField("x", []byte(strings.Repeat(mark, 250))), r.Player(id).SetField("y", make([]byte, 250)), r.Player(id).SetField("z", make([]byte, 250)))
			}
		})
		w.Run(time.Second)
	}
	for _, id := range ids {
		w.Within(5*time.Second, "hearing", hasField(viewer, id, "x", strings.Repeat("b", 250)))
	}
}
