package feed

import (
	"time"

	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/tiers"
)

// teleportCursor is how far a viewer has been sent the room's teleports.
type teleportCursor struct {
	// It has been sent those up to one time, and its last scan chose those up to another.
	sent, chosen time.Duration
}

// scanTeleports picks the players who have teleported, whichever path the viewer takes them by.
func (f *Feed) scanTeleports() {
	c, k, teleports := &f.teleports, &f.known, f.player.Room().Teleports()
	if !f.owed {
		c.sent = c.chosen
	}
	if c.sent == teleports.Last() {
		return
	}
	now := millisOf(f.lane.Pace.Now)
	for slot, member := range k.set.Entries() {
		at := teleports.Of(member.Handle())
		if at <= c.sent || member.State()&interest.Shown == 0 || k.wants[slot] == unsent {
			continue
		}
		// Of those that the last scan chose, only the ones that the feed limit held back go again.
		if at > c.chosen || now-k.sent[slot].at > now-millisOf(at) {
			f.lane.updates.add(tiers.Near, interest.Slot(slot))
		}
	}
	c.chosen = teleports.Last()
}
