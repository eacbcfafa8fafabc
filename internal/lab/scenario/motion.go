package scenario

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/trace"
	"github.com/throngnet/throng/predict"
)

// Stage is what the players of one run share.
type Stage struct {
	Seed  uint64
	Arena bots.Arena
	// Tracks are replayed in place of the bots' movement, if there are any.
	Tracks []trace.Track
	// WarmupEnd is when the warm-up ends, or host.Never while that is unknown.
	WarmupEnd time.Duration
}

// path is movement on the open plane from the origin. Times never go back.
type path interface {
	Free(t time.Duration) predict.State
}

// Actor is one player's true movement.
type Actor struct {
	stage  *Stage
	group  *Group
	path   path
	rng    *rand.Rand
	origin predict.Vec3
	born   time.Duration
}

// NewActor places player number index of the run in its group's rectangle.
func (s *Stage) NewActor(g *Group, index int, now time.Duration) *Actor {
	a := &Actor{stage: s, group: g, born: now, rng: rand.New(rand.NewPCG(^s.Seed, uint64(index)*0x9e3779b97f4a7c15))}
	a.origin = a.place()
	if len(s.Tracks) > 0 {
		a.path = newReplay(s.Tracks, rand.New(rand.NewPCG(a.rng.Uint64(), a.rng.Uint64())))
	} else {
		a.path = new(bots.NewAt(s.Seed, index, bots.Arena{}, predict.Vec3{}))
	}
	return a
}

func (a *Actor) place() predict.Vec3 {
	g, side := a.group, a.stage.Arena.Side
	return predict.Vec3{
		X: g.X.Of(side) + (a.rng.Float64()-0.5)*g.Width.Of(side),
		Y: g.Y.Of(side) + (a.rng.Float64()-0.5)*g.Height.Of(side),
	}
}

// At returns the true state. Times must not go back.
func (a *Actor) At(now time.Duration) predict.State { return a.stage.Arena.Fold(a.free(now)) }

// Jump moves the actor to a new place in its group's rectangle.
func (a *Actor) Jump(now time.Duration) {
	moved := a.place().Sub(a.free(now).Pos)
	a.origin.X += moved.X
	a.origin.Y += moved.Y
}

func (a *Actor) free(now time.Duration) predict.State {
	g, start := a.group, a.born
	if g.Wait != nil {
		start = host.Never
		if a.stage.WarmupEnd != host.Never {
			start = max(a.born, a.stage.WarmupEnd+*g.Wait)
		}
	}
	t := max(now-start, 0)
	s := a.path.Free(time.Duration(float64(t) * g.Pace))
	drift := predict.Vec3{X: g.DriftX, Y: g.DriftY}
	s.Pos = s.Pos.Add(a.origin).Add(drift.Scale(float64(t) / float64(time.Second)))
	s.Vel = s.Vel.Scale(g.Pace).Add(drift)
	if now < start {
		s.Vel = predict.Vec3{}
	} else if v2 := s.Vel.Dot(s.Vel); v2 > predict.MaxSpeed*predict.MaxSpeed {
		s.Vel = s.Vel.Scale((predict.MaxSpeed - 1) / math.Sqrt(v2)) // a jump in a recording, played fast
	}
	return s
}

// replay plays tracks one after another, each turned at random and starting
// where the last ended.
type replay struct {
	tracks   []trace.Track
	rng      *rand.Rand
	track    *trace.Track
	start    time.Duration // of the track
	offset   predict.Vec3  // added to the turned track
	turn     float64
	sin, cos float64
}

func newReplay(tracks []trace.Track, rng *rand.Rand) *replay {
	// Begin at a moment drawn evenly from the whole recording, so that the first
	// seconds are like any others.
	var total float64
	for i := range tracks {
		total += tracks[i].Duration().Seconds()
	}
	i, into := 0, rng.Float64()*total
	for ; i < len(tracks)-1 && into >= tracks[i].Duration().Seconds(); i++ {
		into -= tracks[i].Duration().Seconds()
	}
	r := &replay{tracks: tracks, rng: rng, start: -time.Duration(into * float64(time.Second))}
	r.begin(&tracks[i], -r.start, predict.Vec3{})
	return r
}

// begin lays a track so that its point at t lies at pos.
func (r *replay) begin(track *trace.Track, t time.Duration, pos predict.Vec3) {
	r.track, r.turn = track, r.rng.Float64()*2*math.Pi
	r.sin, r.cos = math.Sincos(r.turn)
	r.offset = pos.Sub(r.rotate(track.At(t).Pos))
}

func (r *replay) rotate(v predict.Vec3) predict.Vec3 {
	return predict.Vec3{X: v.X*r.cos - v.Y*r.sin, Y: v.X*r.sin + v.Y*r.cos, Z: v.Z}
}

func (r *replay) Free(t time.Duration) predict.State {
	for t-r.start > r.track.Duration() {
		end := r.within(r.track.Duration()).Pos
		r.start += max(r.track.Duration(), time.Millisecond) // so that very short tracks cannot stall the run
		r.begin(&r.tracks[r.rng.IntN(len(r.tracks))], 0, end)
	}
	return r.within(t - r.start)
}

func (r *replay) within(t time.Duration) predict.State {
	s := r.track.At(t)
	s.Pos, s.Vel, s.Yaw = r.rotate(s.Pos).Add(r.offset), r.rotate(s.Vel), s.Yaw+r.turn
	return s
}
