package predict

import (
	"cmp"
	"time"
)

// Track is the viewer's side of dead reckoning: one player, predicted from its
// last update, with each correction smoothed. Pass the same [Model] to every call.
// The zero value is a player that has not been heard of. A track that has had an
// update must not be copied.
type Track struct {
	now       segment
	extra     Extra
	known     bool
	errorRate float32 // metres a second by which recent predictions went wrong
	topSpeed  float32 // the fastest that the player has moved of late

	before segment
	past   *history // allocated at the second update
}

// Update is a player's state as it reaches a viewer.
type Update struct {
	// State and Hint are what the sender's [Source.Outgoing] returned. State must
	// be valid: check one from the network with [State.Validate].
	State State
	Hint  Hint
	// Sampled is when the state was true, and Arrived is when it was received.
	// Both are on the viewer's clock.
	Sampled, Arrived time.Duration
	// Snap makes the drawn player jump to the state, as after a teleport.
	Snap bool
	// Distance is how far the player is from the viewer, in metres. A far player's
	// corrections are quicker, because a metre there is fewer pixels.
	Distance float64
	// NextWithin is the time within which the next update should arrive. Some time
	// after that, the drawn player comes to rest. Zero means that it is estimated
	// from the gap between this update and the last.
	NextWithin time.Duration
	// Quick finishes the correction within 0.6 s, however fast the drawn player must
	// move. Set it where accuracy matters more than looks, as for a player who is near
	// or aimed at. Otherwise the player keeps to a speed that is believable from its own
	// movement.
	Quick bool
}

// segment is what is drawn from one update to the next: the prediction, plus a
// correction that starts at the old picture and fades to nothing.
type segment struct {
	Baseline
	start     time.Duration
	overdue   time.Duration // when the prediction begins to brake
	fade      float32       // 1 / the correction's duration; 0 for none
	turnFade  float32       // the same for the angles
	ramp      float32       // the seconds in which a paced correction gathers speed; 0 for a quick one
	off, rate vec
	turn      [2]angleCorrection
}

// maxPitch is the largest float32 below π/2.
const maxPitch = 1.5707962

type angleCorrection struct{ off, rate float32 }

// pose is what a segment draws at an instant.
type pose struct {
	pos        Vec3
	vel        vec
	yaw, pitch float32
}

// Known reports whether the track has had an update.
func (t *Track) Known() bool { return t.known }

// Sampled returns when the newest state was true.
func (t *Track) Sampled() time.Duration { return t.now.at }

// Newest returns the state of the newest update, with no prediction. It may have been
// rounded for storage.
func (t *Track) Newest() State {
	b := &t.now.Baseline
	return State{Pos: b.pos, Vel: b.vel.wide(), Yaw: float64(b.yaw), Pitch: float64(b.pitch), Flags: b.flags, Extra: t.extra}
}

// Position returns the predicted position, without smoothing or constraint.
func (t *Track) Position(m *Model, at time.Duration) Vec3 {
	at, _ = t.now.clock(at)
	return m.position(&t.now.Baseline, at)
}

// Uncertainty estimates how far from [Track.Position] the player may really be, or is
// still being drawn, in metres.
func (t *Track) Uncertainty(at time.Duration) float64 {
	drift := t.errorRate * seconds(min(max(at-t.now.at, 0), 4*time.Second))
	if t.now.ramp == 0 {
		return float64(drift) // A quick correction is over before anyone can act on it.
	}
	left, _ := t.now.unfinished(max(at, t.now.start))
	return float64(drift + left.len())
}

// Update takes a state that has arrived. The first one is shown at once, and later ones
// bend the drawn path without a jump in position or velocity. The caller should drop a
// state that is older than [Track.Sampled]; one that it passes replaces the newer state.
func (t *Track) Update(m *Model, u *Update) {
	s, sampled := &u.State, u.Sampled
	next := segment{Baseline: NewBaseline(sampled, s, u.Hint), start: u.Arrived}
	if !t.known {
		next.expect(cmp.Or(u.NextWithin, time.Second))
		*t = Track{now: next, before: next, extra: s.Extra, known: true, errorRate: next.vel.len() / 2, topSpeed: next.vel.len()}
		return
	}
	next.start = max(u.Arrived, t.now.start)
	next.expect(cmp.Or(u.NextWithin, likelyGap(max(sampled-t.now.at, 0))))
	t.archive(m, next.start)
	if !u.Snap {
		gap := max(seconds(sampled-t.now.at), 1.0/16)
		var from, to pose
		t.now.pose(m, &t.extra, next.start, &from)
		next.pose(m, &s.Extra, next.start, &to)
		// Only the new error sets the correction's duration. If what is left of the last
		// correction counted too, a stream of updates would drag it out for ever.
		left, remains := t.now.unfinished(next.start)
		newError := narrow(from.pos.Sub(to.pos)).sub(left).len()
		if t.now.ramp > 0 {
			// What a paced correction has left is timed afresh, so that it holds up no quick one.
			remains = min(remains, blendTime(left.len(), float32(u.Distance), 0))
		}
		rarity := gap
		if u.Quick && u.NextWithin > 0 {
			rarity = min(gap, seconds(u.NextWithin)) // Updates are rare no longer, as for a new target.
		}
		next.correct(&from, &to, t.now.turnRates(next.start), max(blendTime(newError, float32(u.Distance), rarity), remains), gap)
		if t.noteSpeed(&next.Baseline, gap); !u.Quick && float32(u.Distance) >= imminent*t.topSpeed {
			next.pace(m, headroom*t.topSpeed)
		}
		t.errorRate += (newError/gap - t.errorRate) / 4
	}
	t.before, t.now, t.extra = t.now, next, s.Extra
}

// Draw sets out to what the viewer shows at a time. For an instant in the last
// second, that is what it showed then, to a few centimetres, with the newest
// extra bytes. Earlier instants give the oldest picture that is kept.
func (t *Track) Draw(m *Model, at time.Duration, out *State) {
	var p pose
	seg := &t.now
	if at >= seg.start {
		seg.pose(m, &t.extra, at, &p)
	} else {
		seg = &t.before
		t.pastPose(m, at, &p)
	}
	// Copying Pos as a whole would defeat the processor's store forwarding, because
	// its fields were just written one by one.
	out.Pos.X, out.Pos.Y, out.Pos.Z = p.pos.X, p.pos.Y, p.pos.Z
	out.Vel = p.vel.wide()
	out.Yaw, out.Pitch = wrap(float64(p.yaw)), float64(p.pitch)
	out.Flags = seg.flags
	out.Extra = t.extra
	if m.constrain != nil {
		m.applyConstraint(seg.pos, out)
	}
}

func (s *segment) pose(m *Model, extra *Extra, at time.Duration, p *pose) {
	var moved vec
	when, rate := s.clock(at)
	if m.custom == nil {
		p.pos, p.yaw, p.pitch = s.pos, s.yaw, s.pitch
		moved, p.vel = m.predictBuiltin(&s.Baseline, when)
	} else {
		st := m.predictCustom(&s.Baseline, extra, when)
		*p = pose{st.Pos, narrow(st.Vel), float32(wrap(st.Yaw)), float32(st.Pitch)}
	}
	p.vel = p.vel.scale(rate)
	since := seconds(at - s.start)
	if since*s.fade < 1 && s.fade > 0 {
		w := s.weights(since)
		moved = moved.add(s.off.scale(w.off)).add(s.rate.scale(w.rate))
		p.vel = p.vel.add(s.off.scale(w.dOff)).add(s.rate.scale(w.dRate))
	}
	if u := since * s.turnFade; u < 1 && s.turnFade > 0 {
		a, b := fadeOut(u, since)
		p.yaw += s.turn[0].off*a + s.turn[0].rate*b
		// A correction may swing past its goal, but not past the vertical.
		top := max(maxPitch, p.pitch, -p.pitch, p.pitch+s.turn[1].off, -p.pitch-s.turn[1].off)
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
	w := s.weights(since)
	return s.off.scale(w.off).add(s.rate.scale(w.rate)), (1 - u) / s.fade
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
