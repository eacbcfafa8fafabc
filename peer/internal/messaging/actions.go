package messaging

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/events"
)

const (
	// maxActions is how many may wait to be sent, and maxActionRate how many a
	// game may do in a second. A receiver allows three times that, for bunching.
	maxActions    = 32
	maxActionRate = 64
	// actionLife is how long one waits for a path or for budget. Later it is only noise.
	actionLife = 500 * time.Millisecond
)

// Actions is the small events that are sent once, and not again if they are lost.
type Actions struct {
	c       *courier
	waiting []action
	done    ratelimit.Window

	second   time.Duration
	received map[game.ID]int // in that second
}

type action struct {
	to     game.ID // or zero, for the server and all within the radius
	radius float64 // metres
	at     time.Duration
	stamp  wire.Stamp
	size   uint8
	data   [wire.MaxAction]byte
	sent   bool
}

func (a *action) wire() *wire.Action { return &wire.Action{Stamp: a.stamp, Data: a.data[:a.size]} }

func newActions(c *courier) *Actions { return &Actions{c: c, received: map[game.ID]int{}} }

// Queue takes an action for one player or, for zero, for the server and all within a radius.
func (q *Actions) Queue(to game.ID, radius float64, data []byte) error {
	now := q.c.Clock.Now()
	switch {
	case len(data) > wire.MaxAction:
		return fmt.Errorf("%w: an action of %d bytes, and the most is %d", game.ErrTooLarge, len(data), wire.MaxAction)
	case len(q.waiting) == maxActions:
		return fmt.Errorf("%w: %d actions are waiting", game.ErrQueueFull, maxActions)
	case q.done.Count(now) > maxActionRate:
		return fmt.Errorf("%w: more than %d actions in a second", game.ErrQueueFull, maxActionRate)
	}
	a := action{to: to, radius: radius, at: now, stamp: q.c.Clock.Stamp()}
	a.size = uint8(copy(a.data[:], data))
	if q.waiting = append(q.waiting, a); to != 0 {
		q.c.Interact(to, true)
	}
	q.c.Wake()
	return nil
}

func (q *Actions) send() {
	c := q.c
	for n := 0; n < len(q.waiting) && c.affords(urgentDebt); n++ {
		if a := &q.waiting[n]; !a.sent {
			if i, direct := c.linkTo(a.to); !direct {
				q.sendByServer(a)
			} else if c.linkFree(i) {
				c.postLink(i, q.appendAll(c.parcel, a.to))
			}
		}
	}
	q.waiting = slices.DeleteFunc(q.waiting, func(a action) bool { return a.sent || c.Clock.Now()-a.at > actionLife })
}

// appendAll appends what waits for one player, up to a quarter of a packet.
func (q *Actions) appendAll(b []byte, to game.ID) []byte {
	for n := range q.waiting {
		if a := &q.waiting[n]; a.to == to && !a.sent && len(b) < maxParcel/4 {
			b, a.sent = a.wire().Append(b), true
		}
	}
	return b
}

func (q *Actions) sendByServer(a *action) {
	b := q.c.Uplink.Parcel()
	if !q.c.Uplink.Ready() || len(b)+wire.RelayOverhead+a.wire().Size() > maxParcel {
		return
	}
	if a.sent = true; a.to == 0 {
		q.c.postServer(wire.AppendAround(b, a.radius, a.wire()))
		return
	}
	b, start := wire.BeginRelay(b, a.to)
	q.c.postServer(wire.End(a.wire().Append(b), start))
}

func (q *Actions) receive(from game.ID, body []byte) error {
	c, r := q.c, wire.NewReader(body)
	switch a := r.Action(c.Clock.Stamp()); {
	case r.Err() != nil:
		return r.Err()
	case a.Stamp.Sub(c.Clock.Stamp()).Abs() > wire.MaxSkew:
		c.Socket.Drops.Replayed++
	case from != 0 && q.count(from) > 3*maxActionRate:
		c.Socket.Drops.Limited++
		c.Reporter.Report(from, "action rate")
	default:
		c.Events.Push(events.Event{Kind: events.Action, ID: from, Time: a.Stamp.Time(), Data: bytes.Clone(a.Data)})
		if from != 0 {
			c.Interact(from, false)
		}
	}
	return nil
}

// count adds an action to those that a player has sent in this second.
func (q *Actions) count(from game.ID) int {
	if second := q.c.Clock.Now() / time.Second; second != q.second {
		q.second = second
		clear(q.received)
	}
	q.received[from]++
	return q.received[from]
}
