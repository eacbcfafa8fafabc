package load

import (
	"math"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/predict"
)

const (
	// judges is how many clients remember whom they are shown.
	judges = 256
	// So many of them are checked at once, so often.
	judgesAtOnce = 4
	judgeEvery   = 250 * time.Millisecond
)

// jury measures recall against where every client truly is.
type jury struct {
	judges []*client
	turn   int
	due    time.Duration
	truth  []predict.Vec3
	shown  []float64
	nearer []float64
}

func (c *Crowd) judge(now time.Duration) {
	j := &c.jury
	if now < j.due || c.status.Joined+c.status.Refused < c.expected {
		return
	}
	j.due, j.truth = now+judgeEvery, j.truth[:0]
	for i := range c.clients {
		pos := predict.Vec3{X: math.Inf(1)}
		if cl := &c.clients[i]; cl.joined && !cl.refused {
			pos = cl.walker.at(now - c.start).Pos
		}
		j.truth = append(j.truth, pos)
	}
	for range min(judgesAtOnce, len(j.judges)) {
		j.turn = (j.turn + 1) % len(j.judges)
		if viewer := j.judges[j.turn]; viewer.joined && !viewer.refused {
			c.judgeOne(viewer)
		}
	}
}

func (c *Crowd) judgeOne(viewer *client) {
	j := &c.jury
	from, shown := j.truth[viewer.index], 0
	dist2 := func(pos predict.Vec3) float64 { return pos.Sub(from).Dot(pos.Sub(from)) }
	j.shown = j.shown[:0]
	for slot, s := range viewer.slots {
		if s&slotShown == 0 {
			continue
		}
		shown++
		if i, ok := c.byID[viewer.ids[slot]]; ok {
			j.shown = append(j.shown, dist2(j.truth[i]))
		}
	}
	slices.Sort(j.shown)
	// The true nearest lie within the nearest shown, which spares sorting everyone.
	bound := math.MaxFloat64
	if len(j.shown) >= pool.Size {
		bound = min(j.shown[pool.Size-1], bound)
	}
	j.nearer = j.nearer[:0]
	for i, pos := range j.truth {
		if d := dist2(pos); d <= bound && i != int(viewer.index) {
			j.nearer = append(j.nearer, d)
		}
	}
	slices.Sort(j.nearer)
	want, found := min(len(j.nearer), pool.Size), 0
	for found < min(want, len(j.shown)) && j.shown[found] <= j.nearer[want-1] {
		found++
	}
	c.status.Wanted += uint64(want)
	c.status.Found += uint64(found)
	c.status.MaxShown = max(c.status.MaxShown, shown)
}
