package predict

import (
	"math"
	"time"

	"github.com/throngnet/throng/internal/curve"
)

const (
	// trainingStep is the least time between two observations that are trained on.
	trainingStep = 120 * time.Millisecond
	observations = 20 // enough for the longest span

	// The time constants of the moving averages, in seconds.
	trainingSpan = 20   // of the training; only time on the move counts
	rateSpan     = 0.05 // of acceleration and of the rate of turn
	paceSpan     = 2
	homeSpan     = 5

	// These regularise the fit. They are the seconds of evidence that it takes to move
	// a reach by a factor of e from one second, and to move a feature's weight from
	// its prior.
	reachPrior = 0.3
	ridge      = 3

	// Up to a horizon of trueUntil seconds, the velocity sent is the true one: it is
	// hard to better, and games animate by it. From adjustedFrom on, the features
	// adjust it in full.
	trueUntil    = 0.13
	adjustedFrom = 0.6
	// stillSpeed is the speed below which a player has no course.
	stillSpeed = 0.01
)

// spans are the horizons, in seconds, at which predictions are tried out.
var spans = [...]float32{0.5, 1, 2}

// Features are vectors, in metres a second, that may tell where a player is about
// to go besides its velocity. A weighted sum of them is added to the velocity
// sent.
const (
	featureVeer   = iota // sideways, as its course is turning
	featureLook          // sideways, as its view is turning
	featureFacing        // from its course to where it faces
	featureHome          // back to where it has been of late
	featureSurge         // along its course, as it speeds up
	features
)

// prior holds the features' weights before any evidence: turns go on a little.
var prior = [features]float32{featureVeer: 0.1, featureLook: 0.15, featureFacing: 0.05, featureHome: 0.05, featureSurge: 0.05}

// observation is the player at one instant, and what could be known then.
type observation struct {
	at      time.Duration
	pos     Vec3
	vel     vec
	pace    float32 // a moving average of the speed
	feature [features]vec
}

// fitter is the sender's side of the auto predictor. It tries predictions on the
// player's recent past, to choose the damping (the hint) and to regress the
// velocity on the features. A reach is how far a damped path goes, in seconds of
// its first velocity; see package curve.
type fitter struct {
	now observation
	// Moving averages, from which the features are made.
	started      bool
	yaw, yawRate float32
	lagged       vec
	home         Vec3

	past  [observations]observation
	count int
	spans [len(spans)]horizonFit
}

// horizonFit is what has been learned about one horizon.
type horizonFit struct {
	next  int                       // the first observation that has not been trained on
	level [len(curve.Level)]float32 // the error of each horizontal reach
	rise  [len(curve.Rise)]float32
	gram  [features][features]float32
	cross [features]float32

	hint   uint8
	weight [features]float32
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
	f.updateFeatures(at, s)
	if f.count > 0 && at-f.past[(f.count-1)%observations].at < trainingStep {
		return
	}
	for i := range f.spans {
		l := &f.spans[i]
		l.next = max(l.next, f.count-observations)
		for ; l.next < f.count; l.next++ {
			then := &f.past[l.next%observations]
			t := seconds(at - then.at)
			if t < spans[i]-0.03 {
				break
			}
			l.learn(then, narrow(s.Pos.Sub(then.pos)), t)
		}
	}
	for i := range f.spans {
		f.solve(&f.spans[i])
	}
	f.past[f.count%observations] = f.now
	f.count++
}

// updateFeatures computes the present observation.
func (f *fitter) updateFeatures(at time.Duration, s *State) {
	v, yaw := narrow(s.Vel), float32(wrap(s.Yaw))
	level := vec{v.x, v.y, 0}
	speed, dt := level.len(), seconds(at-f.now.at)
	if !f.started {
		f.started, dt = true, 0
		f.lagged, f.home, f.yaw, f.yawRate, f.now.pace = level, s.Pos, yaw, 0, v.len()
	}
	share := func(span float32) float32 { return dt / (dt + span) }
	f.lagged = f.lagged.add(level.sub(f.lagged).scale(share(rateSpan)))
	f.yawRate += (float32(wrap(float64(yaw-f.yaw))) - f.yawRate*dt) / (dt + rateSpan)
	f.home = f.home.Add(s.Pos.Sub(f.home).Scale(float64(share(homeSpan))))
	f.yaw = yaw
	m := &f.now
	*m = observation{at: at, pos: s.Pos, vel: v, pace: m.pace + (v.len()-m.pace)*share(paceSpan)}
	if speed < stillSpeed {
		return
	}
	left, push := vec{-v.y, v.x, 0}, level.sub(f.lagged).scale(1/(rateSpan*speed*speed))
	sin, cos := math.Sincos(s.Yaw)
	home := narrow(f.home.Sub(s.Pos)).scale(3.0 / homeSpan)
	m.feature = [features]vec{
		featureVeer:   left.scale(soften(push.dot(left) / 2)),
		featureLook:   left.scale(soften(f.yawRate / 2)),
		featureFacing: vec{float32(cos), float32(sin), 0}.scale(speed).sub(level),
		featureHome:   vec{home.x, home.y, 0}.scale(min(1, speed/max(m.pace, stillSpeed))),
		featureSurge:  level.scale(soften(push.dot(level) / 2)),
	}
}

// soften is x for small x, and tends to ±1.
func soften(x float32) float32 { return x / sqrt(1+x*x) }

// learn takes how far the player moved in the t seconds after an observation.
func (l *horizonFit) learn(then *observation, moved vec, t float32) {
	if then.vel.len() < stillSpeed {
		return // every prediction is the same, so nothing is learned or forgotten
	}
	step := seconds(trainingStep)
	keep, unit := 1-step/trainingSpan, 1/(max(then.pace, then.vel.len()/2)*t)
	for i := range l.level {
		miss := moved.sub(then.vel.scale(t * curve.Damping(uint8(i), t).Level))
		if l.hint != curve.Hint(int(l.hint&7), 0) {
			miss.z = 0 // the height has a reach of its own
		}
		l.level[i] = keep*l.level[i] + step*min(miss.len()*unit, 3)
	}
	for i := range l.rise {
		miss := moved.z - then.vel.z*t*curve.Damping(curve.Hint(int(l.hint&7), i), t).Rise
		l.rise[i] = keep*l.rise[i] + step*min(max(miss, -miss)*unit, 3)
	}
	// What the damped velocity leaves unexplained is regressed on the features. Badly
	// predicted observations get less weight, so that outliers do not dominate.
	k := curve.Damping(l.hint, t).Level
	rest := moved.scale(1 / (t * k)).sub(then.vel)
	rest.z = 0
	unit *= t
	w := step * unit * unit / max(rest.len()*unit, 0.2)
	for i, a := range then.feature {
		l.cross[i] = keep*l.cross[i] + w*a.dot(rest)
		for j, b := range then.feature {
			l.gram[i][j] = keep*l.gram[i][j] + w*a.dot(b)
		}
	}
}

// reachPenalty is how far each reach is from one second, on a logarithmic scale.
var reachPenalty = func() (d [len(curve.Level)]float32) {
	for i, reach := range curve.Level {
		d[i] = float32(min(math.Abs(math.Log(float64(reach))), 2))
	}
	return d
}()

// solve picks l's hint and weights. Its own horizon counts most for the hint, but
// the others count too, because evidence comes slowly.
func (f *fitter) solve(l *horizonFit) {
	var level [len(curve.Level)]float32
	var rise [len(curve.Rise)]float32
	for i := range level {
		level[i] = reachPrior*reachPenalty[i] + 2*l.level[i]
		for j := range f.spans {
			level[i] += f.spans[j].level[i]
		}
	}
	for i := range rise {
		for j := range f.spans {
			rise[i] += f.spans[j].rise[i]
		}
	}
	l.hint = curve.Hint(argMin(level[:]), argMin(rise[:]))
	// One Gauss-Seidel sweep at each step is enough to track the ridge regression.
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

func argMin(values []float32) (best int) {
	for i, v := range values {
		if v < values[best] {
			best = i
		}
	}
	return best
}

// choose returns the hint for a horizon in seconds, and adjusts vel to suit it.
func (f *fitter) choose(vel *Vec3, horizon float32) Hint {
	l := &f.spans[0]
	if horizon > 2 {
		l = &f.spans[2]
	} else if horizon > 1 {
		l = &f.spans[1]
	}
	if horizon > trueUntil && *vel != (Vec3{}) {
		v, share := narrow(*vel), min(horizon/adjustedFrom, 1)
		for i, feature := range f.now.feature {
			v = v.add(feature.scale(share * l.weight[i]))
		}
		vel.X, vel.Y = clamp(float64(v.x), MaxSpeed), clamp(float64(v.y), MaxSpeed)
	}
	return Hint(l.hint)
}
