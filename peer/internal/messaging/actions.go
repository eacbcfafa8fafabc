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
	// maxActions is how many may wait to be sent.
	maxActions = 32
	// bunching is how many times a sender's rate a receiver allows.
	bunching = 3
	// actionLife is how long one waits for a path or for budget. Later it is only noise.
	actionLife = 500 * time.Millisecond
)

// actionKind is what sets actions apart from unreliable messages.
type actionKind struct {
	name    string
	event   events.Kind
	maxSize int
	maxRate int // a second
	debt    time.Duration
	// raisesRank says that it counts as dealing with the other player.
	raisesRank bool
	append     func(*wire.Action, []byte) []byte
	read       func(*wire.Reader, wire.Stamp) wire.Action
}

var (
	plainActions = actionKind{
		name: "action", event: events.Action, maxSize: wire.MaxAction, maxRate: 64, debt: urgentDebt, raisesRank: true,
		append: (*wire.Action).Append, read: (*wire.Reader).Action,
	}
	unreliableMessages = actionKind{
		name: "unreliable message", event: events.Unreliable, maxSize: wire.MaxUnreliable, maxRate: 256, debt: unreliableDebt,
		append: (*wire.Action).AppendUnreliable, read: (*wire.Reader).Unreliable,
	}
)

// Actions is the events of one kind that are sent once, and not again if they are lost.
type Actions struct {
	c       *courier
	kind    *actionKind
	waiting []action
	done    ratelimit.Window

	second   time.Duration
	received map[game.ID]int // in that second
}

type action struct {
	to     game.ID // or zero, for the server and all within the radius
	radius float64 // metres
	at     time.Duration
	sent   bool
	wire.Action
}

// fits reports whether a parcel has room for the action, even inside a Relay record.
func (a *action) fits(parcel []byte) bool {
	return len(parcel)+wire.RelayOverhead+wire.RecordOverhead+a.Size() <= maxParcel
}

func newActions(c *courier, kind *actionKind) *Actions {
	return &Actions{c: c, kind: kind, received: map[game.ID]int{}}
}

// Queue takes an action for one player or, for zero, for the server and all within a radius.
func (q *Actions) Queue(to game.ID, radius float64, data []byte) error {
	now, k := q.c.Clock.Now(), q.kind
	switch {
	case len(data) > k.maxSize:
		return fmt.Errorf("%w: an %s of %d bytes, and the most is %d", game.ErrTooLarge, k.name, len(data), k.maxSize)
	case len(q.waiting) == maxActions:
		return fmt.Errorf("%w: %d %ss are waiting", game.ErrQueueFull, maxActions, k.name)
	case q.done.Count(now) > k.maxRate:
		return fmt.Errorf("%w: more than %d %ss in a second", game.ErrQueueFull, k.maxRate, k.name)
	}
	a := action{to: to, radius: radius, at: now, Action: wire.Action{Stamp: q.c.Clock.Stamp(), Data: bytes.Clone(data)}}
	if q.waiting = append(q.waiting, a); to != 0 && k.raisesRank {
		q.c.Ranking.Interact(to, true)
	}
	q.c.Wake()
	return nil
}

func (q *Actions) send() {
	c := q.c
	for n := 0; n < len(q.waiting) && c.affords(q.kind.debt); n++ {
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
		if a := &q.waiting[n]; a.to == to && !a.sent && len(b) < maxParcel/4 && a.fits(b) {
			b, a.sent = q.kind.append(&a.Action, b), true
		}
	}
	return b
}

func (q *Actions) sendByServer(a *action) {
	b := q.c.Uplink.Parcel()
	if !q.c.Uplink.Ready() || !a.fits(b) {
		return
	}
	switch a.sent = true; {
	case a.to != 0:
		var start int
		b, start = wire.BeginRelay(b, a.to)
		b = wire.End(q.kind.append(&a.Action, b), start)
	case q.kind == &plainActions:
		b = wire.AppendAround(b, a.radius, &a.Action)
	default:
		b = q.kind.append(&a.Action, b)
	}
	q.c.postServer(b)
}

func (q *Actions) receive(from game.ID, body []byte) error {
	r := wire.NewReader(body)
	if a := q.kind.read(&r, q.c.Clock.Stamp()); r.Err() == nil {
		q.Deliver(from, a)
	}
	return r.Err()
}

// Deliver gives the game an action of a player or, for zero, of the server.
func (q *Actions) Deliver(from game.ID, a wire.Action) {
	switch c := q.c; {
	case a.Stamp.Sub(c.Clock.Stamp()).Abs() > wire.MaxSkew:
		c.Socket.Drops.Replayed++
	case from != 0 && q.count(from) > bunching*q.kind.maxRate:
		c.Socket.Drops.Limited++
		c.Reporter.Report(from, "action rate")
	default:
		c.Events.Push(events.Event{Kind: q.kind.event, ID: from, Time: a.Stamp.Time(), Data: bytes.Clone(a.Data)})
		if from != 0 && q.kind.raisesRank {
			c.Ranking.Interact(from, false)
		}
	}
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
