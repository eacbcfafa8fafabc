package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/grid"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// placeWait is how long a joiner has to say where it is. After that it is shown
// the world as seen from the origin.
const placeWait = 500 * time.Millisecond

// feed is what one viewer has been told of the other players.
type feed struct {
	slots   slots
	fields  []fieldsVersion // by slot, but only as far as the last slot that has any
	backlog []pool.Change
	deleted []deletion // in the order sent
	// The last batch that was sent, and the last whose deletions are acknowledged.
	batch, applied wire.BatchNumber

	// It has been told of all changes up to one revision, and is being told of
	// those up to a later one, slot by slot.
	told, telling revision
	nextSlot      pool.Slot
	chores        chores
	pass          pass

	flushAt, flushedAt time.Duration
	roundAt, roundedAt time.Duration
	scanAt, flushEvery time.Duration

	idle     bool // it is flushed only by its rounds and its reports; see pace.go
	started  bool // it has had a round
	again    bool // its peer has players from an earlier connection
	complete bool
	owed     bool // the feed limit has held back states that were due
	jumped   bool // since its last round
	urgent   bool // the next batch should be acknowledged at once
	reoffer  bool // its own addresses have changed
	retell   bool // so has what it may know of others

	chooser    chooser
	view       wire.View
	camera     predict.Vec3
	viewed     bool // it has sent a View
	early      *wire.Report
	hasCamera  bool
	population int // as last told

	set pool.Set // last, with the part that only a round reads
}

// deletion is a slot that stays taken until its viewer has applied a batch.
type deletion struct {
	slot  pool.Slot
	batch wire.BatchNumber
}

// scratch is memory that all sessions use in turn.
type scratch struct {
	batch   batch
	due     dueSlots
	fed     [pool.MaxSlots]pool.Slot
	whole   []pool.Handle
	tokens  []keys.PlayerToken
	keys    []keys.PairKey
	senders []*session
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
	c.sendBatch(s, c.appendOpening(settings.Append(c.scratch.batch.bytes[:0]), s), false)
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
// Unless it is whole, it leaves what can wait for an idle viewer's round.
func (c *core) flush(s *session, whole bool) {
	f, r := &s.feed, s.player.room
	b := c.beginBatch(s)
	if s.hasRoom() {
		b.add(c.appendOwn)
	}
	finished := c.sendLatestValues(s)
	var changes []pool.Change
	if len(f.backlog) == 0 && s.hasRoom() {
		// A round that is nearly due rides on this flush, rather than need its own.
		if whole && (f.roundAt <= c.now || f.started && f.roundAt-c.now < min(f.flushEvery, wire.Heartbeat)/2) {
			changes = c.round(s)
		} else {
			changes = r.world.Sweep(&f.set)
		}
	}
	c.sendChanges(s, changes)
	if whole || c.scanDue(f) {
		c.scan(s)
	}
	f.flushedAt, f.urgent = c.now, f.urgent && !whole
	switch {
	case !f.idle:
		f.flushAt = c.now + f.flushEvery - grain + 1
	case whole:
		f.flushAt = host.Never
	}
	if !finished {
		f.flushAt = min(f.flushAt, max(f.pass.credit.paid, c.now+fastFlush))
	}
	if !f.started {
		f.flushAt = min(f.flushAt, max(f.roundAt, c.now+fastFlush))
	} else if f.idle && whole {
		if f.roundAt <= c.now { // it had no room
			f.roundAt = c.now + wire.Heartbeat
		}
		c.wheel.setRound(s, f.roundAt)
	}
}

// appendOwn appends what a viewer has yet to hear of itself and its room.
func (c *core) appendOwn(b []byte, s *session) []byte {
	f, r := &s.feed, s.player.room
	b = s.player.appendOrder(s.appendObserved(b))
	// In a large room the number changes all the time, and only roughly matters.
	if n := r.Len(); max(n-f.population, f.population-n) > n>>10 {
		b, f.population = wire.AppendPopulation(b, n), n
	}
	return c.appendClusterControl(s.appendGone(b), s)
}

// forget notes that a slot's DELETE is in the batch being written.
func (f *feed) forget(slot pool.Slot) {
	f.slots.wants[slot] = untold
	f.deleted = append(f.deleted, deletion{slot, f.batch + 1})
}

// release frees the slots whose deletion the viewer has applied.
func (f *feed) release(world *pool.World) {
	freed := 0
	for ; freed < len(f.deleted) && !f.applied.Before(f.deleted[freed].batch); freed++ {
		world.Release(&f.set, f.deleted[freed].slot)
	}
	f.deleted = f.deleted[:copy(f.deleted, f.deleted[freed:])]
	if len(f.deleted) == 0 {
		f.applied = f.batch // or it could fall half the counter's range behind
	}
}

// asked takes a viewer's asks, which also acknowledge its deletions.
func (c *core) asked(s *session, r *wire.Reader) {
	f := &s.feed
	if applied := r.BatchNumber(); r.Err() == nil && !f.batch.Before(applied) {
		f.applied = applied
	}
	for r.More() {
		slot, want := r.Ask()
		if r.Err() != nil || int(slot) >= len(f.slots.wants) || f.slots.wants[slot] == untold {
			continue
		}
		was := f.slots.wants[slot]
		f.slots.wants[slot] = want
		if was == wire.Direct && want != wire.Direct {
			// What it last had by its link is unknown, so the newest state is due.
			f.slots.sent[slot].at = millisOf(c.now - tiers.Distant.Period())
			f.slots.samples[slot]--
		}
		if want < was && want.Tier() < heartbeatTier {
			c.flushBy(s, c.now)
		} else if want < was && f.idle {
			period := want.Tier().Period()
			f.scanAt, f.flushEvery = min(f.scanAt, c.now+period), min(f.flushEvery, period)
		}
	}
}
