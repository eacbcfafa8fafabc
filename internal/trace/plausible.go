package trace

import (
	"fmt"
	"math"
	"slices"

	"github.com/throngnet/throng/predict"
)

// Movement beyond these bounds suggests that a trace is read in the wrong axes or
// units. Where the trace or its user has named them, the bounds are wider by
// namedSlack, so that naming them quiets the warning about an unusual game.
const (
	longestStep = 2    // seconds from row to row, at the median
	slowest     = 0.2  // m/s, at the 90th percentile of the steps that move
	fastest     = 50   // m/s, at their median
	steepest    = 0.05 // travel in height, as a share of that along the busier ground axis
	namedSlack  = 10

	// stepsJudged bounds the work: a longer trace is sampled evenly.
	stepsJudged = 100_000
)

type step struct {
	move           predict.Vec3
	seconds, speed float64
}

// judge warns of movement that is implausible in the format that it was read in.
func judge(tracks []Track, f *Format, w *warnings) {
	slack := func(a aspect) float64 {
		if f.named(a) {
			return namedSlack
		}
		return 1
	}
	steps := sampleSteps(tracks)
	interval := quantile(steps, 0.5, func(s step) float64 { return s.seconds })
	if steps = slices.DeleteFunc(steps, func(s step) bool { return s.speed == 0 }); len(steps) == 0 {
		w.add("nobody in it moves")
		return
	}
	speed := func(s step) float64 { return s.speed }
	usual, brisk := quantile(steps, 0.5, speed), quantile(steps, 0.9, speed)
	switch {
	case interval >= longestStep*slack(timeAspect) || brisk < slowest/slack(timeAspect):
		w.add("its rows are %.3g s apart and its players move at %.2g m/s: if t is in milliseconds, %s", interval, usual, advice("ms"))
	case usual > fastest*slack(lengthAspect):
		w.add("its players move at %.0f m/s: if lengths are in another unit, such as centimetres, %s", usual, advice("cm"))
	}

	var travel predict.Vec3
	for _, s := range steps {
		if s.speed <= 2*brisk { // Anything faster may be a teleport.
			travel = travel.Add(predict.Vec3{X: math.Abs(s.move.X), Y: math.Abs(s.move.Y), Z: math.Abs(s.move.Z)})
		}
	}
	if travel.Z > 2*min(travel.X, travel.Y) && travel.Z > steepest*slack(axesAspect)*max(travel.X, travel.Y) {
		if _, _, up := f.ground(); up == colZ {
			w.add("z is taken to be up, but its players travel more along z than along one of x and y: if y is up, %s (or godot)", advice("unity"))
		} else {
			w.add("y is taken to be up, but its players travel more along y than along one of x and z: if z is up, %s (or unreal)", advice("z-up"))
		}
	}
}

// judgeYaw takes the widest yaw in the file, in radians, before it was wrapped.
func judgeYaw(widest float64, f *Format, w *warnings) {
	if asWritten := widest / degree; !f.named(angleAspect) && asWritten > 1 && asWritten < 2*math.Pi+0.01 {
		w.add("no yaw is beyond %.2f°: if angles are in radians, %s", asWritten, advice("rad"))
	}
}

func advice(word string) string {
	return fmt.Sprintf(`put "# format: %s" above the header, or pass --trace-format %[1]s`, word)
}

func sampleSteps(tracks []Track) (steps []step) {
	total := 0
	for i := range tracks {
		total += len(tracks[i].Samples) - 1
	}
	stride, next := 1+total/stepsJudged, 1
	steps = make([]step, 0, 1+total/stride)
	for i := range tracks {
		samples := tracks[i].Samples
		for ; next < len(samples); next += stride {
			a, b := &samples[next-1], &samples[next]
			move, seconds := b.Pos.Sub(a.Pos), (b.T - a.T).Seconds()
			steps = append(steps, step{move, seconds, move.Len() / seconds})
		}
		next -= len(samples) - 1
	}
	return steps
}

func quantile(steps []step, q float64, of func(step) float64) float64 {
	values := make([]float64, len(steps))
	for i, s := range steps {
		values[i] = of(s)
	}
	slices.Sort(values)
	return values[int(q*float64(len(values)))]
}
