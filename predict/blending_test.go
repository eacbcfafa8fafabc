package predict_test

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/internal/trace"
	"github.com/throngnet/throng/predict"
)

// Not "trace": go test has that flag, and overwrites the file it names.
var traceFile = flag.String("recording", "", "compare smoothing on this recording, and not on bots")

var auto = &predict.Model{}

// smoother draws one player from its updates.
type smoother interface {
	update(now, sampled time.Duration, s *predict.State, hint predict.Hint)
	draw(at time.Duration) predict.Vec3
}

type tracked struct {
	predict.Track
	distance float64
}

func (t *tracked) update(now, sampled time.Duration, s *predict.State, hint predict.Hint) {
	t.Update(auto, &predict.Update{Quick: true, State: *s, Hint: hint, Sampled: sampled, Arrived: now, Distance: t.distance})
}

func (t *tracked) draw(at time.Duration) predict.Vec3 {
	var s predict.State
	t.Draw(auto, at, &s)
	return s.Pos
}

type unsmoothed struct{ tracked }

func (u *unsmoothed) draw(at time.Duration) predict.Vec3 { return u.Position(auto, at) }

// blended is projective velocity blending, on top of the same predictor: it
// projects the old picture with a velocity that blends into the new one, and
// blends from that projection to the new prediction.
type blended struct {
	span, start time.Duration
	sample      predict.Update
	pos, vel    predict.Vec3
	known       bool
}

func (b *blended) update(now, sampled time.Duration, s *predict.State, hint predict.Hint) {
	pos, vel := s.Pos, s.Vel
	if b.known {
		pos = b.draw(now)
		vel = pos.Sub(b.draw(now - time.Millisecond)).Scale(1000)
	}
	b.pos, b.vel, b.start, b.sample, b.known = pos, vel, now, predict.Update{State: *s, Hint: hint, Sampled: sampled}, true
}

func (b *blended) draw(at time.Duration) predict.Vec3 {
	u := min(float64(at-b.start)/float64(b.span), 1)
	vel := b.vel.Add(b.sample.State.Vel.Sub(b.vel).Scale(u))
	projected := b.pos.Add(vel.Scale((at - b.start).Seconds()))
	predicted := predict.Auto.Predict(b.sample.State, b.sample.Hint, at-b.sample.Sampled)
	return projected.Add(predicted.Pos.Sub(projected).Scale(u))
}

type path struct {
	length time.Duration
	at     func(time.Duration) predict.State
}

func paths(t *testing.T) (all []path) {
	if *traceFile != "" {
		tracks, _, err := trace.ReadFile(*traceFile, trace.Format{})
		if err != nil {
			t.Fatal(err)
		}
		for i := range tracks {
			all = append(all, path{tracks[i].Duration(), tracks[i].At})
		}
		return all
	}
	for i := range 10 {
		bot := bots.New(1, i, bots.Arena{})
		all = append(all, path{time.Minute, bot.Free})
	}
	return all
}

// picture is the mean error in metres, and the 99.9th percentile of the
// acceleration from frame to frame in m/s², which is where pops show.
type picture struct{ miss, jolt float64 }

// watch sends each path over one link with 30 ms of delay, and draws it at 64 Hz.
func watch(paths []path, period time.Duration, newSmoother func() smoother) picture {
	const frame = time.Second / 64
	var miss float64
	var jolts []float64
	for _, p := range paths {
		source, view := predict.NewSource(auto), newSmoother()
		var sent, truth predict.State
		var hint predict.Hint
		var last [2]predict.Vec3
		for now := time.Duration(0); now < p.length; now += frame {
			if truth = p.at(now); now%(2*frame) == 0 {
				source.Observe(now, now, &truth)
			}
			switch now % period {
			case 0:
				sent, hint = source.Outgoing(now, period)
			case 2 * frame:
				view.update(now, now-2*frame, &sent, hint)
			}
			pos := view.draw(now)
			if now > 4*frame {
				miss += pos.Sub(truth.Pos).Len()
				jolts = append(jolts, pos.Sub(last[0].Scale(2)).Add(last[1]).Len()*64*64)
			}
			last = [2]predict.Vec3{pos, last[0]}
		}
	}
	slices.Sort(jolts)
	return picture{miss / float64(len(jolts)), jolts[len(jolts)*999/1000]}
}

func TestSmoothingAgainstVelocityBlending(t *testing.T) {
	for _, link := range []struct {
		period   time.Duration
		distance float64
	}{{time.Second / 16, 6}, {time.Second / 2, 25}, {2 * time.Second, 100}} {
		run := func(s func() smoother) picture { return watch(paths(t), link.period, s) }
		none := run(func() smoother { return &unsmoothed{} })
		ours := run(func() smoother { return &tracked{distance: link.distance} })
		whole := run(func() smoother { return &blended{span: link.period} })
		short := run(func() smoother { return &blended{span: time.Second / 5} })
		t.Logf("every %v at %v m {error, jolt}: none %.2f, ours %.2f, blending over the period %.2f, over 0.2 s %.2f",
			link.period, link.distance, none, ours, whole, short)
		if ours.jolt > none.jolt/3 {
			t.Errorf("every %v: a jolt of %.0f m/s², and %.0f with no smoothing", link.period, ours.jolt, none.jolt)
		}
		if ours.miss > max(whole.miss, short.miss) || ours.jolt > max(whole.jolt, short.jolt) {
			t.Errorf("every %v: %.2f is worse than both kinds of blending", link.period, ours)
		}
	}
}
