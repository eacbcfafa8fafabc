package predict

import (
	"math"
	"time"

	"github.com/throngnet/throng/internal/curve"
)

const (
	// lessonStep is the least time between two moments that are learned from.
	lessonStep = 120 * time.Millisecond
	moments    = 20 // enough for the longest span

	// Spans of running means, in seconds.
	memory   = 20   // of what has been learned; only time on the move counts
	quick    = 0.05 // of acceleration and of the rate of turn
	paceSpan = 2
	homeSpan = 5

	// How many seconds of evidence it takes to move a reach by a factor of e
	// from one second, and a cue's weight from its prior.
	caution = 0.3
	ridge   = 3

	// Up to trueUntil the velocity sent is the true one: it is hard to better,
	// and games animate by it. At bentFrom the cues count in full.
	trueUntil = 0.13
	bentFrom  = 0.6
	// still is the speed below which a player has no course.
	still = 0.01
)

// spans are the horizons, in seconds, at which predictions are tried out.
var spans = [...]float32{0.5, 1, 2}

// Cues are vectors, in metres a second, that may tell where a player is about
// to go besides its velocity.
const (
	cueVeer   = iota // sideways, as its course is turning
	cueLook          // sideways, as its view is turning
	cueFacing        // from its course to where it faces
	cueHome          // back to where it has been of late
	cueSurge         // along its course, as it speeds up
	cues
)

// prior holds the cues' weights before any evidence: turns go on a little.
var prior = [cues]float32{cueVeer: 0.1, cueLook: 0.15, cueFacing: 0.05, cueHome: 0.05, cueSurge: 0.05}

// moment is the player at one instant, and what could be known then.
type moment struct {
	at   time.Duration
	pos  Vec3
	vel  vec
	pace float32 // the speed of late
	cue  [cues]vec
}

// fitter learns how a player moves by trying predictions on its recent past.
type fitter struct {
	now moment
	// Running means, from which the cues are made.
	started      bool
	yaw, yawRate float32
	lagged       vec
	home         Vec3

	past  [moments]moment
	count int
	spans [len(spans)]lesson
}

// lesson is what has been learned about one horizon.
type lesson struct {
	next  int                       // the first moment that has not been tried
	level [len(curve.Level)]float32 // each reach's error
	rise  [len(curve.Rise)]float32
	gram  [cues][cues]float32
	cross [cues]float32

	hint   uint8
	weight [cues]float32
}

// restart forgets where the player has been, but not how it moves.
func (f *fitter) restart() {
	f.started = false
	for i := range f.spans {
		f.spans[i].next = f.count
	}
}

func (f *fitter) observe(at time.Duration, s *State) {
	if f.started && at-f.now.at > 2*time.Second {
		f.restart()
	}
	f.sense(at, s)
	if f.count > 0 && at-f.past[(f.count-1)%moments].at < lessonStep {
		return
	}
	for i := range f.spans {
		l := &f.spans[i]
		l.next = max(l.next, f.count-moments)
		for ; l.next < f.count; l.next++ {
			then := &f.past[l.next%moments]
			t := seconds(at - then.at)
			if t < spans[i]-0.03 {
				break
			}
			l.learn(then, narrow(s.Pos.Sub(then.pos)), t)
		}
	}
	for i := range f.spans {
		f.conclude(&f.spans[i])
	}
	f.past[f.count%moments] = f.now
	f.count++
}

// sense updates the present moment.
func (f *fitter) sense(at time.Duration, s *State) {
	v, yaw := narrow(s.Vel), float32(wrap(s.Yaw))
	level := vec{v.x, v.y, 0}
	speed, dt := level.len(), seconds(at-f.now.at)
	if !f.started {
		f.started, dt = true, 0
		f.lagged, f.home, f.yaw, f.yawRate, f.now.pace = level, s.Pos, yaw, 0, v.len()
	}
	share := func(span float32) float32 { return dt / (dt + span) }
	f.lagged = f.lagged.add(level.sub(f.lagged).scale(share(quick)))
	f.yawRate += (float32(wrap(float64(yaw-f.yaw))) - f.yawRate*dt) / (dt + quick)
	f.home = f.home.Add(s.Pos.Sub(f.home).Scale(float64(share(homeSpan))))
	f.yaw = yaw
	m := &f.now
	*m = moment{at: at, pos: s.Pos, vel: v, pace: m.pace + (v.len()-m.pace)*share(paceSpan)}
	if speed < still {
		return
	}
	left, push := vec{-v.y, v.x, 0}, level.sub(f.lagged).scale(1/(quick*speed*speed))
	sin, cos := math.Sincos(s.Yaw)
	home := narrow(f.home.Sub(s.Pos)).scale(3.0 / homeSpan)
	m.cue = [cues]vec{
		cueVeer:   left.scale(soften(push.dot(left) / 2)),
		cueLook:   left.scale(soften(f.yawRate / 2)),
		cueFacing: vec{float32(cos), float32(sin), 0}.scale(speed).sub(level),
		cueHome:   vec{home.x, home.y, 0}.scale(min(1, speed/max(m.pace, still))),
		cueSurge:  level.scale(soften(push.dot(level) / 2)),
	}
}

// soften is x for small x, and tends to ±1.
func soften(x float32) float32 { return x / sqrt(1+x*x) }

// learn takes how far the player moved in the t seconds after a moment.
func (l *lesson) learn(then *moment, moved vec, t float32) {
	if then.vel.len() < still {
		return // every prediction is the same, so nothing is learned or forgotten
	}
	step := seconds(lessonStep)
	keep, unit := 1-step/memory, 1/(max(then.pace, then.vel.len()/2)*t)
	for i := range l.level {
		miss := moved.sub(then.vel.scale(t * curve.Damping(uint8(i), t).Level))
		if l.hint != curve.Hint(int(l.hint&7), 0) {
			miss.z = 0 // it has a reach of its own
		}
		l.level[i] = keep*l.level[i] + step*min(miss.len()*unit, 3)
	}
	for i := range l.rise {
		miss := moved.z - then.vel.z*t*curve.Damping(curve.Hint(int(l.hint&7), i), t).Rise
		l.rise[i] = keep*l.rise[i] + step*min(max(miss, -miss)*unit, 3)
	}
	// What the damped velocity leaves unexplained is regressed on the cues,
	// with each moment counting the less, the worse it is predicted.
	k := curve.Damping(l.hint, t).Level
	rest := moved.scale(1 / (t * k)).sub(then.vel)
	rest.z = 0
	unit *= t
	w := step * unit * unit / max(rest.len()*unit, 0.2)
	for i, a := range then.cue {
		l.cross[i] = keep*l.cross[i] + w*a.dot(rest)
		for j, b := range then.cue {
			l.gram[i][j] = keep*l.gram[i][j] + w*a.dot(b)
		}
	}
}

// unusual is how far each reach is from one second.
var unusual = func() (d [len(curve.Level)]float32) {
	for i, reach := range curve.Level {
		d[i] = float32(min(math.Abs(math.Log(float64(reach))), 2))
	}
	return d
}()

// conclude picks l's hint and weights. Its own horizon counts most for the
// hint, but the others have a say, since evidence comes slowly.
func (f *fitter) conclude(l *lesson) {
	var level [len(curve.Level)]float32
	var rise [len(curve.Rise)]float32
	for i := range level {
		level[i] = caution*unusual[i] + 2*l.level[i]
		for j := range f.spans {
			level[i] += f.spans[j].level[i]
		}
	}
	for i := range rise {
		for j := range f.spans {
			rise[i] += f.spans[j].rise[i]
		}
	}
	l.hint = curve.Hint(least(level[:]), least(rise[:]))
	// One sweep of Gauss-Seidel a step follows the ridge regression's solution.
	for i := range l.weight {
		sum := l.cross[i] + ridge*prior[i]
		for j, w := range l.weight {
			if j != i {
				sum -= l.gram[i][j] * w
			}
		}
		l.weight[i] = sum / (l.gram[i][i] + ridge)
	}
}

func least(values []float32) (best int) {
	for i, v := range values {
		if v < values[best] {
			best = i
		}
	}
	return best
}

// choose returns the hint for a horizon in seconds, and bends vel to suit it.
func (f *fitter) choose(vel *Vec3, horizon float32) Hint {
	l := &f.spans[0]
	if horizon > 2 {
		l = &f.spans[2]
	} else if horizon > 1 {
		l = &f.spans[1]
	}
	if horizon > trueUntil && *vel != (Vec3{}) {
		v, share := narrow(*vel), min(horizon/bentFrom, 1)
		for i, cue := range f.now.cue {
			v = v.add(cue.scale(share * l.weight[i]))
		}
		vel.X, vel.Y = clamp(float64(v.x), MaxSpeed), clamp(float64(v.y), MaxSpeed)
	}
	return Hint(l.hint)
}
