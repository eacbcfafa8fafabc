package predict

import (
	"math"
	"time"
)

// TrackHistory is how far back [Track.Draw] can repeat what it drew, as a game
// needs for lag compensation.
const TrackHistory = time.Second

const (
	keyframeStep  = time.Second / 16
	keyframeCount = int64(TrackHistory/keyframeStep) + 3
	keyframeScale = 128 // per metre: 32 bits then hold any coordinate
	turnScale     = 32767 / math.Pi
)

// history holds the drawn pose at every keyframeStep, for the time before a
// track's two segments.
type history struct {
	first, end int64            // the keyframes held are first to end-1
	jumps      [2]time.Duration // the two latest snaps
	keyframes  [keyframeCount]keyframe
}

type keyframe struct {
	x, y, z    int32
	yaw, pitch int16
}

// keyframeAt returns the number of the last keyframe at or before a time.
func keyframeAt(at time.Duration) int64 {
	if at < 0 {
		at -= keyframeStep - 1
	}
	return int64(at / keyframeStep)
}

func (h *history) keyframe(i int64) *keyframe {
	return &h.keyframes[(i%keyframeCount+keyframeCount)%keyframeCount]
}

func (k *keyframe) pose() pose {
	pos := Vec3{X: float64(k.x), Y: float64(k.y), Z: float64(k.z)}
	return pose{pos: pos.Scale(1.0 / keyframeScale), yaw: float32(k.yaw) / turnScale, pitch: float32(k.pitch) / turnScale}
}

// archive samples the older segment, which is about to be dropped, into keyframes.
func (t *Track) archive(m *Model, now time.Duration) {
	// The history is allocated early, needed or not, so that no later update
	// allocates.
	if t.past == nil {
		t.past = &history{first: math.MinInt64, end: math.MinInt64, jumps: [2]time.Duration{math.MinInt64, math.MinInt64}}
	}
	seg, until := &t.before, t.now.start
	if until <= now-TrackHistory || until == seg.start {
		return
	}
	h := t.past
	if t.now.fade == 0 {
		h.jumps = [2]time.Duration{until, h.jumps[0]}
	}
	from := max(keyframeAt(seg.start-1)+1, keyframeAt(now-TrackHistory))
	if from != h.end {
		h.first, h.end = from, from
	}
	for ; time.Duration(h.end)*keyframeStep < until; h.end++ {
		var p pose
		seg.pose(m, &t.extra, time.Duration(h.end)*keyframeStep, &p)
		*h.keyframe(h.end) = keyframe{
			fixed(p.pos.X), fixed(p.pos.Y), fixed(p.pos.Z),
			int16(wrap(float64(p.yaw)) * turnScale), int16(wrap(float64(p.pitch)) * turnScale),
		}
	}
	h.first = max(h.first, h.end-keyframeCount)
}

func fixed(x float64) int32 { return int32(math.RoundToEven(x * keyframeScale)) }

// pastPose gives the drawn pose at a time before the newest segment.
func (t *Track) pastPose(m *Model, at time.Duration, p *pose) {
	h, seg := t.past, &t.before
	if at >= seg.start || h == nil || h.first == h.end || time.Duration(h.end)*keyframeStep < seg.start {
		seg.pose(m, &t.extra, max(at, seg.start), p)
		return
	}
	at = max(at, time.Duration(h.first)*keyframeStep)
	i := keyframeAt(at)
	t0, t1 := time.Duration(i)*keyframeStep, time.Duration(i+1)*keyframeStep
	a, b := h.keyframe(i).pose(), h.keyframe(i+1).pose()
	if i+1 == h.end {
		t1 = seg.start
		seg.pose(m, &t.extra, t1, &b)
	}
	for _, jump := range h.jumps {
		if t0 < jump && jump <= t1 {
			if *p = a; at >= jump {
				*p = b
			}
			return
		}
	}
	u, step := float32(at-t0)/float32(t1-t0), b.pos.Sub(a.pos)
	*p = pose{
		pos:   a.pos.Add(step.Scale(float64(u))),
		vel:   narrow(step).scale(1 / seconds(t1-t0)),
		yaw:   a.yaw + u*float32(wrap(float64(b.yaw-a.yaw))),
		pitch: a.pitch + u*(b.pitch-a.pitch),
	}
}
