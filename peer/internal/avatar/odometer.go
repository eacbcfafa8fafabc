package avatar

import (
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
)

// odometer finds how far back in time the player has stayed within the reach of a
// short position, going by the length of its path.
type odometer struct {
	nearSince time.Duration

	pos            predict.Vec3
	metres         float64
	marks          [32]mark // one a second, in a ring
	oldest, newest int
}

type mark struct {
	at     time.Duration
	metres float64
}

func (o *odometer) restart(now time.Duration) { o.nearSince = now + time.Millisecond }

func (o *odometer) mark(n int) *mark { return &o.marks[n%len(o.marks)] }

func (o *odometer) advance(now time.Duration, s *predict.State) {
	o.metres, o.pos = o.metres+s.Pos.Sub(o.pos).Len(), s.Pos
	if now-o.mark(o.newest).at >= time.Second {
		o.newest++
		o.oldest = max(o.oldest, o.newest-len(o.marks)+1)
		*o.mark(o.newest) = mark{now, o.metres}
	}
	// A state is carried a little forward or back on its way, so its speed counts too.
	limit := o.metres + s.Vel.Len()/4 - wire.ShortReach
	for o.oldest <= o.newest && o.mark(o.oldest).metres < limit {
		o.oldest++
	}
	if o.oldest <= o.newest {
		o.nearSince = max(o.nearSince, o.mark(o.oldest).at)
	} else {
		o.restart(now)
	}
}
