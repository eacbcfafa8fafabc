package room

import (
	"iter"
	"math"
	"time"

	"github.com/throngnet/throng/predict"
)

// leadWindow outlasts the time for which a player stays in the grid without a report.
const leadWindow = 40 * time.Second

// leads bounds how far ahead of its report any player is placed in the grid. It keeps the
// greatest square of two windows, so that one fast player does not widen searches for ever.
type leads struct {
	current, previous float64
	since             time.Duration
}

func (l *leads) add(now time.Duration, ahead predict.Vec3) {
	if now-l.since > leadWindow {
		*l = leads{previous: l.current, since: now}
	}
	l.current = max(l.current, ahead.Dot(ahead))
}

// Near yields the players on screens whose newest reports are within radius of pos. The
// loop must not change the room.
func (r *Room) Near(pos predict.Vec3, radius float64) iter.Seq[*Player] {
	return func(yield func(*Player) bool) {
		const rounding = 0.1 // metres: the grid is coarser than a report
		slack := math.Sqrt(max(r.leads.current, r.leads.previous)) + rounding
		r.scratch.near = r.world.Near(r.scratch.near[:0], pos, (radius+slack)*(1+1e-6))
		for _, hit := range r.scratch.near {
			if p := r.players[hit.Handle]; p.sample.Pos.Vec().Sub(pos).Len() <= radius && !yield(p) {
				return
			}
		}
	}
}
