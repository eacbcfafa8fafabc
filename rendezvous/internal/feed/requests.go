package feed

import (
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/tiers"
)

// HandleAsks takes the tiers at which the viewer wants players from the feed. The
// record also acknowledges deletions.
func (f *Feed) HandleAsks(r *wire.Reader) {
	k, now := &f.known, f.lane.Pace.Now
	if applied := r.BatchNumber(); r.Err() == nil && !k.batch.Before(applied) {
		k.applied = applied
	}
	for r.More() {
		slot, want := r.Ask()
		if r.Err() != nil || int(slot) >= len(k.wants) || k.wants[slot] == unsent {
			continue
		}
		was := k.wants[slot]
		k.wants[slot] = want
		if was == wire.Direct && want != wire.Direct {
			// What it last had by its link is unknown, so the newest state is due.
			k.sent[slot].at = millisOf(now - tiers.Distant.Period())
			k.samples[slot]--
		}
		if want < was && want.Tier() < room.HeartbeatTier {
			f.flushBy(now)
		} else if want < was && f.idle {
			period := want.Tier().Period()
			f.scanAt, f.flushEvery = min(f.scanAt, now+period), min(f.flushEvery, period)
		}
	}
}

// HandleWatch takes the slots that the viewer has in its fast tiers.
func (f *Feed) HandleWatch(r *wire.Reader) {
	var watched [wire.MaxWatch]*room.Player
	members := f.known.set.Entries()
	for i := 0; i < len(watched) && r.More(); i++ {
		if slot := int(r.Slot()); r.Err() == nil && slot < len(members) && members[slot].State() != 0 {
			watched[i] = f.player.Room().At(members[slot].Handle())
		}
	}
	f.view.Watch(watched)
}

// HandleAbuseReport takes the viewer's report of a peer, and answers with the count of
// such reports once there are enough.
func (f *Feed) HandleAbuseReport(id game.ID) {
	if peers := f.view.ReportAbuse(id, &f.known.set); peers >= wire.MinAbuseReports && windowOpen(f.conn.Control) {
		f.send(wire.AbuseCount{ID: id, Peers: peers}.Append(f.lane.record[:0]), true)
	}
}
