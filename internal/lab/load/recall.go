package load

import (
	"math"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
)

const (
	// sampleSize is how many clients remember whom they are shown, to measure recall.
	sampleSize = 256
	// checksAtOnce of them are checked in every checkEvery.
	checksAtOnce = 4
	checkEvery   = 250 * time.Millisecond
)

// recallSampler measures recall against where every client truly is.
type recallSampler struct {
	clients []*client
	turn    int
	due     time.Duration
	truth   []predict.Vec3
	shown   []float64
	nearer  []float64
}

func (c *Crowd) checkRecall(now time.Duration) {
	r := &c.sampler
	if now < r.due || c.status.Joined+c.status.Refused < c.expected {
		return
	}
	r.due, r.truth = now+checkEvery, r.truth[:0]
	for i := range c.clients {
		pos := predict.Vec3{X: math.Inf(1)}
		if cl := &c.clients[i]; cl.joined && !cl.refused {
			pos = cl.walker.at(now - c.start).Pos
		}
		r.truth = append(r.truth, pos)
	}
	for range min(checksAtOnce, len(r.clients)) {
		r.turn = (r.turn + 1) % len(r.clients)
		if viewer := r.clients[r.turn]; viewer.joined && !viewer.refused {
			c.checkViewer(viewer)
		}
	}
}

func (c *Crowd) checkViewer(viewer *client) {
	r := &c.sampler
	from, shown := r.truth[viewer.index], 0
	dist2 := func(pos predict.Vec3) float64 { return pos.Sub(from).Dot(pos.Sub(from)) }
	r.shown = r.shown[:0]
	for slot, s := range viewer.slots {
		if s&slotShown == 0 {
			continue
		}
		shown++
		if i, ok := c.byID[viewer.ids[slot]]; ok {
			r.shown = append(r.shown, dist2(r.truth[i]))
		}
	}
	slices.Sort(r.shown)
	// The true nearest lie within the nearest shown, which spares sorting everyone.
	bound := math.MaxFloat64
	if len(r.shown) >= wire.PoolSize {
		bound = min(r.shown[wire.PoolSize-1], bound)
	}
	r.nearer = r.nearer[:0]
	for i := int(viewer.index) % c.cfg.rooms(); i < len(r.truth); i += c.cfg.rooms() {
		if d := dist2(r.truth[i]); d <= bound && i != int(viewer.index) {
			r.nearer = append(r.nearer, d)
		}
	}
	slices.Sort(r.nearer)
	want, found := min(len(r.nearer), wire.PoolSize), 0
	for found < min(want, len(r.shown)) && r.shown[found] <= r.nearer[want-1] {
		found++
	}
	c.status.Wanted += uint64(want)
	c.status.Found += uint64(found)
	c.status.MaxShown = max(c.status.MaxShown, shown)
}
