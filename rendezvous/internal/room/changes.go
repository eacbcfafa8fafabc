package room

import (
	"time"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/interest"
)

// Revision counts the changes to a room's players that viewers must be told of.
type Revision uint32

// Within reports whether r is after one revision and no later than another. Revisions
// wrap, so a change that is four billion changes old may be sent once more.
func (r Revision) Within(after, upTo Revision) bool { return r-after-1 < upTo-after }

// ChangeLog says which players have changed since a revision.
type ChangeLog struct {
	revision Revision
	// Each generation has a bit for every player changed after some revision. They are
	// small enough to stay in the cache, which the summaries are not. Every few seconds
	// the newer takes the place of the older.
	older, newer generation
	rotatedAt    time.Duration
}

type generation struct {
	after Revision
	bits  []uint64
}

func (g *generation) add(h interest.Handle) {
	for int(h/64) >= len(g.bits) {
		g.bits = append(g.bits, 0)
	}
	g.bits[h/64] |= 1 << (h % 64)
}

// Revision returns the newest revision.
func (l *ChangeLog) Revision() Revision { return l.revision }

// MayHaveChanged is a quick test that is false only for a player who has not changed
// since a revision. [Summary.Revision] has the exact answer.
func (l *ChangeLog) MayHaveChanged(h interest.Handle, since Revision) bool {
	g := &l.older
	return int32(since-g.after) < 0 || int(h/64) < len(g.bits) && g.bits[h/64]>>(h%64)&1 != 0
}

func (l *ChangeLog) add(now time.Duration, h interest.Handle) Revision {
	if now-l.rotatedAt > 2*wire.Heartbeat {
		l.older, l.newer, l.rotatedAt = l.newer, generation{l.revision, l.older.bits}, now
		clear(l.newer.bits)
	}
	l.revision++
	l.older.add(h)
	l.newer.add(h)
	return l.revision
}

// revise has viewers look at a player again, each at its next flush. It returns the
// player's revision.
func (r *Room) revise(p *Player) Revision {
	s := &r.summaries[p.handle]
	s.current = false
	// Nobody knows a joiner yet, so a rush of them costs the others nothing.
	if r.world.Known(p.handle) {
		s.Revision = r.log.add(r.pace.Now, p.handle)
	}
	if p.local {
		r.observer.Changed(p)
	}
	return s.Revision
}

// Revisions returns when the player last changed in a way that needs a whole ADD
// record, and when its candidates last changed.
func (p *Player) Revisions() (described, readdressed Revision) { return p.describedAt, p.readdressedAt }
