package messaging

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/wire"
)

const (
	// maxBroadcasts bounds the actions, and the cues, that wait for one viewer.
	maxBroadcasts = 512
	// A far cue waits for more to merge with. After half of farCueWait it rides on
	// any packet, and after all of it one is sent.
	farCueWait = time.Second
)

// Viewer says what a connection's peer knows of other players.
type Viewer interface {
	// Feeds reports whether the viewer shows a player, and takes it from the feed.
	Feeds(game.ID) bool
	// SlotOf returns a slot by which the viewer is sure to know a player, or
	// wire.ByID. It holds as of the batch that LastBatch returns.
	SlotOf(game.ID) wire.Slot
	LastBatch() wire.BatchNumber
}

// broadcast is another player's action or cue, as it waits.
type broadcast struct {
	from        game.ID
	stamp       wire.Stamp
	radius      float64
	due         time.Duration
	far         bool
	count, size uint8
	data        [wire.MaxAction]byte
}

func newBroadcast(from game.ID, a wire.Action, due time.Duration) broadcast {
	e := broadcast{from: from, stamp: a.Stamp, due: due, count: 1}
	e.size = uint8(copy(e.data[:], a.Data))
	return e
}

// broadcasts is those of one type, which leave in one record. Senders are given their
// slots only then, so that no entry follows the deletion of its slot.
type broadcasts struct {
	waiting []broadcast
	due     time.Duration // of the earliest, if any waits
}

func (q *broadcasts) add(e *broadcast) {
	if len(q.waiting) == 0 || e.due < q.due {
		q.due = e.due
	}
	q.waiting = append(q.waiting, *e)
}

// appendTo appends at most space bytes: a record of type t, if anything may leave.
func (q *broadcasts) appendTo(b []byte, t wire.Type, now time.Duration, space int, viewer Viewer) []byte {
	end, start, base := len(b)+space-wire.BroadcastsOverhead-wire.BroadcastOverhead, 0, wire.Stamp(0)
	waiting := q.waiting
	q.waiting = q.waiting[:0]
	for i := range waiting {
		e := &waiting[i]
		if len(b)+int(e.size) > end || e.far && now < e.due-farCueWait/2 {
			q.add(e)
			continue
		}
		if start == 0 {
			base = e.stamp
			b, start = wire.BeginBroadcasts(b, t, viewer.LastBatch(), base)
		}
		cue := wire.Cue{Action: wire.Action{Stamp: e.stamp, Data: e.data[:e.size]}, Count: e.count}
		entry := wire.Broadcast{Slot: viewer.SlotOf(e.from), From: e.from, Cue: cue}
		b = entry.Append(b, t, base)
	}
	if start == 0 {
		return b
	}
	return wire.End(b, start)
}

// Action queues another player's broadcast. Unless it is urgent, it may wait briefly
// to share a packet with others.
func (o *Outbox) Action(from game.ID, a wire.Action, urgent bool) {
	if !o.cfg.Compact {
		var room [wire.RelayOverhead + 2*wire.MaxAction]byte
		b, start := wire.BeginRelay(room[:0], from)
		o.FromPlayer(wire.End(a.Append(b), start), urgent)
		return
	}
	o.gather(&o.actions, new(newBroadcast(from, a, o.leaveAt(urgent))), &o.intake, o.cfg.Limit/2)
}

// Cue queues another player's cue, if the viewer is fed that player. Cues have an
// allowance of their own, so that they never crowd out actions.
func (o *Outbox) Cue(from game.ID, a wire.Action, radius float64, near bool) {
	if !o.cfg.Compact || !o.cfg.Viewer.Feeds(from) {
		return
	}
	e := newBroadcast(from, a, o.leaveAt(false))
	if e.radius, e.far = radius, !near; e.far {
		e.due = o.cfg.Pace.Now + farCueWait
		i := slices.IndexFunc(o.cues.waiting, func(w broadcast) bool {
			return w.from == from && w.far && w.radius == radius && w.size == e.size && w.count < wire.MaxCueCount
		})
		if i >= 0 {
			w := &o.cues.waiting[i]
			w.stamp, w.data, w.count = e.stamp, e.data, w.count+1
			return
		}
	}
	o.gather(&o.cues, &e, &o.cueIntake, o.cfg.Limit/4)
}

// gather queues an entry, if an allowance of so many bytes a second covers it.
func (o *Outbox) gather(q *broadcasts, e *broadcast, allowance *ratelimit.Bucket, rate int) {
	const usualOverhead = 4
	now := o.cfg.Pace.Now
	if len(q.waiting) == maxBroadcasts || !allowance.Ready(now, intakeBurst) {
		*o.cfg.Dropped++
		return
	}
	allowance.Spend(now, ratelimit.Cost(usualOverhead+int(e.size), rate))
	q.add(e)
	o.cfg.Timer.Set(max(e.due, o.cfg.Budget.ReadyAt()))
}
