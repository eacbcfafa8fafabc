package rendezvous

import (
	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/wire"
)

// chores is what a change in a viewer itself alters in what it is told of others.
type chores struct {
	reoffer bool // its addresses have changed
	retell  bool // its team has
}

// within reports whether r is after one revision and no later than another. They
// wrap, so one that is four billion changes old may be told once more.
func (r revision) within(after, upTo revision) bool { return r-after-1 < upTo-after }

// reviseAll tells a viewer what has changed about the players that it knows. If
// the window fills, the next call goes on from there.
func (c *core) reviseAll(s *session) {
	f, r := &s.feed, s.player.room
	if f.nextSlot == 0 {
		f.telling, f.chores = r.feed.revision, chores{f.reoffer, f.retell}
		if f.reoffer, f.retell = false, false; f.told == f.telling && f.chores == (chores{}) {
			return
		}
	}
	members, all := f.set.Entries(), f.chores != chores{}
	for slot := int(f.nextSlot); slot < len(members); slot++ {
		member := members[slot]
		if !all && !r.pulses[member.Handle()].revision.within(f.told, r.feed.revision) ||
			member.State() == 0 || !r.world.Present(member.Handle()) {
			continue
		}
		c.revise(s, pool.Slot(slot), member)
		if c.scratch.batch.spill(); !s.hasRoom() {
			f.nextSlot = pool.Slot(slot + 1)
			return
		}
	}
	f.told, f.nextSlot = f.telling, 0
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
