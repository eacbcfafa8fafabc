package feed

import (
	"github.com/throngnet/throng/internal/prefetch"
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
// next regular flush. Whole is as for [Feed.flush].
func (p *pass) run(b *batch, whole bool) (finished bool) {
	f, control, now := b.feed, b.feed.conn.Control, b.feed.lane.Pace.Now
	if !windowOpen(control) {
		return true // The viewer is not acknowledging, so there is no use in coming back early.
	}
	if lastLeft := int(f.known.batch-p.lastBatch) >= control.Unsent(0); !lastLeft || !p.credit.Ready(now, passBurst) {
		return false
	}
	encoded := control.Queued() + len(b.bytes)
	mayGoOn := func() bool {
		if n := control.Queued() + len(b.bytes) - encoded; n > 0 {
			p.credit.Spend(now, ratelimit.Cost(n, f.lane.Limit*passQuarters/4))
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
	if !whole && !resumed && p.mayWaitForRound(b) {
		return mayGoOn()
	}
	// The known set is ahead of what the viewer has been told while there is a backlog.
	p.underWay = !mayGoOn() || !f.Backlogged() && !p.reviseAll(b, mayGoOn)
	// What changed behind a pass that took several flushes needs another.
	return !p.underWay && !resumed
}

// mayWaitForRound reports whether an idle viewer can do without the changes to other players
// for now. In the largest rooms some known player has changed in nearly every second, and a
// packet for the far ones alone would double the cost of the viewer.
func (p *pass) mayWaitForRound(b *batch) bool {
	return b.room.Pace().RoundDelay() > 0 && p.stale == 0 && !b.room.Log().NearbySince(b.feed.player.Handle(), p.sent)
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
		if !b.feed.fields.beginPass(b.feed.lane.Pace.Now) && p.sent == p.sending && p.refreshing == 0 {
			return true
		}
	}
	members := b.feed.known.set.Entries()
	for _, slot := range p.due(b) {
		h, member := members[slot].Handle(), members[slot]
		p.revise(b, interest.Change{Handle: h, Slot: slot, Is: member.State()})
		if b.spill(); !mayGoOn() {
			p.nextSlot = slot + 1
			return false
		}
	}
	p.sent, p.nextSlot = p.sending, 0
	return true
}

// due returns the slots that the pass has yet to look at. It goes over them once for each pointer
// on the way to their fields, so that the processor waits for all their memory at once.
func (p *pass) due(b *batch) []interest.Slot {
	f, log := b.feed, b.room.Log()
	members := f.known.set.Entries()
	prefetch.Slice(members)
	suspects := log.AppendSuspects(f.lane.slots[:0], members, int(p.nextSlot), p.sent, p.refreshing != 0 || f.fields.reviewing)
	for _, slot := range suspects {
		prefetch.Value(log.Latest(members[slot].Handle()))
		f.fields.prefetch(slot)
	}
	due := suspects[:0]
	for _, slot := range suspects {
		h := members[slot].Handle()
		changed := p.refreshing != 0 || log.Latest(h).Revision.Within(p.sent, log.Revision()) || f.fields.reviews(slot)
		if changed && members[slot].State() != 0 && b.room.World().Present(h) {
			if due = append(due, slot); !p.lacksOnly(log.Latest(h)) {
				b.room.At(h).PrefetchChanges()
			}
		}
	}
	for _, slot := range due {
		if h := members[slot].Handle(); !p.lacksOnly(log.Latest(h)) {
			b.room.At(h).Fields().Prefetch()
		}
	}
	return due
}

// lacksOnly reports whether the viewer has been sent all about a player but the change that
// its latest revision has kept.
func (p *pass) lacksOnly(l *room.Latest) bool {
	_, kept := l.Change()
	return kept && p.refreshing == 0 && !l.Previous.Within(p.sent, l.Revision)
}

// revise tells the viewer what has changed about one player, whose state in its set is the same.
func (p *pass) revise(b *batch, known interest.Change) {
	shown := known.Is&interest.Shown != 0
	if l := b.room.Log().Latest(known.Handle); shown && p.lacksOnly(l) && b.appendLatest(known.Slot, l) {
		return
	}
	subject := b.room.At(known.Handle)
	described, readdressed := subject.Revisions()
	if described.Within(p.sent, p.sending) || p.refreshing&room.TeamFields != 0 && shown && b.room.Summaries()[known.Handle].Team != 0 {
		b.appendAdd(known, b.pairKeys([]interest.Change{known}), false)
		return
	}
	if known.Is&interest.Linked != 0 && (p.refreshing&room.Offers != 0 || readdressed.Within(p.sent, p.sending)) {
		b.appendLink(known, b.pairKeys([]interest.Change{known}))
	}
	if shown {
		b.appendFields(known.Slot, subject, false)
	}
}
