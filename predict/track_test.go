package predict

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

const ms = time.Millisecond

var (
	auto   = &Model{}
	linear = &Model{builtin: Linear}
)

func drawn(t *Track, m *Model, at time.Duration) (s State) {
	t.Draw(m, at, &s)
	return s
}

func randomState(rng *rand.Rand, around Vec3) State {
	random := func(size float64) Vec3 {
		return Vec3{X: rng.NormFloat64(), Y: rng.NormFloat64(), Z: rng.NormFloat64()}.Scale(size)
	}
	return State{Pos: around.Add(random(3)), Vel: random(5), Yaw: rng.NormFloat64() * 4, Pitch: rng.Float64() - 0.5}
}

func TestUpdatesAreContinuous(t *testing.T) {
	custom, _ := NewModel(falling{}, nil, Space{Axes: YUp})
	for name, m := range map[string]*Model{"auto": auto, "linear": linear, "hold": {builtin: Hold}, "custom": custom} {
		rng := rand.New(rand.NewPCG(1, 2))
		var track Track
		var now time.Duration
		for i := range 2000 {
			now += time.Duration(rng.ExpFloat64() * float64(200*ms))
			s, before := randomState(rng, Vec3{X: 9_999_000}), drawn(&track, m, now)
			track.Update(m, &Update{State: s, Hint: Hint(rng.IntN(Hints)), Sampled: now - 30*ms, Arrived: now, Distance: rng.Float64() * 100})
			after := drawn(&track, m, now)
			if i > 0 && (after.Pos.Sub(before.Pos).Len() > 1e-4 || after.Vel.Sub(before.Vel).Len() > 1e-3 ||
				math.Abs(wrap(after.Yaw-before.Yaw)) > 1e-5 || math.Abs(after.Pitch-before.Pitch) > 1e-5) {
				t.Fatalf("%s: update %d jumped from %+v to %+v", name, i, before, after)
			}
			a, mid, b := drawn(&track, m, now+19*ms), drawn(&track, m, now+20*ms), drawn(&track, m, now+21*ms)
			if moved := b.Pos.Sub(a.Pos).Scale(500); moved.Sub(mid.Vel).Len() > 0.05 {
				t.Fatalf("%s: moving at %v with velocity %v", name, moved, mid.Vel)
			}
			if got, want := drawn(&track, m, now+4100*ms).Pos, track.Position(m, now+4100*ms); got != want {
				t.Fatalf("%s: after the longest correction it is at %v, and predicted at %v", name, got, want)
			}
		}
	}
}

func TestRestingPlayerIsExactlyStill(t *testing.T) {
	var track Track
	track.Update(auto, &Update{State: State{Pos: Vec3{X: 9_876_540}, Vel: Vec3{X: 5}}, Distance: 10})
	rest := State{Pos: Vec3{X: 9_876_543.21, Y: -0.1}, Yaw: 0.5, Pitch: 0.25}
	for now := time.Second; now < 5*time.Second; now += 10 * ms {
		if now%(60*ms) == 0 {
			track.Update(auto, &Update{State: rest, Hint: Hint(now / ms % Hints), Sampled: now - 30*ms, Arrived: now, Distance: 10})
		}
		if got := drawn(&track, auto, now); now > 3*time.Second && got != rest {
			t.Fatalf("at %v: %+v", now, got)
		}
	}
}

func TestYawTurnsTheShortWay(t *testing.T) {
	var track Track
	track.Update(auto, &Update{State: State{Yaw: 3}, Distance: 10})
	track.Update(auto, &Update{State: State{Yaw: -3 + 20*math.Pi}, Sampled: time.Second, Arrived: time.Second, Distance: 10})
	for at := time.Second; at < 2*time.Second; at += 5 * ms {
		if yaw := math.Abs(drawn(&track, auto, at).Yaw); yaw < 2.999 || yaw > math.Pi {
			t.Fatalf("at %v the yaw is ±%v", at, yaw)
		}
	}
	if yaw := drawn(&track, auto, 2*time.Second).Yaw; math.Abs(yaw+3) > 1e-5 {
		t.Errorf("it ends at %v", yaw)
	}
}

func TestPitchNeverOvershootsTheVertical(t *testing.T) {
	var track Track
	for i := range 8 {
		now := time.Duration(i) * 60 * ms
		track.Update(auto, &Update{State: State{Pitch: min(-1.5+float64(i), 1.57)}, Sampled: now, Arrived: now, Distance: 10})
		for at := now; at < now+60*ms; at += ms {
			if pitch := drawn(&track, auto, at).Pitch; pitch > math.Pi/2 {
				t.Fatalf("at %v the pitch is %v", at, pitch)
			}
		}
	}
}

func TestTeleportSnapsThenAndInHindsight(t *testing.T) {
	const jump = 1010 * ms
	var track Track
	place := func(at time.Duration) Vec3 {
		if at >= jump {
			return Vec3{X: -5_000_000}
		}
		return Vec3{X: 1}
	}
	for now := 10 * ms; now < 1800*ms; now += 50 * ms {
		track.Update(auto, &Update{State: State{Pos: place(now)}, Sampled: now, Arrived: now, Snap: now == jump, Distance: 10})
		for at := max(now-TrackHistory, 0); at <= now; at += 5 * ms {
			if got := drawn(&track, auto, at).Pos; got != place(at) {
				t.Fatalf("at %v, the picture of %v is %v", now, at, got)
			}
		}
	}
}

func TestRemembersTheLastSecond(t *testing.T) {
	for _, period := range []time.Duration{20 * ms, 60 * ms, 130 * ms, 490 * ms, 900 * ms, 3000 * ms} {
		var track Track
		shown := map[time.Duration]State{}
		for now := time.Duration(0); now < 10*time.Second; now += 10 * ms {
			if now%period == 0 {
				sin, cos := math.Sincos(now.Seconds())
				s := State{Pos: Vec3{X: 5 * cos, Y: 5 * sin}, Vel: Vec3{X: -5 * sin, Y: 5 * cos}, Yaw: now.Seconds()}
				track.Update(linear, &Update{State: s, Sampled: now, Arrived: now, Distance: 10})
			}
			shown[now] = drawn(&track, linear, now)
			for at := now; at >= max(now-TrackHistory, 100*ms); at -= 50 * ms {
				got, want := drawn(&track, linear, at), shown[at]
				if got.Pos.Sub(want.Pos).Len() > 0.1 || math.Abs(wrap(got.Yaw-want.Yaw)) > 0.05 {
					t.Fatalf("every %v, at %v: recalled %+v for %v, but showed %+v", period, now, got, at, want)
				}
			}
		}
	}
}

func TestUncertaintyFollowsHowPredictableThePlayerIs(t *testing.T) {
	var steady, erratic Track
	rng := rand.New(rand.NewPCG(3, 4))
	var now time.Duration
	for ; now < 30*time.Second; now += time.Second {
		s := randomState(rng, Vec3{})
		erratic.Update(linear, &Update{State: s, Sampled: now, Arrived: now, Distance: 50})
		steady.Update(linear, &Update{State: State{Pos: Vec3{X: 5 * now.Seconds()}, Vel: Vec3{X: 5}}, Sampled: now, Arrived: now, Distance: 50})
	}
	if s, e, later := steady.Uncertainty(now), erratic.Uncertainty(now), erratic.Uncertainty(now+time.Second); s > 0.01 || e < 3 || later <= e {
		t.Errorf("doubt is %v m if steady and %v m if erratic, then %v m", s, e, later)
	}
}

// falling is a game's own predictor, with y up.
type falling struct{}

func (falling) Predict(s State, hint Hint, age time.Duration) State {
	t := age.Seconds()
	s.Pos = s.Pos.Add(s.Vel.Scale(t))
	if hint == 1 {
		s.Pos.Y, s.Vel.Y = s.Pos.Y-5*t*t, s.Vel.Y-10*t
	}
	return s
}

func (falling) Hint(s State, _ time.Duration) (Vec3, Hint) {
	if s.Pos.Y > 0 {
		return s.Vel, 1
	}
	return s.Vel, 0
}

type broken struct{}

func (broken) Predict(State, Hint, time.Duration) State {
	return State{Pos: Vec3{X: math.NaN()}}
}

func TestGameCodeWorksInTheGamesSpace(t *testing.T) {
	floor := func(_ Vec3, s State) State {
		s.Pos.Y = max(s.Pos.Y, 1)
		return s
	}
	m, err := NewModel(falling{}, floor, Space{Axes: YUp})
	if err != nil {
		t.Fatal(err)
	}
	source := NewSource(m)
	source.Observe(0, 0, &State{Pos: Vec3{Z: 10}})
	s, hint := source.Outgoing(0, time.Second)
	var track Track
	track.Update(m, &Update{State: s, Hint: hint, Distance: 10})
	if a, b := drawn(&track, m, time.Second).Pos, drawn(&track, m, 2*time.Second).Pos; a != (Vec3{Z: 5}) || b != (Vec3{Z: 1}) {
		t.Errorf("fell to %v and then %v, want heights 5 and 1", a, b)
	}
}

func TestNonsenseFromGameCodeIsIgnored(t *testing.T) {
	m, _ := NewModel(broken{}, func(Vec3, State) State { return State{Yaw: math.Inf(1)} }, Space{})
	var track Track
	track.Update(m, &Update{Distance: 10})
	want := State{Pos: Vec3{X: 1}}
	track.Update(m, &Update{State: want, Sampled: time.Second, Arrived: time.Second, Distance: 10})
	if got := drawn(&track, m, 2*time.Second); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestBadModelsAreRefused(t *testing.T) {
	if _, err := NewModel(Builtin(9), nil, Space{}); err == nil {
		t.Error("accepted predictor 9")
	}
	if _, err := NewModel(nil, nil, Space{Unit: -1}); err == nil {
		t.Error("accepted a negative unit")
	}
}

func TestTrackDoesNotAllocate(t *testing.T) {
	var track Track
	var now time.Duration
	var s, out State
	step := func() {
		now += 60 * ms
		s.Pos.X++
		track.Update(auto, &Update{State: s, Sampled: now, Arrived: now, Distance: 10})
		track.Draw(auto, now-500*ms, &out)
	}
	for range 5 {
		step()
	}
	if n := testing.AllocsPerRun(100, step); n != 0 {
		t.Errorf("%v allocations an update", n)
	}
}

func BenchmarkDraw510(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	tracks, out := make([]Track, 510), make([]State, 510)
	for i := range tracks {
		for _, at := range []time.Duration{0, time.Duration(rng.Int64N(int64(2 * time.Second)))} {
			s := randomState(rng, Vec3{})
			tracks[i].Update(auto, &Update{State: s, Hint: Hint(rng.IntN(Hints)), Sampled: at, Arrived: at, Distance: 50})
		}
	}
	for b.Loop() {
		for i := range tracks {
			tracks[i].Draw(auto, 2*time.Second, &out[i])
		}
	}
}
