package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/wire"
)

// roomFeed is what a room's viewers share.
type roomFeed struct {
	revision revision      // counts the changes to all its players
	start    time.Duration // of its tour; see phase

	// Each has a bit for every player revised after some revision. They are small
	// enough to stay in the cache, which the pulses are not. Every few seconds the
	// newer takes the place of the older.
	older, newer revisedSince
	turnedAt     time.Duration
}

type revisedSince struct {
	after revision
	bits  []uint64
}

func (s *revisedSince) add(h pool.Handle) {
	for int(h/64) >= len(s.bits) {
		s.bits = append(s.bits, 0)
	}
	s.bits[h/64] |= 1 << (h % 64)
}

func (s *revisedSince) has(h pool.Handle) bool {
	return int(h/64) < len(s.bits) && s.bits[h/64]>>(h%64)&1 != 0
}

// revised has viewers look at a player again.
func (r *Room) revised(p *Player) {
	f, u := &r.feed, &r.pulses[p.handle]
	u.current = false
	if !r.world.Known(p.handle) {
		return // as a joiner is not, so that a rush of them costs the others nothing
	}
	if now := r.core.now; now-f.turnedAt > 2*wire.Heartbeat {
		f.older, f.newer, f.turnedAt = f.newer, revisedSince{f.revision, f.older.bits}, now
		clear(f.newer.bits)
	}
	f.revision++
	f.older.add(p.handle)
	f.newer.add(p.handle)
	p.revision, u.revision = f.revision, f.revision
}

// chores is what a change in a viewer itself alters in what it is told of others.
type chores struct {
	reoffer bool // its addresses have changed
	retell  bool // its team has
}

// within reports whether r is after one revision and no later than another. They
// wrap, so one that is four billion changes old may be told once more.
func (r revision) within(after, upTo revision) bool { return r-after-1 < upTo-after }

// pass is one turn through all the latest values that a viewer holds: its own and
// its room's, and then each known player's. A value is encoded only when it can
// leave, so none waits in a queue behind an older one however fast it is written,
// and each has its turn however many there are.
type pass struct {
	underWay  bool
	credit    bucket
	lastBatch wire.BatchNumber // holds the last values that were encoded
}

// passQuarters of the feed limit may go to latest values, so that states are never starved.
const passQuarters = 3

// sendLatestValues goes on with a viewer's pass, and reports whether the rest
// can wait for its next regular flush.
func (c *core) sendLatestValues(s *session) (finished bool) {
	f, b, p := &s.feed, &c.scratch.batch, &s.feed.pass
	if !s.hasRoom() {
		return true // The viewer is not acknowledging, so there is no use in coming back early.
	}
	if lastLeft := int(f.batch-p.lastBatch) >= s.control.Unsent(0); !lastLeft || !p.credit.ready(c.now) {
		return false
	}
	encoded := s.control.Queued() + len(b.bytes)
	mayGoOn := func() bool {
		if n := s.control.Queued() + len(b.bytes) - encoded; n > 0 {
			p.credit.spend(c.now, feedBurst/2, n, c.cfg.FeedLimit*passQuarters/4)
			if encoded, p.lastBatch = encoded+n, f.batch; len(b.bytes) > 0 {
				p.lastBatch++
			}
		}
		return p.credit.ready(c.now) && s.hasRoom()
	}
	if !p.underWay {
		b.add(appendOwnValues)
	}
	// The known set is ahead of what the viewer has been told while there is a backlog.
	resumed := p.underWay
	p.underWay = !mayGoOn() || len(f.backlog) == 0 && !c.reviseAll(s, mayGoOn)
	// What changed behind a pass that took several flushes needs another.
	return !p.underWay && !resumed
}

// reviseAll tells a viewer what has changed about the players that it knows, and
// reports whether that was all. If not, the next call goes on from there.
func (c *core) reviseAll(s *session, mayGoOn func() bool) bool {
	f, r := &s.feed, s.player.room
	if f.nextSlot == 0 {
		f.telling, f.chores = r.feed.revision, chores{f.reoffer, f.retell}
		if f.reoffer, f.retell = false, false; f.told == f.telling && f.chores == (chores{}) {
			return true
		}
	}
	members, all := f.set.Entries(), f.chores != chores{}
	prefetch.Slice(members)
	recent := int32(f.told-r.feed.older.after) >= 0
	for slot := int(f.nextSlot); slot < len(members); slot++ {
		member := members[slot]
		h := member.Handle()
		if !all && (recent && !r.feed.older.has(h) || !r.pulses[h].revision.within(f.told, r.feed.revision)) {
			continue
		}
		if member.State() == 0 || !r.world.Present(h) {
			continue
		}
		c.revise(s, pool.Slot(slot), member)
		if c.scratch.batch.spill(); !mayGoOn() {
			f.nextSlot = pool.Slot(slot + 1)
			return false
		}
	}
	f.told, f.nextSlot = f.telling, 0
	return true
}

func (c *core) revise(s *session, slot pool.Slot, member pool.Entry) {
	f, b, p := &s.feed, &c.scratch.batch, s.player.room.players[member.Handle()]
	shown, linked := member.State()&pool.Shown != 0, member.State()&pool.Linked != 0
	if p.describedAt.within(f.told, f.telling) || f.chores.retell && p.team != 0 && shown {
		c.describe(s, slot, p.handle, member.State())
		return
	}
	if linked && (f.chores.reoffer || p.movedAt.within(f.told, f.telling)) {
		c.sendOffer(s, slot, p.handle)
	}
	if shown {
		var version fieldsVersion
		b.bytes, version = c.appendFieldChanges(b.bytes, wire.Slot(slot), s.player, p, f.fieldsAt(slot))
		f.setFieldsAt(slot, version)
	}
}
