// Package trace reads and writes recorded movement.
//
// A trace is CSV with the columns t, id, x, y, z, yaw and pitch: seconds, metres
// with z up, and degrees with yaw counter-clockwise from +x and pitch positive
// up, unless its header or a [Format] says otherwise. Each id is one unbroken
// stretch of movement. The header is the format's version: a column keeps its
// meaning for good, and unknown ones are skipped.
package trace

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/throngnet/throng/predict"
)

// frame is the span over which velocity is taken: one tick of a game at 32 Hz.
const frame = time.Second / 32

// Sample is one row of a trace.
type Sample struct {
	T          time.Duration // since the start of its track
	Pos        predict.Vec3
	Yaw, Pitch float64 // radians, within ±π
}

// Track is one unbroken stretch of movement. It is safe for concurrent reading.
type Track struct {
	ID string
	// Start is how long after the trace's first row the track begins.
	Start time.Duration
	// Samples are two or more, in order of time, and the first is at zero. Where
	// the file gives no angles, they look level along the way they came.
	Samples []Sample
}

// Duration is the time of the last sample. It is above zero.
func (tr *Track) Duration() time.Duration { return tr.Samples[len(tr.Samples)-1].T }

// At gives the state t after the track's start; t is held within the track.
// Between samples the player moves in a straight line and turns the short way.
//
// The velocity is that of the last 1/32 s of this path, so it tells a predictor
// nothing of where the player goes next. At the very start it is zero.
func (tr *Track) At(t time.Duration) predict.State {
	t = min(max(t, 0), tr.Duration())
	i, _ := slices.BinarySearchFunc(tr.Samples, t, func(s Sample, t time.Duration) int { return cmp.Compare(s.T, t) })
	i = max(i, 1)
	a, b := &tr.Samples[i-1], &tr.Samples[i]
	pos, k := between(a, b, t)
	s := predict.State{Pos: pos, Yaw: turn(a.Yaw, b.Yaw, k), Pitch: turn(a.Pitch, b.Pitch, k)}

	if then := max(t-frame, 0); then < t {
		for tr.Samples[i-1].T > then {
			i--
		}
		old, _ := between(&tr.Samples[i-1], &tr.Samples[i], then)
		s.Vel = pos.Sub(old).Scale(1 / (t - then).Seconds())
		// A jump that the recorder did not mark must still give a valid state,
		// however the track is turned.
		const top = predict.MaxSpeed - 1
		if s.Vel.Dot(s.Vel) > top*top {
			s.Vel = s.Vel.Scale(top / s.Vel.Len())
		}
	}
	return s
}

// between returns the position at t, and how far t lies from a to b.
func between(a, b *Sample, t time.Duration) (predict.Vec3, float64) {
	if t == b.T {
		return b.Pos, 1
	}
	k := float64(t-a.T) / float64(b.T-a.T)
	return a.Pos.Add(b.Pos.Sub(a.Pos).Scale(k)), k
}

func turn(from, to, k float64) float64 { return wrap(from + wrap(to-from)*k) }

// wrap brings an angle within ±π.
func wrap(a float64) float64 {
	if math.Abs(a) <= math.Pi {
		return a
	}
	return a - 2*math.Pi*math.Round(a/(2*math.Pi))
}
