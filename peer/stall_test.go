package peer_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
	"github.com/throngnet/throng/tiers"
)

// moverAndViewers joins a player, a viewer with a direct link to it and one who is fed.
func moverAndViewers(w *simtest.World, cfg peer.Config) (mover *simtest.Player, viewers []*simtest.Player) {
	mover, direct := w.Join(cfg, predict.Vec3{}), w.Join(cfg, predict.Vec3{Y: 5})
	cfg.Private = true
	fed := w.Join(cfg, predict.Vec3{Y: -5})
	w.Meet(mover, direct, fed)
	w.Within(10*time.Second, "linking", func() bool { return direct.SeesDirect(mover) })
	return mover, []*simtest.Player{direct, fed}
}

func drawnBy(t *testing.T, viewer, subject *simtest.Player) peer.Player {
	t.Helper()
	p, ok := viewer.Player(subject.ID())
	if !ok {
		t.Fatal("the player is not in view")
	}
	return p
}

// coasting is a game's own predictor, which never slows down.
type coasting struct{}

func (coasting) Predict(s predict.State, _ predict.Hint, age time.Duration) predict.State {
	s.Pos = s.Pos.Add(s.Vel.Scale(age.Seconds()))
	return s
}

func TestOverduePlayerComesToRest(t *testing.T) {
	for _, predictor := range []predict.Predictor{predict.Auto, predict.Linear, coasting{}} {
		w := simtest.New(t, simtest.Config{})
		runner, viewers := moverAndViewers(w, peer.Config{Predictor: predictor})
		for _, p := range w.Players {
			p.State.Vel.X = 6
		}
		w.Run(15 * time.Second)
		w.ServerHost.Crash()
		runner.Crash()
		for _, wait := range []time.Duration{3 * time.Second, 20 * time.Second} {
			w.Run(wait)
			for _, viewer := range viewers {
				if seen := drawnBy(t, viewer, runner); seen.Pos.Sub(runner.State.Pos).Len() > 15 || seen.Vel.Len() > 0 {
					t.Errorf("%v: it stopped at %v, and is drawn at %v going %v", predictor, runner.State.Pos, seen.Pos, seen.Vel)
				}
			}
		}
	}
}

func TestSlowTiersRestOnlyWhenOverdue(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	runner, viewers := moverAndViewers(w, peer.Config{Predictor: predict.Linear, Budget: tiers.Budget{Packets: 32}})
	for i := range 40 { // they take the faster tiers, and see nobody themselves
		w.Start(nil, peer.Config{Private: true, ViewRadius: 1}, predict.Vec3{X: 5 * float64(i), Y: 20})
	}
	for _, viewer := range viewers {
		succeed(t, viewer.SetWeight(runner.ID(), 0.001))
	}
	runner.State.Vel.X = 6
	w.Run(12 * time.Second)
	var oldest time.Duration
	for range 200 {
		w.Run(100 * time.Millisecond)
		for _, viewer := range viewers {
			seen := drawnBy(t, viewer, runner)
			if oldest = max(oldest, seen.Age); seen.Pos.Sub(runner.State.Pos).Len() > 2 {
				t.Fatalf("by %v at an age of %v it is drawn at %v, not %v", seen.Path, seen.Age, seen.Pos, runner.State.Pos)
			}
		}
	}
	w.ServerHost.Crash()
	runner.Crash()
	w.Run(15 * time.Second)
	for _, viewer := range viewers {
		if seen := drawnBy(t, viewer, runner); oldest < 3*time.Second || seen.Vel.Len() > 0 {
			t.Errorf("after gaps of up to %v, and then silence, it is going %v", oldest, seen.Vel)
		}
	}
}

func TestOverdueEntityComesToRest(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	viewer := w.Join(peer.Config{Predictor: predict.Linear}, predict.Vec3{})
	w.Server.Do("", func(r *rendezvous.Room) {
		_, err := r.Spawn(rendezvous.EntitySpec{State: predict.State{Vel: predict.Vec3{X: 6}}})
		succeed(t, err)
	})
	w.Within(3*time.Second, "seeing it", func() bool { return len(viewer.Entities(nil)) == 1 })
	w.ServerHost.Crash()
	w.Run(10 * time.Second)
	if e := viewer.Entities(nil)[0]; e.Pos.X > 20 || e.Vel.Len() > 0 {
		t.Errorf("it is drawn at %v going %v", e.Pos, e.Vel)
	}
}

func TestPlayerSettlesWhereItsGameLeftIt(t *testing.T) {
	for _, speed := range []float64{6, 250, predict.MaxSpeed} {
		w := simtest.New(t, simtest.Config{})
		mover, viewers := moverAndViewers(w, peer.Config{})
		for _, p := range w.Players {
			p.State.Vel.X = speed
		}
		w.Run(3 * time.Second)
		for _, p := range w.Players {
			p.Manual = true
		}
		w.Run(2 * time.Second)
		seen := []predict.State{drawnBy(t, viewers[0], mover).State, drawnBy(t, viewers[1], mover).State}
		asServer(t, w, mover, func(p *rendezvous.Player) {
			s, _ := p.State()
			seen = append(seen, s)
		})
		for i, s := range seen {
			if s.Pos.Sub(mover.State.Pos).Len() > 0.05 || s.Vel.Len() > 0 {
				t.Errorf("at %v m/s it stopped at %v, and observer %d has %v going %v", speed, mover.State.Pos, i, s.Pos, s.Vel)
			}
		}
	}
}

func TestPlayerIsNotDrawnInsideAWall(t *testing.T) {
	for _, vel := range []predict.Vec3{{X: 6}, {X: 30}, {X: 6, Y: 3}, {X: 6, Z: -2}} {
		w := simtest.New(t, simtest.Config{})
		mover, viewers := moverAndViewers(w, peer.Config{})
		start := w.Now()
		mover.Move = func(now time.Duration) predict.State {
			free := vel.Scale((now - start).Seconds())
			return predict.State{Pos: predict.Vec3{X: min(free.X, 3), Y: free.Y}, Vel: vel}
		}
		w.Run(1500 * time.Millisecond)
		for range 100 {
			w.Run(20 * time.Millisecond)
			for _, viewer := range viewers {
				if seen := drawnBy(t, viewer, mover); seen.Pos.Sub(mover.Move(w.Now()).Pos).Len() > 0.15 {
					t.Fatalf("going %v it is at %v, and drawn by %v at %v", vel, mover.State.Pos, seen.Path, seen.Pos)
				}
			}
		}
	}
}

func TestSteppedPositionsKeepTheirVelocity(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	mover, viewers := moverAndViewers(w, peer.Config{})
	start := w.Now()
	mover.Move = func(now time.Duration) predict.State {
		stepped := (now - start).Truncate(time.Second / 16)
		return predict.State{Pos: predict.Vec3{X: 6 * stepped.Seconds()}, Vel: predict.Vec3{X: 6}}
	}
	w.Run(2 * time.Second)
	for range 50 {
		w.Run(30 * time.Millisecond)
		if seen := drawnBy(t, viewers[0], mover); seen.Vel.X < 3 {
			t.Fatalf("it is drawn going %v", seen.Vel)
		}
	}
}

// runFrames is a game whose frames take the given times. A frame moves the player
// by its own length, but by no more than maxStep.
func runFrames(t *testing.T, w *simtest.World, p *simtest.Player, maxStep time.Duration, frames ...time.Duration) {
	for _, frame := range frames {
		w.Run(frame)
		p.Log = p.Events(p.Log)
		p.State.Pos = p.State.Pos.Add(p.State.Vel.Scale(min(frame, maxStep).Seconds()))
		succeed(t, p.SetState(p.State))
	}
}

func TestHitchesPassTheSpeedLimit(t *testing.T) {
	const ms = time.Millisecond
	hitches := [][]time.Duration{
		{200 * ms}, {300 * ms}, {500 * ms}, {1000 * ms}, {1500 * ms}, {2000 * ms}, {2000 * ms, 600 * ms, 2000 * ms},
		{250 * ms, 250 * ms, 250 * ms, 250 * ms, 250 * ms, 250 * ms}, {1000 * ms, 1000 * ms, 1000 * ms, 1000 * ms, 1000 * ms},
	}
	for _, rate := range []float64{0, 4, 16} {
		for _, maxStep := range []time.Duration{50 * ms, 333 * ms, time.Hour} {
			for _, speed := range []float64{6, 8} {
				t.Run(fmt.Sprintf("%v Hz, steps of %v, %v m per s", rate, maxStep, speed), func(t *testing.T) {
					w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Room: rendezvous.RoomConfig{SpeedLimit: 8, MinReportRate: rate}}})
					runner, viewer := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{Y: 5})
					w.Within(10*time.Second, "linking", func() bool { return viewer.SeesDirect(runner) })
					runner.Manual, runner.State.Vel.X = true, speed
					for i, hitch := range hitches {
						for range 40 + 7*i {
							runFrames(t, w, runner, maxStep, 20*ms)
						}
						if len(runner.Got(peer.EventTeleported))+len(viewer.Got(peer.EventMisbehaved)) > 0 {
							t.Fatalf("before the hitch %v: put back %v, reported %v", hitch, runner.Got(peer.EventTeleported), viewer.Got(peer.EventMisbehaved))
						}
						runFrames(t, w, runner, maxStep, hitch...)
					}
					runner.Manual = false
					w.Run(2 * time.Second)
					if e := append(runner.Got(peer.EventTeleported), viewer.Got(peer.EventMisbehaved)...); len(e) > 0 || !viewer.SeesDirect(runner) {
						t.Errorf("direct: %v, after %v", viewer.SeesDirect(runner), e)
					}
				})
			}
		}
	}
}

func TestHitchAtTheFirstStepPassesTheSpeedLimit(t *testing.T) {
	for _, rate := range []float64{0, 16} {
		w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Room: rendezvous.RoomConfig{SpeedLimit: 8, MinReportRate: rate}}})
		runner, viewers := moverAndViewers(w, peer.Config{})
		w.Run(5 * time.Second)
		runner.Manual, runner.State.Vel.X = true, 7.5
		runFrames(t, w, runner, time.Hour, 2*time.Second)
		runner.Manual = false
		w.Run(2 * time.Second)
		if e := append(runner.Got(peer.EventTeleported), viewers[0].Got(peer.EventMisbehaved)...); len(e) > 0 {
			t.Errorf("reporting at %v Hz: %v", rate, e)
		}
	}
}

func TestViewerWhoArrivesDuringAHitchReportsNothing(t *testing.T) {
	w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Room: rendezvous.RoomConfig{SpeedLimit: 8, MinReportRate: 8}}})
	runner := w.Join(peer.Config{}, predict.Vec3{})
	runner.State.Vel.X = 6
	w.Run(2 * time.Second)
	runner.Manual = true
	var viewer *simtest.Player
	w.After(700*time.Millisecond, func() { viewer = w.Start(nil, peer.Config{}, predict.Vec3{}) })
	runFrames(t, w, runner, time.Hour, 2*time.Second)
	linked := viewer.SeesDirect(runner)
	runner.Manual = false
	w.Run(2 * time.Second)
	if e := viewer.Got(peer.EventMisbehaved); len(e) > 0 || !linked {
		t.Errorf("linked in time: %v; reported %v", linked, e)
	}
}

func TestHitchesHideNoSpeeding(t *testing.T) {
	for name, cheat := range map[string]func(*simtest.World, *simtest.Player){
		"a quarter too fast": func(w *simtest.World, p *simtest.Player) {
			p.State.Vel.X = 10
			w.Run(4 * time.Second)
		},
		"too far for the hitch": func(w *simtest.World, p *simtest.Player) {
			p.Manual, p.State.Vel.X = true, 16
			runFrames(t, w, p, time.Hour, 20*time.Millisecond, 2*time.Second)
			p.Manual = false
		},
		"a jump after a long rest": func(_ *simtest.World, p *simtest.Player) { p.State.Pos.X += 14 },
	} {
		w := simtest.New(t, simtest.Config{Server: rendezvous.Config{Room: rendezvous.RoomConfig{SpeedLimit: 8}}})
		cheater, viewers := moverAndViewers(w, peer.Config{})
		w.Run(5 * time.Second)
		cheat(w, cheater)
		w.Run(time.Second)
		if back, told := len(cheater.Got(peer.EventTeleported)), len(viewers[0].Got(peer.EventMisbehaved)); back == 0 || told == 0 {
			t.Errorf("%s: put back %d times, and reported %d times", name, back, told)
		}
	}
}
