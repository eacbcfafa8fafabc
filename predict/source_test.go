package predict

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

const step = time.Second / 32

// walker moves by a rule that gives its velocity and yaw at each step.
type walker struct {
	now   time.Duration
	state State
	rule  func(now time.Duration, s *State)
}

// miss runs w for a while, and returns the mean error a second after each
// state that source sends, as a share of the straight line's.
func (w *walker) miss(source *Source, span time.Duration) float64 {
	var fitted, straight []Baseline
	var ours, theirs float64
	for end := w.now + span; w.now < end; w.now += step {
		w.rule(w.now, &w.state)
		w.state.Pos = w.state.Pos.Add(w.state.Vel.Scale(step.Seconds()))
		source.Observe(w.now, w.now, &w.state)
		s, hint := source.Outgoing(w.now, 1500*ms)
		fitted, straight = append(fitted, NewBaseline(w.now, &s, hint)), append(straight, NewBaseline(w.now, &w.state, 0))
		if i := len(fitted) - 33; i >= 0 {
			ours += auto.position(&fitted[i], w.now).Sub(w.state.Pos).Len()
			theirs += linear.position(&straight[i], w.now).Sub(w.state.Pos).Len()
		}
	}
	return ours / max(theirs, float64(len(fitted)))
}

func heading(s *State, speed, angle float64) {
	s.Vel, s.Yaw = Vec3{X: speed * math.Cos(angle), Y: speed * math.Sin(angle)}, angle
}

func dodging(rng *rand.Rand) func(time.Duration, *State) {
	return func(_ time.Duration, s *State) {
		if rng.IntN(12) == 0 {
			heading(s, 8, rng.Float64()*2*math.Pi)
		}
	}
}

func cruising(_ time.Duration, s *State) { heading(s, 20, 1) }

func TestFitsItselfToTheMovement(t *testing.T) {
	for _, c := range []struct {
		name string
		rule func(time.Duration, *State)
		most float64
	}{
		{"dodging", dodging(rand.New(rand.NewPCG(1, 2))), 0.75}, // the best possible is near 0.68
		{"circling", func(now time.Duration, s *State) { heading(s, 20, now.Seconds()) }, 0.4},
		{"cruising", cruising, 0.15}, // metres, as a straight line is exact
		{"climbing", func(_ time.Duration, s *State) { s.Vel = Vec3{Z: 10} }, 0.15},
		{"hopping", func(now time.Duration, s *State) {
			s.Vel = Vec3{X: 5, Z: 6 - 20*(now%(600*ms)).Seconds()}
		}, 0.3},
	} {
		w, source := walker{rule: c.rule}, NewSource(auto)
		w.miss(source, 15*time.Second)
		if got := w.miss(source, 30*time.Second); got > c.most {
			t.Errorf("%s: %.2f of the straight line's error, want at most %v", c.name, got, c.most)
		}
	}
}

func TestRelearnsWhenThePlayerTakesACar(t *testing.T) {
	w, source := walker{rule: dodging(rand.New(rand.NewPCG(1, 2)))}, NewSource(auto)
	w.miss(source, 5*time.Minute)
	w.rule = cruising
	first := w.miss(source, 3*time.Second)
	w.miss(source, 10*time.Second)
	if later := w.miss(source, 3*time.Second); later > first/3 {
		t.Errorf("%.1f m off at first, and %.1f m after 13 s", first, later)
	}
}

func TestTeleportsTeachNothing(t *testing.T) {
	w, source := walker{rule: cruising}, NewSource(auto)
	for range 10 {
		w.miss(source, 3*time.Second)
		w.state.Pos.X -= 1e6
		source.Teleport(w.now-step/2, &w.state)
	}
	if got := w.miss(source, 3*time.Second); got > 0.5 {
		t.Errorf("%.2f m off", got)
	}
}

func TestFastTiersAndRestGetTheTrueVelocity(t *testing.T) {
	w, source := walker{rule: func(now time.Duration, s *State) { heading(s, 20, now.Seconds()) }}, NewSource(auto)
	w.miss(source, 10*time.Second)
	if s, _ := source.Outgoing(w.now, time.Second/8); s.Vel != w.state.Vel {
		t.Errorf("sent %v for %v", s.Vel, w.state.Vel)
	}
	rest := State{Pos: w.state.Pos}
	source.Observe(w.now, w.now, &rest)
	if s, _ := source.Outgoing(w.now, 8*time.Second); s != rest {
		t.Errorf("sent %+v at rest", s)
	}
}

func TestStopsWhenStatesStop(t *testing.T) {
	w, source := walker{rule: cruising}, NewSource(auto)
	w.miss(source, time.Second)
	if got, want := source.At(w.now).Pos, w.state.Pos.Add(w.state.Vel.Scale(step.Seconds())); got != want {
		t.Errorf("carried to %v, want %v", got, want)
	}
	s, _ := source.Outgoing(w.now+time.Minute, time.Second)
	if s.Vel != (Vec3{}) || s.Pos.Sub(w.state.Pos).Len() > 5.1 {
		t.Errorf("a minute after %+v it is %+v", w.state, s)
	}
}

func TestOutgoingIsValidWhateverCameIn(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	pick := func(most float64) float64 { return []float64{0, 1e-30, 0.011, -1, most, -most}[rng.IntN(6)] }
	vector := func(most float64) Vec3 { return Vec3{X: pick(most), Y: pick(most), Z: pick(most)} }
	source := NewSource(auto)
	var now time.Duration
	for range 50_000 {
		now += []time.Duration{0, 1, -step, step, step, 10 * step, time.Second}[rng.IntN(7)]
		source.Observe(now, now, &State{Pos: vector(MaxCoordinate), Vel: vector(MaxSpeed), Yaw: pick(1e9)})
		s, hint := source.Outgoing(now+step, time.Duration(rng.IntN(8000))*ms)
		if err := s.Validate(); err != nil || hint >= Hints {
			t.Fatal(err, hint)
		}
	}
}
