package rendezvous_test

import (
	"math"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/tiers"
)

// slowRoom has players in a row to the west, 20 m apart and facing east. Their budget is
// so small that most see each other in slow tiers.
func slowRoom(t *testing.T, cfg rendezvous.Config, n int) (*simtest.World, []*simtest.Player) {
	w := simtest.New(t, simtest.Config{Server: cfg})
	for i := range n {
		w.Join(peer.Config{Budget: tiers.Budget{Packets: 64}}, predict.Vec3{X: -20 * float64(i), Y: float64(i % 2 * 10)})
	}
	w.Meet(w.Players...)
	w.Run(5 * time.Second)
	return w, w.Players
}

func inRoom(t *testing.T, w *simtest.World, f func(*rendezvous.Room)) {
	t.Helper()
	if !w.Server.Do(rendezvous.DefaultRoom, f) {
		t.Fatal("the room is not open")
	}
}

func drawnAt(viewer, subject *simtest.Player, pos predict.Vec3) bool {
	shown, ok := viewer.Player(subject.ID())
	return viewer == subject || ok && shown.Pos.Sub(pos).Len() < 0.1
}

func TestAWholeRoomIsMovedAtOnce(t *testing.T) {
	for _, limit := range []float64{0, 10} {
		w, players := slowRoom(t, rendezvous.Config{Room: rendezvous.RoomConfig{SpeedLimit: limit}}, 40)
		place := func(i int) predict.Vec3 { return predict.Vec3{X: 1000, Y: 15 * float64(i)} }
		inRoom(t, w, func(r *rendezvous.Room) {
			for i, p := range players {
				noError(t, r.Player(p.ID()).Teleport(predict.State{Pos: place(i)}))
			}
		})
		w.Run(350 * time.Millisecond)
		for _, viewer := range players {
			for i, p := range players {
				if !drawnAt(viewer, p, place(i)) {
					t.Fatalf("with a limit of %v, player %d is not yet shown at its new place", limit, i)
				}
			}
			if n := len(viewer.Got(peer.EventMisbehaved)); n > 0 {
				t.Fatalf("with a limit of %v, %d were reported", limit, n)
			}
		}
	}
}

func TestATeleportOnAnotherNodeShowsAtOnce(t *testing.T) {
	k := newSimCluster(t, 2, rendezvous.Config{})
	moved, viewer := k.join(0, 0, peer.Config{}), k.join(1, 5, peer.Config{Private: true, DownloadLimit: 1})
	decoy := k.join(1, 6, peer.Config{})
	k.Meet(moved, viewer, decoy)
	k.Run(10 * time.Second)
	if shown, _ := viewer.Player(moved.ID()); shown.Tier != tiers.Distant {
		t.Fatalf("the viewer has it in tier %d", shown.Tier)
	}
	to := predict.Vec3{Y: 200}
	k.do(1, func(r *rendezvous.Room) { noError(t, r.Player(moved.ID()).Teleport(predict.State{Pos: to})) })
	k.Within(350*time.Millisecond, "the teleport", func() bool { return drawnAt(viewer, moved, to) })
}

func TestAnImportantPlayerComesOftenToAll(t *testing.T) {
	w, players := slowRoom(t, rendezvous.Config{}, 40)
	truck, far := players[39], players[0]
	truck.Move = func(now time.Duration) predict.State {
		sin, cos := math.Sincos(now.Seconds())
		// It faces away, since a player also sends to whom its crosshair passes over.
		return predict.State{Pos: predict.Vec3{X: -800 + 10*cos, Y: 10 * sin}, Vel: predict.Vec3{X: -10 * sin, Y: 10 * cos}, Yaw: math.Pi}
	}
	rate := func(important bool) float64 {
		inRoom(t, w, func(r *rendezvous.Room) { noError(t, r.Player(truck.ID()).SetImportant(important)) })
		w.Run(3 * time.Second)
		return w.Rate(far, truck, 8*time.Second)
	}
	if before, marked, after := rate(false), rate(true), rate(false); marked < 1.5*max(before, after) || marked > 5 {
		t.Errorf("%.2f Hz, %.2f when marked, and %.2f after", before, marked, after)
	}
	if fields := far.Fields(nil, truck.ID()); len(fields) > 0 || len(far.Got(peer.EventField)) > 0 {
		t.Errorf("the game saw the mark: %q", fields)
	}
}

func TestAimGivesTierZeroUpToTheRaysEnd(t *testing.T) {
	w, players := slowRoom(t, rendezvous.Config{}, 40)
	shooter, target := players[0], players[39]
	tier := func() tiers.Tier {
		shown, _ := shooter.Player(target.ID())
		return shown.Tier
	}
	// Rising clears the line of fire.
	noError(t, target.TeleportTo(predict.Vec3{X: -780, Z: 780}))
	w.Run(3 * time.Second)
	shooter.State.Yaw, shooter.State.Pitch = math.Pi, math.Pi/4
	w.Within(200*time.Millisecond, "tier 0", func() bool { return tier() == tiers.Target })
	noError(t, shooter.SetAimRange(500))
	w.Within(time.Second, "a slow tier behind the wall", func() bool { return tier() > tiers.Near })
}

func TestSeenByCoversAnHonestPictureAndLittleMore(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Room: rendezvous.RoomConfig{MinReportRate: 16}}})
	shooter, target := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{X: 20})
	w.Run(3 * time.Second)
	seen := func(at peer.RoomTime) (s rendezvous.Sighting, ok bool) {
		inRoom(t, w, func(r *rendezvous.Room) { s, ok = r.Player(target.ID()).SeenBy(r.Player(shooter.ID()), at) })
		return s, ok
	}
	// shoot returns the worst error of some shots, and the largest tolerance.
	shoot := func() (worst, tolerance float64) {
		for range 40 {
			at := shooter.Now()
			drawn, _ := shooter.Player(target.ID())
			w.Run(50 * time.Millisecond)
			s, ok := seen(at)
			off := drawn.Pos.Sub(s.Pos).Len()
			if !ok || off > s.Tolerance {
				t.Fatalf("drawn %.2f m off, with a tolerance of %.2f m (%v)", off, s.Tolerance, ok)
			}
			worst, tolerance = max(worst, off), max(tolerance, s.Tolerance)
		}
		return worst, tolerance
	}
	if _, tolerance := shoot(); tolerance > 0.1 {
		t.Errorf("a player at rest has a tolerance of %.2f m", tolerance)
	}
	began := w.Now()
	target.Move = func(now time.Duration) predict.State {
		sin, cos := math.Sincos(5 * (now - began).Seconds())
		return predict.State{Pos: predict.Vec3{X: 20, Y: 1 - cos}, Vel: predict.Vec3{Y: 5 * sin}}
	}
	if worst, tolerance := shoot(); worst < 0.1 || tolerance > 1.5 {
		t.Errorf("a dodging player is %.2f m off, with a tolerance of %.2f m", worst, tolerance)
	}
	noError(t, target.TeleportTo(predict.Vec3{X: 90}))
	w.Run(150 * time.Millisecond)
	if s, ok := seen(shooter.Now()); !ok || s.Tolerance > 0.1 {
		t.Errorf("after a teleport: %+v, %v", s, ok)
	}
	for _, off := range []time.Duration{-1200 * time.Millisecond, 200 * time.Millisecond} {
		if _, ok := seen(shooter.Now().Add(off)); ok {
			t.Errorf("a shot %v from now was judged", off)
		}
	}
}
