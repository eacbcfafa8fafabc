package predict

import (
	"math"
	"time"
)

// TrackHistory is how far back a track knows what it drew.
const TrackHistory = time.Second

const (
	knotStep  = time.Second / 16
	knotCount = int64(TrackHistory/knotStep) + 3
	knotScale = 128 // per metre: 32 bits then hold any coordinate
	turnScale = 32767 / math.Pi
)

// history is the picture at every knotStep, for the time before a track's two
// segments.
type history struct {
	first, end int64            // the knots held are first to end-1
	jumps      [2]time.Duration // the two latest snaps
	knots      [knotCount]knot
}

type knot struct {
	x, y, z    int32
	yaw, pitch int16
}

// knotAt returns the number of the last knot at or before a time.
func knotAt(at time.Duration) int64 {
	if at < 0 {
		at -= knotStep - 1
	}
	return int64(at / knotStep)
}

func (h *history) knot(i int64) *knot { return &h.knots[(i%knotCount+knotCount)%knotCount] }

func (k *knot) pose() pose {
	pos := Vec3{X: float64(k.x), Y: float64(k.y), Z: float64(k.z)}
	return pose{pos: pos.Scale(1.0 / knotScale), yaw: float32(k.yaw) / turnScale, pitch: float32(k.pitch) / turnScale}
}

// remember turns the older segment, which is about to be dropped, into knots.
func (t *Track) remember(m *Model, now time.Duration) {
	// It is made at the first chance, needed or not, so that no later packet allocates.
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
	from := max(knotAt(seg.start-1)+1, knotAt(now-TrackHistory))
	if from != h.end {
		h.first, h.end = from, from
	}
	for ; time.Duration(h.end)*knotStep < until; h.end++ {
		var p pose
		seg.pose(m, &t.extra, time.Duration(h.end)*knotStep, &p)
		*h.knot(h.end) = knot{
			fixed(p.pos.X), fixed(p.pos.Y), fixed(p.pos.Z),
			int16(wrap(float64(p.yaw)) * turnScale), int16(wrap(float64(p.pitch)) * turnScale),
		}
	}
	h.first = max(h.first, h.end-knotCount)
}

func fixed(x float64) int32 { return int32(math.RoundToEven(x * knotScale)) }

// recall gives the picture at a time before the newest segment.
func (t *Track) recall(m *Model, at time.Duration, p *pose) {
	h, seg := t.past, &t.before
	if at >= seg.start || h == nil || h.first == h.end || time.Duration(h.end)*knotStep < seg.start {
		seg.pose(m, &t.extra, max(at, seg.start), p)
		return
	}
	at = max(at, time.Duration(h.first)*knotStep)
	i := knotAt(at)
	t0, t1 := time.Duration(i)*knotStep, time.Duration(i+1)*knotStep
	a, b := h.knot(i).pose(), h.knot(i+1).pose()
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
