package peer_test

import (
	"bytes"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/lab/simnet"
	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/internal/trace"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// onBothPaths runs a test with a subject who comes direct, and with one who is fed.
func onBothPaths(t *testing.T, cfg simtest.Config, at predict.Vec3, test func(t *testing.T, w *simtest.World, viewer, subject *simtest.Player)) {
	for _, path := range []peer.Path{peer.PathDirect, peer.PathFeed} {
		t.Run(path.String(), func(t *testing.T) {
			w := simtest.New(t, cfg)
			viewer := w.Join(peer.Config{}, at.Add(predict.Vec3{Y: 5}))
			subject := w.Join(peer.Config{Private: path == peer.PathFeed}, at)
			w.Within(5*time.Second, "the path", func() bool {
				p, ok := viewer.Player(subject.ID())
				return ok && p.Path == path
			})
			w.Run(time.Second)
			test(t, w, viewer, subject)
		})
	}
}

func drawn(t *testing.T, viewer, subject *simtest.Player) peer.Player {
	t.Helper()
	p, ok := viewer.Player(subject.ID())
	if !ok {
		t.Fatal("the subject is not in view")
	}
	return p
}

func TestWholeStateArrivesAndRestsAtTheEdgeOfTheWorld(t *testing.T) {
	edge := predict.Vec3{X: 9_999_900.123, Y: -9_999_900.456, Z: 7.89}
	onBothPaths(t, simtest.Config{}, edge, func(t *testing.T, w *simtest.World, viewer, subject *simtest.Player) {
		extra, _ := predict.NewExtra([]byte("sixteen bytes ok"))
		subject.State = predict.State{Pos: edge, Yaw: 3, Pitch: -0.5, Flags: 0xa5, Extra: extra}
		w.Run(2 * time.Second)
		got := drawn(t, viewer, subject)
		if got.Pos.Sub(edge).Len() > 0.01 || math.Abs(got.Yaw-3) > 0.001 || math.Abs(got.Pitch+0.5) > 0.001 ||
			got.Flags != 0xa5 || got.Extra != extra || got.Age > 200*time.Millisecond {
			t.Errorf("got %+v", got)
		}
		for range 200 {
			w.Run(17 * time.Millisecond)
			if now := drawn(t, viewer, subject); now.State != got.State {
				t.Fatalf("at rest it went from %+v to %+v", got.State, now.State)
			}
		}
	})
}

func TestAFastPlayerIsFollowedPastEveryWrap(t *testing.T) {
	onBothPaths(t, simtest.Config{Link: simnet.Link{Loss: 0.1}}, predict.Vec3{}, func(t *testing.T, w *simtest.World, viewer, subject *simtest.Player) {
		start := w.Now()
		subject.Move = func(now time.Duration) predict.State {
			return predict.State{Pos: predict.Vec3{X: 300 * (now - start).Seconds()}, Vel: predict.Vec3{X: 300}}
		}
		w.Run(2 * time.Second)
		for range 700 { // past the stamp's 65 s too
			w.Run(100 * time.Millisecond)
			if off := drawn(t, viewer, subject).Pos.Sub(subject.Move(w.Now()).Pos).Len(); off > 100 {
				t.Fatalf("after %v it is drawn %.0f m off", w.Now()-start, off)
			}
		}
	})
}

func TestTeleportsSnapAndNeverWarpBack(t *testing.T) {
	rough := simnet.Link{Loss: 0.2, Jitter: 100 * time.Millisecond, Duplicate: 0.1}
	onBothPaths(t, simtest.Config{Seed: 4, Link: rough}, predict.Vec3{}, func(t *testing.T, w *simtest.World, viewer, subject *simtest.Player) {
		for i := 1; i <= 20; i++ { // past the count's 16
			from, to := subject.State.Pos, predict.Vec3{X: float64(i%2*1000 + i)}
			if err := subject.TeleportTo(to); err != nil {
				t.Fatal(err)
			}
			arrived := false
			for range 120 {
				w.Run(time.Second / 60)
				pos := drawn(t, viewer, subject).Pos
				there := pos.Sub(to).Len() < 0.01
				if !there && (arrived || pos.Sub(from).Len() > 0.01) {
					t.Fatalf("teleport %d from %v to %v: drawn at %v", i, from, to, pos)
				}
				arrived = there
			}
			if !arrived {
				t.Fatalf("teleport %d never showed", i)
			}
		}
	})
}

func TestBadStatesAreRefusedAndChangeNothing(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	viewer, subject := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{X: 3})
	w.Meet(viewer, subject)
	subject.Manual = true
	for want, s := range map[string]predict.State{
		"Pos.X": {Pos: predict.Vec3{X: math.NaN()}}, "Pos.Z": {Pos: predict.Vec3{Z: 1.1e7}},
		"Vel.Y": {Vel: predict.Vec3{Y: math.Inf(-1)}}, "Yaw": {Yaw: math.NaN()}, "Pitch": {Pitch: math.Inf(1)},
	} {
		for _, err := range []error{subject.SetState(s), subject.Teleport(s), subject.SetStateAt(s, subject.Now())} {
			if !errors.Is(err, predict.ErrInvalidState) || !strings.Contains(err.Error(), want) {
				t.Errorf("want an error about %s, got %v", want, err)
			}
		}
	}
	if err := subject.SetStateAt(predict.State{}, 0); !errors.Is(err, predict.ErrInvalidState) {
		t.Errorf("a state from 1970: %v", err)
	}
	w.Run(time.Second)
	if got := drawn(t, viewer, subject).Pos; got != (predict.Vec3{X: 3}) {
		t.Errorf("it is drawn at %v", got)
	}
}

func TestSampleTimeAndDrawTime(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	cfg := peer.Config{Predictor: predict.Linear}
	viewer, subject := w.Join(cfg, predict.Vec3{}), w.Join(cfg, predict.Vec3{})
	subject.Manual = true
	start := subject.Now()
	truth := func(at peer.RoomTime) predict.State {
		return predict.State{Pos: predict.Vec3{X: 10 * at.Sub(start).Seconds()}, Vel: predict.Vec3{X: 10}}
	}
	for range 100 {
		at := subject.Now().Add(-80 * time.Millisecond) // physics that runs behind
		if err := subject.SetStateAt(truth(at), at); err != nil {
			t.Fatal(err)
		}
		w.Run(30 * time.Millisecond)
	}
	for _, ahead := range []time.Duration{0, 50 * time.Millisecond} {
		at := viewer.Now().Add(ahead)
		if got := viewer.PlayersAt(nil, at); len(got) != 1 || got[0].Pos.Sub(truth(at).Pos).Len() > 0.1 {
			t.Errorf("%v ahead: got %+v, want %v", ahead, got, truth(at).Pos)
		}
	}
}

func TestSpacesMeetInTheStandardOne(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	unity := predict.Space{Axes: predict.YUpLeft, Unit: predict.Centimetre}
	plain, other := w.Join(peer.Config{}, predict.Vec3{Z: 2}), w.Join(peer.Config{Space: unity}, predict.Vec3{Y: 300})
	w.Meet(plain, other)
	if got := drawn(t, plain, other).Pos; got.Sub(predict.Vec3{Z: 3}).Len() > 0.01 {
		t.Errorf("300 cm up y is drawn at %v", got)
	}
	if got := drawn(t, other, plain).Pos; got.Sub(predict.Vec3{Y: 200}).Len() > 1 {
		t.Errorf("2 m up z is drawn at %v", got)
	}
}

func TestEightPlayersAllGetTheTopRate(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	players := w.Crowd(8, bots.ArenaFor(8, 100), peer.Config{})
	w.Run(2 * time.Second)
	for _, subject := range players[1:] {
		hz := w.Rate(players[0], subject, 4*time.Second)
		link, _ := players[0].Link(subject.ID())
		if hz < 15 || hz > 16 || link.Path != peer.PathDirect || math.Abs(link.Hz-hz) > 1 || (link.RTT-2*simtest.Latency).Abs() > 10*time.Millisecond {
			t.Errorf("%.2f Hz, and the peer says %+v", hz, link)
		}
	}
}

func TestTargetsWeightsAndTheCameraChooseTheTiers(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	viewer := w.Join(peer.Config{Budget: tiers.Budget{Packets: 80}}, predict.Vec3{})
	var row []*simtest.Player
	for i := range 30 {
		row = append(row, w.Start(nil, peer.Config{}, predict.Vec3{Y: float64(5 + 5*i)}))
	}
	far := row[len(row)-1]
	w.Run(2 * time.Second)
	for _, step := range []struct {
		name string
		do   func() error
		fast bool
	}{
		{"nothing", func() error { return nil }, false},
		{"a target", func() error { viewer.Target(far.ID()); return nil }, true},
		{"no target", func() error { viewer.Target(); return nil }, false},
		{"a weight", func() error { return viewer.SetWeight(far.ID(), 100) }, true},
		{"no weight", func() error { return viewer.SetWeight(far.ID(), 1) }, false},
		{"a camera", func() error { return viewer.SetCamera(peer.Camera{Pos: predict.Vec3{Y: 155}}) }, true},
		{"no camera", func() error { viewer.ClearCamera(); return nil }, false},
	} {
		if err := step.do(); err != nil {
			t.Fatal(err)
		}
		w.Run(2 * time.Second)
		if tier := drawn(t, viewer, far).Tier; (tier == tiers.Target) != step.fast {
			t.Errorf("with %s, the farthest is in tier %d", step.name, tier)
		}
	}
	for _, err := range []error{
		viewer.SetWeight(far.ID(), 0), viewer.SetCamera(peer.Camera{FOV: 90}),
		viewer.SetCamera(peer.Camera{Dir: predict.Vec3{X: math.NaN()}}), viewer.SetViewRadius(-1),
	} {
		if !errors.Is(err, peer.ErrInvalidArgument) {
			t.Errorf("a bad argument gave %v", err)
		}
	}
}

func TestLeavingTheViewIsNotLeavingTheRoom(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	viewer := w.Join(peer.Config{ViewRadius: 50}, predict.Vec3{})
	walker, quitter := w.Join(peer.Config{}, predict.Vec3{X: 40}), w.Join(peer.Config{}, predict.Vec3{Y: 9})
	w.Meet(viewer, walker, quitter)
	walker.State.Vel.X = 10
	quitter.Close()
	w.Run(10 * time.Second)
	entered, exited, left := viewer.Got(peer.EventEntered), viewer.Got(peer.EventExited), viewer.Got(peer.EventLeft)
	if len(entered) != 2 || len(exited) != 1 || exited[0].ID != walker.ID() || len(left) != 1 || left[0].ID != quitter.ID() || len(viewer.Players(nil)) != 0 {
		t.Errorf("events: %+v", viewer.Log)
	}
}

func TestJunkIsDroppedAndCounted(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	viewer, subject := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{X: 3})
	captured := map[bool][]byte{}
	w.Tap(func(p simnet.Packet) {
		if p.To == viewer.Addr() && p.Data[0] >= 0x40 {
			captured[p.From == subject.Addr()] = bytes.Clone(p.Data)
		}
	})
	w.Run(3 * time.Second)
	for direct, good := range map[bool][]byte{true: captured[true], false: captured[false]} {
		from := w.Server.Addr()
		if direct {
			from = subject.Addr()
		}
		forged := bytes.Clone(good)
		forged[len(forged)-1]++
		before := viewer.Stats().Dropped
		for _, b := range [][]byte{good, forged, good[:10], append(bytes.Clone(good), make([]byte, 1200)...)} {
			w.Inject(from, viewer.Addr(), b)
		}
		w.Run(100 * time.Millisecond)
		got := viewer.Stats().Dropped
		// A transport packet's counter is checked before its tag.
		if got.Replayed+got.Forged != before.Replayed+before.Forged+2 || got.Replayed == before.Replayed || direct && got.Forged != before.Forged+1 ||
			got.Malformed != before.Malformed+1 || got.Oversized != before.Oversized+1 {
			t.Errorf("direct %v: the counts went from %+v to %+v", direct, before, got)
		}
	}
	if hz := w.Rate(viewer, subject, 2*time.Second); hz < 15 {
		t.Errorf("afterwards it comes at %v Hz", hz)
	}
}

func TestRecordingIsATrace(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	var file bytes.Buffer
	p := w.Join(peer.Config{Record: &file}, predict.Vec3{})
	p.State.Vel.X = 4
	w.Run(2 * time.Second)
	if err := p.TeleportTo(predict.Vec3{Y: 100}); err != nil {
		t.Fatal(err)
	}
	w.Run(time.Second)
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	tracks, err := trace.Parse(file.Bytes())
	if err != nil || len(tracks) != 2 {
		t.Fatalf("%d tracks, %v", len(tracks), err)
	}
	if a, b := tracks[0].At(time.Second).Pos, tracks[1].At(0).Pos; math.Abs(a.X-4) > 0.2 || b.Y != 100 {
		t.Errorf("they pass %v and %v", a, b)
	}
}
