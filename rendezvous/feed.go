package rendezvous

import (
	"math/bits"
	"time"

	"github.com/throngnet/throng/internal/grid"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

const (
	// fastFlush is twice the fastest tier, so that no state of it is missed.
	fastFlush = 28 * time.Millisecond
	// placeWait is how long a joiner has to say where it is. After that it is
	// shown the world as seen from the origin.
	placeWait = 500 * time.Millisecond
)

// feed is what one viewer has been told of the other players.
type feed struct {
	set     pool.Set
	entries []entry // by slot, beside the set's own
	backlog []pool.Change
	deleted []deletion // in the order sent
	batch   wire.BatchNumber

	flushAt, roundAt, roundedAt time.Duration
	flushEvery                  time.Duration

	started  bool // it has had a round
	again    bool // its peer has players from an earlier connection
	complete bool
	jumped   bool // since its last round
	urgent   bool // the next batch should be acknowledged at once
	reoffer  bool // its own addresses have changed
	retell   bool // so has what it may know of others

	view       wire.View
	camera     predict.Vec3
	hasCamera  bool
	population int // as last told
}

// entry is the feed's state for one slot. There are thirty million.
type entry struct {
	fields   fieldsVersion
	revision uint16 // the low bits of the subject's, as last told
	sentAt   millis
	drift    drift
	sample   uint8
	want     wire.Want
}

// untold is the want of a slot whose ADD has not been sent, or which is not shown.
const untold wire.Want = 255

// pulse is what a flush must know of every player in a set. It is kept apart
// from the Player, so that a whole room's fit in the cache.
type pulse struct {
	revision uint16
	drift    drift
	sample   uint8 // counts its states
}

// millis is the low bits of the local clock.
type millis uint16

func millisOf(t time.Duration) millis { return millis(t / time.Millisecond) }

// deletion is a slot that stays taken until its viewer has applied a batch.
type deletion struct {
	slot  pool.Slot
	batch wire.BatchNumber
}

// scratch is memory that all sessions use in turn.
type scratch struct {
	batch   batch
	due     dueSlots
	inbound []byte
	card    []byte
	view    wire.View
	hits    []grid.Hit
	pins    [2][]pool.Handle
}

// beginFeed sends the room's settings, which let the peer's Join return.
func (c *core) beginFeed(s *session, resumed, again bool) {
	p, r := s.player, s.player.room
	settings := wire.Settings{
		Resumed: resumed, Moves: p.movement.moves, Teleports: p.sample.Teleports,
		FarFeed: r.farFeed, SpeedLimit: r.speedLimit, ReadOnly: r.readOnlyFields(),
	}
	c.sendBatch(s, settings.Append(c.scratch.batch.bytes[:0]), false)
	s.feed.again, s.feed.roundAt, s.feed.flushEvery = again, c.now+placeWait, wire.Heartbeat
	c.hurryFlush(s)
}

func (c *core) endFeed(s *session) {
	s.player.room.world.Clear(&s.feed.set)
	s.feed = feed{}
}

// hurryFlush has a viewer told at once of whatever has changed.
func (c *core) hurryFlush(s *session) {
	s.feed.urgent = true
	c.flushBy(s, c.now)
}

func (c *core) flushBy(s *session, when time.Duration) {
	s.feed.flushAt = min(s.feed.flushAt, when)
	c.wheel.set(s, s.feed.flushAt)
}

// flush queues the viewer's control records, and picks the states that are due.
func (c *core) flush(s *session) {
	f, r := &s.feed, s.player.room
	var changes []pool.Change
	if len(f.backlog) == 0 && s.hasRoom() {
		// A round that is nearly due rides on this flush, rather than need its own.
		if f.roundAt <= c.now || f.started && f.roundAt-c.now < f.flushEvery/2 {
			changes = c.round(s)
		} else {
			changes = r.world.Sweep(&f.set)
		}
	}
	c.sendChanges(s, changes)
	fastest := c.scan(s)
	f.flushEvery = min(max(fastest.Period()/2-grain, fastFlush), wire.Heartbeat)
	if fastest >= heartbeatTier {
		f.flushEvery = wire.Heartbeat
	}
	if r.Len() <= smallRoom {
		f.flushEvery = min(f.flushEvery, smallRound)
	}
	f.flushAt, f.urgent = c.now+f.flushEvery-grain+1, false
	if !f.started {
		f.flushAt = min(f.flushAt, max(f.roundAt, c.now+fastFlush))
	}
}

// scan goes through the known set for changed descriptions and due states, and
// returns the fastest tier that the viewer takes from the feed.
func (c *core) scan(s *session) tiers.Tier {
	f, r := &s.feed, s.player.room
	b, room := c.beginBatch(s), s.hasRoom()
	if room {
		b.add(c.appendOwn)
		c.restate(s)
	}
	now, fastest := millisOf(c.now), tiers.Distant
	members := f.set.Entries()
	for slot := range f.entries {
		e, member := &f.entries[slot], members[slot]
		if member.State() == 0 || e.want == untold && len(f.backlog) > 0 {
			continue
		}
		pulse := r.pulses[member.Handle()]
		if pulse.revision != e.revision && room && len(f.backlog) == 0 {
			c.revise(s, pool.Slot(slot), member)
			room = s.hasRoom()
		}
		if e.want >= wire.Direct {
			continue
		}
		tier := e.want.Tier()
		if tier < heartbeatTier {
			fastest = min(fastest, tier)
			c.want(r.players[member.Handle()], tier)
		}
		if pulse.sample != e.sample {
			waited := time.Duration(now-e.sentAt) * time.Millisecond
			if rank, ok := urgency(tier, waited+f.flushEvery/2, pulse.drift-e.drift); ok {
				c.scratch.due.add(rank, pool.Slot(slot))
			}
		}
	}
	b.finish()
	return fastest
}

// appendOwn appends what a viewer has yet to hear of itself and its room.
func (c *core) appendOwn(b []byte, s *session) []byte {
	f, r := &s.feed, s.player.room
	b = s.player.appendOrder(s.appendObserved(b))
	// In a large room the number changes all the time, and only roughly matters.
	if n := r.Len(); max(n-f.population, f.population-n) > n>>10 {
		b, f.population = wire.AppendPopulation(b, n), n
	}
	b = c.appendClusterControl(c.appendTalkControl(b, s), s)
	// After a restart, a set is not whole until the others have had time to return.
	if !f.complete && f.started && len(f.backlog) == 0 && (!f.again || c.populated()) {
		b, f.complete = wire.AppendRecord(b, wire.TypeComplete, nil), true
	}
	return b
}

// asked takes a viewer's asks, which also acknowledge its deletions.
func (c *core) asked(s *session, r *wire.Reader) {
	f, room := &s.feed, s.player.room
	applied, freed := r.BatchNumber(), 0
	for ; freed < len(f.deleted) && r.Err() == nil && !applied.Before(f.deleted[freed].batch); freed++ {
		room.world.Release(&f.set, f.deleted[freed].slot)
	}
	f.deleted = f.deleted[:copy(f.deleted, f.deleted[freed:])]

	for r.More() {
		slot, want := r.Ask()
		if r.Err() != nil || int(slot) >= len(f.entries) || f.entries[slot].want == untold {
			continue
		}
		e := &f.entries[slot]
		was := e.want
		e.want = want
		if was == wire.Direct && want != wire.Direct {
			// What it last had by its link is unknown, so the newest state is due.
			e.sentAt, e.sample = millisOf(c.now-tiers.Distant.Period()), e.sample-1
		}
		if want < was && want.Tier() < heartbeatTier {
			c.flushBy(s, c.now)
		}
	}
}

// dueSlots is the slots whose states should go to one viewer now, most urgent first.
type dueSlots struct {
	ranks [tiers.Count][]pool.Slot
	taken [tiers.Count]int
	n     int
	used  uint8 // a bit for each rank with slots left
}

func (d *dueSlots) reset() {
	for i := range d.ranks {
		d.ranks[i] = d.ranks[i][:0]
	}
	d.taken, d.n, d.used = [tiers.Count]int{}, 0, 0
}

func (d *dueSlots) add(rank tiers.Tier, slot pool.Slot) {
	d.ranks[rank] = append(d.ranks[rank], slot)
	d.used |= 1 << rank
	d.n++
}

func (d *dueSlots) left() int { return d.n }

// fast reports whether any of the two fast tiers is left.
func (d *dueSlots) fast() bool { return d.used&3 != 0 }

func (d *dueSlots) take() pool.Slot {
	rank := bits.TrailingZeros8(d.used)
	slot := d.ranks[rank][d.taken[rank]]
	if d.taken[rank]++; d.taken[rank] == len(d.ranks[rank]) {
		d.used &^= 1 << rank
	}
	d.n--
	return slot
}

// briefBeyond is the distance, in metres, from which a slow player's state can be rough.
const briefBeyond = 20

// appendUpdates appends as many of the due states as fit.
func (c *core) appendUpdates(b []byte, s *session, room int) []byte {
	due, f, r := &c.scratch.due, &s.feed, s.player.room
	if due.left() == 0 || room < wire.UpdatesSize+wire.MaxUpdateSize {
		return b
	}
	last := len(b) + room - wire.MaxUpdateSize - wire.RecordOverhead
	frame, eye := c.frameFor(s), s.viewpoint()
	b, start := wire.BeginUpdates(b, f.batch, &frame)
	for members := f.set.Entries(); due.left() > 0 && len(b) <= last; {
		slot := due.take()
		e, h := &f.entries[slot], members[slot].Handle()
		sample := &r.players[h].sample
		if d := sample.Pos.Vec().Sub(eye); e.want.Tier() > tiers.Near && d.Dot(d) > briefBeyond*briefBeyond {
			b = frame.AppendBrief(b, wire.Slot(slot), sample)
		} else {
			b = frame.AppendUpdate(b, wire.Slot(slot), sample)
		}
		e.sentAt, e.sample, e.drift = millisOf(c.now), r.pulses[h].sample, r.pulses[h].drift
	}
	return wire.End(b, start)
}

func (c *core) frameFor(s *session) wire.Frame {
	return wire.Frame{Stamp: c.stamp(), Origin: wire.PointOf(s.viewpoint())}
}

// roomFeed is what a room's viewers share.
type roomFeed struct{}

// revised has viewers look at a player again.
func (r *Room) revised(p *Player) {
	p.revision++
	r.pulses[p.handle].revision = uint16(p.revision)
}

// receiveAll takes a step's datagrams.
func (c *core) receiveAll(in []host.Datagram) {
	for i := range in {
		c.receive(&in[i])
	}
}
