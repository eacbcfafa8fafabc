package feed

import (
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
)

// Feeds reports whether the viewer shows a player, and takes it from the feed.
func (f *Feed) Feeds(id game.ID) bool {
	_, want := f.find(id)
	return want < wire.Direct
}

// SlotOf returns a slot by which the viewer is sure to know a player, or [wire.ByID].
// An ask proves that the slot's ADD has arrived, and so does an empty control stream.
func (f *Feed) SlotOf(id game.ID) wire.Slot {
	slot, want := f.find(id)
	if want == unsent || want == wire.DefaultWant && f.conn.Control.Queued() > 0 {
		return wire.ByID
	}
	return slot
}

// LastBatch returns the number of the last control batch that was queued.
func (f *Feed) LastBatch() wire.BatchNumber { return f.known.batch }

// find returns a player's slot and what is asked for it, which is unsent if it is not shown.
func (f *Feed) find(id game.ID) (wire.Slot, wire.Want) {
	if p := f.player.Room().Player(id); p != nil {
		if slot, ok := f.known.set.Find(p.Handle()); ok && int(slot) < len(f.known.wants) {
			return wire.Slot(slot), f.known.wants[slot]
		}
	}
	return wire.ByID, unsent
}
