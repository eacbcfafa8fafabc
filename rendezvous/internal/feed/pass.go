package feed

import (
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
	"github.com/throngnet/throng/rendezvous/internal/room"
)

const (
	// passQuarters of the feed limit may go to latest values, so that states are never starved.
	passQuarters = 3
	passBurst    = pacing.Burst / 2
)

// pass is one turn through all the latest values that a viewer holds: its own and
// its room's, and then each known player's. A value is encoded only when it can
// leave, so none waits in a queue behind an older one however fast it is written,
// and each has its turn however many there are.
type pass struct {
	// The viewer has been sent all changes up to one revision, and is being sent those
	// up to a later one, slot by slot.
	sent, sending room.Revision
	nextSlot      interest.Slot
	// The next pass must refresh what is stale, and this one is refreshing the rest.
	stale, refreshing room.Stale
	underWay          bool
	roster            room.RosterCursor
	credit            ratelimit.Bucket
	lastBatch         wire.BatchNumber // holds the last values that were encoded
}

// run goes on with the pass, and reports whether the rest can wait for the viewer's
// next regular flush.
func (p *pass) run(b *batch) (finished bool) {
	f, control, now := b.feed, b.feed.conn.Control, b.feed.shared.Pace.Now
	if !windowOpen(control) {
		return true // The viewer is not acknowledging, so there is no use in coming back early.
	}
	if lastLeft := int(f.known.batch-p.lastBatch) >= control.Unsent(0); !lastLeft || !p.credit.Ready(now, passBurst) {
		return false
	}
	encoded := control.Queued() + len(b.bytes)
	mayGoOn := func() bool {
		if n := control.Queued() + len(b.bytes) - encoded; n > 0 {
			p.credit.Spend(now, ratelimit.Cost(n, f.shared.Limit*passQuarters/4))
			if encoded, p.lastBatch = encoded+n, f.known.batch; len(b.bytes) > 0 {
				p.lastBatch++
			}
		}
		return p.credit.Ready(now, passBurst) && windowOpen(control)
	}
	resumed := p.underWay
	if !resumed {
		b.bytes = f.own.appendValues(b.bytes, now, f.player, false)
		b.spill()
		p.catchUp(b, mayGoOn)
	}
	// The known set is ahead of what the viewer has been told while there is a backlog.
	p.underWay = !mayGoOn() || !f.Backlogged() && !p.reviseAll(b, mayGoOn)
	// What changed behind a pass that took several flushes needs another.
	return !p.underWay && !resumed
}

// catchUp sends the fields on the roster, and the heavy ones that ADD records left out.
// It runs once in a pass, so that these take turns with the changes.
func (p *pass) catchUp(b *batch, mayGoOn func() bool) {
	for more := b.feed.fields.compact; more; more = more && mayGoOn() {
		b.bytes, more = b.room.AppendRosterFields(b.bytes, &p.roster)
		b.spill()
	}
	for !b.feed.Backlogged() && b.appendHeavy() {
		if b.spill(); !mayGoOn() {
			return
		}
	}
}

// reviseAll tells a viewer what has changed about the players that it knows, and
// reports whether that was all. If not, the next call goes on from there.
func (p *pass) reviseAll(b *batch, mayGoOn func() bool) bool {
	log := b.room.Log()
	if p.nextSlot == 0 {
		p.sending, p.refreshing, p.stale = log.Revision(), p.stale, 0
		if !b.feed.fields.beginPass(b.feed.shared.Pace.Now) && p.sent == p.sending && p.refreshing == 0 {
			return true
		}
	}
	members, summaries := b.feed.known.set.Entries(), b.room.Summaries()
	for slot := int(p.nextSlot); slot < len(members); slot++ {
		member := members[slot]
		h := member.Handle()
		due := p.refreshing != 0 || log.MayHaveChanged(h, p.sent) && summaries[h].Revision.Within(p.sent, log.Revision())
		if !due && !b.feed.fields.reviews(interest.Slot(slot)) || member.State() == 0 || !b.room.World().Present(h) {
			continue
		}
		p.revise(b, interest.Slot(slot), b.room.At(h), member.State())
		if b.spill(); !mayGoOn() {
			p.nextSlot = interest.Slot(slot + 1)
			return false
		}
	}
	p.sent, p.nextSlot = p.sending, 0
	return true
}

func (p *pass) revise(b *batch, slot interest.Slot, subject *room.Player, state interest.State) {
	shown := state&interest.Shown != 0
	described, readdressed := subject.Revisions()
	if described.Within(p.sent, p.sending) || p.refreshing&room.TeamFields != 0 && shown && subject.Description().Team != 0 {
		b.appendAdd(slot, subject, state, false)
		return
	}
	if state&interest.Linked != 0 && (p.refreshing&room.Offers != 0 || readdressed.Within(p.sent, p.sending)) {
		b.appendLink(slot, subject)
	}
	if shown {
		b.appendFields(slot, subject, false)
	}
}
