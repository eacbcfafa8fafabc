package motion

import (
	"time"

	"github.com/throngnet/throng/predict"
)

// Track is one player as a viewer draws it. The zero value is a player that has
// not been heard of.
type Track struct {
	now    segment
	extra  predict.Extra
	known  bool
	stray  float32 // metres a second by which recent predictions went wrong
	before segment
	past   *history // only for players updated more than once a second
}

// segment is what is drawn from one update to the next: the prediction, plus a
// correction that starts at the old picture and fades to nothing.
type segment struct {
	Sample
	start     time.Duration
	overdue   time.Duration // when the prediction begins to brake
	fade      float32       // 1 / the correction's duration; 0 for none
	turnFade  float32       // the same for the angles
	off, rate vec
	turn      [2]angleFix
}

// upright is the largest float32 below π/2.
const upright = 1.5707962

type angleFix struct{ off, rate float32 }

// pose is a segment's value at an instant.
type pose struct {
	pos        predict.Vec3
	vel        vec
	yaw, pitch float32
}

// Known reports whether the track has had an update.
func (t *Track) Known() bool { return t.known }

// Sampled returns when the newest state was true.
func (t *Track) Sampled() time.Duration { return t.now.at }

// Position returns the predicted position, without smoothing or constraint.
func (t *Track) Position(m *Model, at time.Duration) predict.Vec3 {
	at, _ = t.now.clock(at)
	return m.Position(&t.now.Sample, at)
}

// Doubt returns how far from Position the player may well be, in metres.
func (t *Track) Doubt(at time.Duration) float64 {
	return float64(t.stray * seconds(min(max(at-t.now.at, 0), 4*time.Second)))
}

// Update takes a state that was true at sampled and arrived at now. The caller
// drops states older than Sampled. With snap, and the first time, the picture
// jumps there. distance is from the viewer, in metres.
func (t *Track) Update(m *Model, now, sampled time.Duration, s *predict.State, hint predict.Hint, snap bool, distance float64) {
	next := segment{Sample: NewSample(sampled, s, hint), start: now}
	if !t.known {
		next.expect(time.Second)
		*t = Track{now: next, before: next, extra: s.Extra, known: true, stray: next.vel.len() / 2}
		return
	}
	next.start = max(now, t.now.start)
	next.expect(likelyGap(sampled - t.now.at))
	t.remember(m, next.start)
	if !snap {
		gap := max(seconds(sampled-t.now.at), 1.0/16)
		var from, to pose
		t.now.pose(m, &t.extra, next.start, &from)
		next.pose(m, &s.Extra, next.start, &to)
		// Only news lengthens a correction. If what is left of the last one did,
		// a stream of updates would drag it out.
		left, remains := t.now.unfinished(next.start)
		news := narrow(from.pos.Sub(to.pos)).sub(left).len()
		next.correct(&from, &to, t.now.turnRates(next.start), max(blendTime(news, float32(distance), gap), remains), gap)
		t.stray += (news/gap - t.stray) / 4
	}
	t.before, t.now, t.extra = t.now, next, s.Extra
}

// Draw sets out to what the viewer shows at a time. For an instant in the last
// second, that is what it showed then, to a few centimetres, with the newest
// extra bytes. Earlier instants give the oldest picture that is kept.
func (t *Track) Draw(m *Model, at time.Duration, out *predict.State) {
	var p pose
	seg := &t.now
	if at >= seg.start {
		seg.pose(m, &t.extra, at, &p)
	} else {
		seg = &t.before
		t.recall(m, at, &p)
	}
	// Copied whole, these would be read wider than they were just written, which
	// stalls the processor.
	out.Pos.X, out.Pos.Y, out.Pos.Z = p.pos.X, p.pos.Y, p.pos.Z
	out.Vel = p.vel.wide()
	out.Yaw, out.Pitch = wrap(float64(p.yaw)), float64(p.pitch)
	out.Flags = seg.flags
	out.Extra = t.extra
	if m.constrain != nil {
		m.confine(seg.pos, out)
	}
}

func (s *segment) pose(m *Model, extra *predict.Extra, at time.Duration, p *pose) {
	var moved vec
	when, rate := s.clock(at)
	if m.custom == nil {
		p.pos, p.yaw, p.pitch = s.pos, s.yaw, s.pitch
		moved, p.vel = m.carry(&s.Sample, when)
	} else {
		st := m.ask(&s.Sample, extra, when)
		*p = pose{st.Pos, narrow(st.Vel), float32(wrap(st.Yaw)), float32(st.Pitch)}
	}
	p.vel = p.vel.scale(rate)
	since := seconds(at - s.start)
	if u := since * s.fade; u < 1 && s.fade > 0 {
		a, b := fadeOut(u, since)
		da, db := fadeRate(u, s.fade)
		moved = moved.add(s.off.scale(a)).add(s.rate.scale(b))
		p.vel = p.vel.add(s.off.scale(da)).add(s.rate.scale(db))
	}
	if u := since * s.turnFade; u < 1 && s.turnFade > 0 {
		a, b := fadeOut(u, since)
		p.yaw += s.turn[0].off*a + s.turn[0].rate*b
		// A correction may swing past its goal, but not past the vertical.
		top := max(upright, p.pitch, -p.pitch, p.pitch+s.turn[1].off, -p.pitch-s.turn[1].off)
		p.pitch = min(max(p.pitch+s.turn[1].off*a+s.turn[1].rate*b, -top), top)
	}
	p.pos = p.pos.Add(moved.wide())
}

// unfinished returns what is left of the correction, in metres and in seconds.
func (s *segment) unfinished(at time.Duration) (vec, float32) {
	since := seconds(at - s.start)
	u := since * s.fade
	if u >= 1 || s.fade == 0 {
		return vec{}, 0
	}
	a, b := fadeOut(u, since)
	return s.off.scale(a).add(s.rate.scale(b)), (1 - u) / s.fade
}

// turnRates returns how fast the correction is turning yaw and pitch.
func (s *segment) turnRates(at time.Duration) (rates [2]float32) {
	if u := seconds(at-s.start) * s.turnFade; u < 1 {
		da, db := fadeRate(u, s.turnFade)
		for i, f := range s.turn {
			rates[i] = f.off*da + f.rate*db
		}
	}
	return rates
}
