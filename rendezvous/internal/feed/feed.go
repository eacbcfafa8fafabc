// Package feed keeps what one viewer has been told of its room, and decides what to
// send it next and when.
//
// A flush is one turn at working out what a viewer lacks, and has up to three parts.
// A pass writes changed values (fields, teams, the roster) to the reliable control
// stream. A round works out the viewer's pool, and who entered or left it goes on that
// stream too; between rounds, a sweep only drops those who have left the room. A scan
// picks the states that are due, which the caller puts in packets with
// [Updates.Append]. Entities have a stream of their own.
package feed

import (
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
	"github.com/throngnet/throng/rendezvous/internal/room"
)

const (
	// PlaceWait is how long a joiner has to say where it is. After that it is shown
	// the world as seen from the origin.
	PlaceWait = 500 * time.Millisecond
	// fastFlush is twice as fast as the fastest tier, so that no state of it is missed.
	fastFlush = 28 * time.Millisecond
	// rideWait is how long prompt news waits for a flush that is coming anyway.
	rideWait = 40 * time.Millisecond
	// gatherFor is the least time from one flush to the next for teleports and paced fields,
	// of which a battle has dozens a second.
	gatherFor = 175 * time.Millisecond
	// smallRound is the gap between rounds in a small room, where they are cheap.
	smallRound = 250 * time.Millisecond
	// maxGone bounds the missing players that a viewer has yet to be told of.
	maxGone = 32
)

// Lane is what the feeds of one lane have in common, scratch memory included. They use it
// one at a time.
type Lane struct {
	Pace   *pacing.Pacer
	Rand   *rand.Rand
	Pairer *keys.Pairer
	Log    *slog.Logger
	// Limit is the most bytes a second sent to one viewer.
	Limit int
	// Settled reports whether players who lost their server have had time to come back.
	Settled func() bool
	Worker  room.Worker

	batch         batch
	updates       Updates
	slots         [interest.MaxSlots]interest.Slot
	entities      entity.Output
	entityScratch entity.Scratch
	record        []byte
}

// Conn is the connection that carries a feed.
type Conn struct {
	Control *reliable.Conn
	Timer   *pacing.Timer
	Budget  *pacing.Budget
	Notices Notices
}

// Notices writes the connection's own control records, which ride on the feed's batches.
type Notices interface {
	// AppendAddress appends the viewer's address, if that is news to it.
	AppendAddress([]byte) []byte
	// AppendNodesAndDrain appends the news of the cluster.
	AppendNodesAndDrain([]byte) []byte
}

// Feed is one viewer's feed. It implements [room.Feed].
type Feed struct {
	lane   *Lane
	conn   Conn
	player *room.Player
	view   *room.View

	flushAt, flushedAt time.Duration
	roundAt, roundedAt time.Duration
	scanAt, flushEvery time.Duration
	soonAt             time.Duration // the flush that FlushSoon last asked for

	idle      bool // it is flushed only by its rounds and its reports; see package pacing
	started   bool // it has had a round
	returning bool // its peer has players from an earlier connection
	complete  bool // it has been told that its set is whole
	owed      bool // the feed limit has held back states that were due
	jumped    bool // its viewpoint has jumped since its last round
	urgent    bool // the next batch should be acknowledged at once

	chooser   chooser
	teleports teleportCursor
	pass      pass
	own       own
	fields    knownFields
	entities  entityStream
	known     known // last, since its end is read only by a round
}

// Init readies the feed for the calls of [room.Feed]. Open follows once the view is open.
func (f *Feed) Init(lane *Lane, conn Conn, p *room.Player, view *room.View, hello *wire.Hello) {
	*f = Feed{lane: lane, conn: conn, player: p, view: view, returning: hello.Again, own: own{noEcho: hello.NoEcho}}
	f.fields = newKnownFields(p.Room().Paces(), hello.Compact)
}

// Open sends the first batch, which has all that the peer's Join waits for.
func (f *Feed) Open(resumed bool, stream wire.StreamID) {
	settings := f.view.RoomSettings(resumed)
	f.lane.record = f.own.appendValues(stream.Append(settings.Append(f.lane.record[:0])), f.lane.Pace.Now, f.player, true)
	if f.fields.compact {
		f.lane.record = wire.AppendRecord(f.lane.record, wire.TypeTakesAppends, nil)
	}
	f.send(f.lane.record, false)
	f.roundAt, f.flushEvery = f.lane.Pace.Now+PlaceWait, wire.Heartbeat
	f.teleports.chosen = f.player.Room().Teleports().Last()
	f.FlushNow()
}

// Close forgets all that the viewer knows.
func (f *Feed) Close() {
	f.player.Room().World().Clear(&f.known.set)
	f.known, f.fields, f.entities = known{}, knownFields{}, entityStream{}
}

// Idle reports whether the viewer is flushed only by its rounds and its reports.
func (f *Feed) Idle() bool { return f.idle }

// Backlogged reports whether changes wait for room in the control stream.
func (f *Feed) Backlogged() bool { return len(f.known.backlog) > 0 }

// RoundAt returns when the viewer's next round is due.
func (f *Feed) RoundAt() time.Duration { return f.roundAt }

// FlushNow has the viewer told at once of whatever has changed.
func (f *Feed) FlushNow() {
	f.urgent = true
	f.flushBy(f.lane.Pace.Now)
}

// FlushSoon brings the next flush forward, unless it is nearly due. It keeps flushes
// fastFlush apart.
func (f *Feed) FlushSoon() {
	if f.urgent = true; f.flushAt <= f.lane.Pace.Now+rideWait {
		return
	}
	if now := f.lane.Pace.Now; f.soonAt < now {
		f.soonAt = max(now, f.soonAt+fastFlush)
	} else if f.flushAt > f.soonAt {
		f.soonAt += fastFlush // That flush has run already.
	}
	f.flushBy(f.soonAt)
}

// FlushGathered brings the next flush forward, to no sooner than gatherFor after the last.
func (f *Feed) FlushGathered() { f.flushBy(max(f.lane.Pace.Now, f.flushedAt+gatherFor)) }

func (f *Feed) flushBy(when time.Duration) {
	f.flushAt = min(f.flushAt, when)
	f.conn.Timer.Set(f.flushAt)
}

// ExpediteRound brings the next round forward, unless the viewer has yet to say where it is.
func (f *Feed) ExpediteRound(delay time.Duration) {
	if f.started || f.jumped {
		f.roundAt, f.urgent = min(f.roundAt, max(f.lane.Pace.Now+delay, f.roundedAt+room.MinRoundGap)), true
		f.flushBy(f.roundAt)
	}
}

// Moved has the pool made afresh after the viewer's first position, or a jump.
func (f *Feed) Moved(jumped bool) {
	if jumped || !f.started {
		f.jumped = true
		f.ExpediteRound(0)
	}
}

// Refresh has something sent again about every player that the viewer knows.
func (f *Feed) Refresh(what room.Stale) {
	f.pass.stale |= what
	f.ExpediteRound(0)
}

// Gone has the viewer told that a player has left.
func (f *Feed) Gone(id game.ID) { f.own.addGone(id) }

// Missing is Gone for a player whom the viewer tried to reach. After a restart it says
// nothing for a while, since that player may only not have returned yet.
func (f *Feed) Missing(id game.ID) {
	if (!f.returning || f.lane.Settled()) && f.own.addGone(id) {
		f.FlushSoon()
	}
}

// Wrote counts one of the viewer's writes to its own fields. A peer takes a write that
// is counted to have been made whole, unless it is sent all its fields.
func (f *Feed) Wrote(whole bool) {
	if f.own.writes++; !whole {
		f.own.refusedWrite = true
		f.FlushSoon()
	}
}

// Serve queues the control records that are due, and returns the states that are,
// which are valid until any feed is next served. Round forces a whole flush.
func (f *Feed) Serve(round bool) *Updates {
	now, u := f.lane.Pace.Now, &f.lane.updates
	u.reset(f)
	switch {
	case round || now >= f.flushAt:
		f.flush(true)
	case f.idle && now-f.flushedAt >= wire.Heartbeat/2:
		f.flush(false)
	case f.Backlogged():
		f.lane.batch.begin(f).sendChanges(nil)
	}
	return u
}

// Served follows the sending of the packets, and returns when the next flush is due.
func (f *Feed) Served() time.Duration {
	u := &f.lane.updates
	if f.owed = f.owed || u.n > 0; u.Left() {
		f.flushAt = min(f.flushAt, max(f.conn.Budget.ReadyAt(), f.lane.Pace.Now+fastFlush))
	}
	return f.flushAt
}

// flush queues the viewer's control records, and picks the states that are due.
// Unless it is whole, it leaves what can wait for an idle viewer's round.
func (f *Feed) flush(whole bool) {
	now, r, b := f.lane.Pace.Now, f.player.Room(), f.lane.batch.begin(f)
	if windowOpen(f.conn.Control) {
		b.bytes = f.view.AppendTeleport(f.conn.Notices.AppendAddress(b.bytes))
		b.bytes = f.conn.Notices.AppendNodesAndDrain(f.own.appendNews(b.bytes, r, whole))
		b.spill()
	}
	finished := f.pass.run(b, whole)
	var changes []interest.Change
	if !f.Backlogged() && windowOpen(f.conn.Control) {
		// A round that is nearly due rides on this flush, rather than need its own.
		if whole && (f.roundAt <= now || f.started && f.roundAt-now < min(f.flushEvery, wire.Heartbeat)/2) {
			changes = f.round()
		} else {
			changes = f.lane.Worker.Sweep(r.World(), &f.known.set)
		}
	}
	b.sendChanges(changes)
	if whole || f.scanDue() {
		f.scan()
	}
	f.flushedAt, f.urgent = now, f.urgent && !whole
	switch {
	case f.inStepWithRoom() && f.roundAt > now:
		f.flushAt = min(f.roundAt, now+f.flushEvery)
	case !f.idle:
		f.flushAt = now + f.flushEvery - pacing.Grain + 1
	case whole:
		f.flushAt = host.Never
	}
	if !finished || len(f.fields.heavy) > 0 && windowOpen(f.conn.Control) {
		f.flushAt = min(f.flushAt, max(f.pass.credit.ReadyAt(passBurst), now+fastFlush))
	}
	if !f.started {
		f.flushAt = min(f.flushAt, max(f.roundAt, now+fastFlush))
	} else if f.idle && whole {
		if f.roundAt <= now { // The control stream had no room for the round.
			f.roundAt = now + wire.Heartbeat
		}
		f.conn.Timer.SetRound(f.roundAt)
	}
}

// round works out the viewer's pool, and sets the time of the next round.
func (f *Feed) round() []interest.Change {
	now, worker, r := f.lane.Pace.Now, &f.lane.Worker, f.player.Room()
	in := f.view.Interest(worker, &f.known.set)
	in.Teleported = f.jumped
	f.known.release(&worker.Worker, r.World())
	changes, wait := worker.Round(r.World(), now, &f.known.set, in)
	if pace := r.Pace(); pace.Busy() {
		period := pace.Period(wait)
		latest := now + period/3 + period
		f.roundAt = latest - (latest-r.Phase(f.player, period))%period
	} else if f.inStepWithRoom() {
		f.roundAt = r.NextTurn(smallRound.Truncate(pacing.Grain))
	} else {
		if r.Len() <= room.Small {
			wait = smallRound
		}
		if !f.started { // Those who joined together must not stay in step.
			wait -= time.Duration(f.lane.Rand.Int64N(int64(wait) / 2))
		}
		f.roundAt = now + wait
	}
	f.started, f.roundedAt, f.jumped = true, now, f.jumped && len(changes) > 0
	return changes
}

// inStepWithRoom reports whether the viewer is flushed only for the rounds of a small room.
// Those come together, so that among thousands of rooms each is fetched from memory once.
func (f *Feed) inStepWithRoom() bool {
	return f.started && f.flushEvery == smallRound && f.player.Room().Len() <= room.Small
}

// send queues one batch on the control stream. A lazy one may be acknowledged late.
func (f *Feed) send(records []byte, lazy bool) {
	send := f.conn.Control.Send
	if lazy {
		send = f.conn.Control.SendLazy
	}
	// The window keeps the queue far from full, so this is a bug if it fails.
	if err := send(0, records); err != nil {
		f.lane.Log.Error("a control batch was lost", "error", err)
		return
	}
	f.known.batch++
}

// frame returns what the states in the viewer's records are relative to.
func (f *Feed) frame() wire.Frame {
	return wire.Frame{Stamp: f.lane.Pace.Stamp(), Origin: wire.PointOf(f.view.Viewpoint())}
}

// Prefetch asks for the memory that a flush and its round will touch. Most flushes of a viewer
// with fast players have no round, and touch little.
func (f *Feed) Prefetch() {
	k := &f.known
	if prefetch.Slice(k.wants); f.roundAt > f.lane.Pace.Now+min(f.flushEvery, wire.Heartbeat)/2 {
		return
	}
	k.set.Prefetch()
	prefetch.Slice(k.deleted)
	prefetch.Slice(k.sent)
	prefetch.Slice(k.samples)
	prefetch.Slice(f.fields.told)
}
