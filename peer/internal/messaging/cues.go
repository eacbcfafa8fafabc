package messaging

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/links"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/predict"
)

const (
	maxCueRate = 32 // a second
	// cueLog is how many cues are remembered, one for each bit of listener.owed. At
	// the highest rate that is cueLife's worth.
	cueLog  = 64
	cueLife = 2 * time.Second

	// The nearest minNear listeners are near wherever they are in the radius, and no
	// more than maxNear are, since each costs a packet for each cue.
	minNear = 4
	maxNear = 24
	// A far listener's cues wait for a state packet to ride on. If none comes, one is
	// sent after farWait and up to farSpread more by distance, so that they do not all
	// fall due together. It comes no sooner than farGap after the last with cues.
	farWait   = 500 * time.Millisecond
	farSpread = 600 * time.Millisecond
	farGap    = 1300 * time.Millisecond
	// The packets for near listeners may take this part of the budget, and so may those
	// for far ones. Only their cues are charged to messaging's share, since their states
	// replace those that the links would get anyway.
	packetShare = 1.0 / 3
	nearBurst   = time.Second
	farBurst    = 500 * time.Millisecond

	// rankedSlack, in metres, allows for the age of the positions that the ranker holds.
	rankedSlack = 25
	// maxCueBytes bounds the cues in one packet.
	maxCueBytes = 256
)

// Cues is the cosmetic events. They ride on the state packets of the links whose
// far ends are in range, and go once to the server for the viewers whom it feeds.
type Cues struct {
	c      *courier
	fields *fields.Set // the player's own
	done   ratelimit.Window

	// A cue's place in the log is its number modulo cueLog. Those from posted up to
	// next have yet to go to the server.
	log          [cueLog]cue
	posted, next uint64

	listeners []listener
	owing     []players.Index // those who may be owed cues, roughly nearest first
	due       time.Duration   // none of them is due before this
	near, far ratelimit.Bucket
	sources   []source

	inRange []ranged // scratch, as are the rest
	drawn   predict.State
	merged  []cue
}

type cue struct {
	wire.Cue
	radius float64
	at     time.Duration
}

// listener is another player, as one who hears our cues.
type listener struct {
	owed        uint64 // a bit for each place in the log
	near        bool
	due, toldAt time.Duration
}

// source is another player, as one whose cues we hear.
type source struct {
	rate        ratelimit.Window
	direct, fed wire.Stamp // of the newest cue by each path
}

type ranged struct {
	index    players.Index
	distance float64
}

func newCues(c *courier, own *fields.Set) *Cues {
	q := &Cues{c: c, fields: own, due: host.Never}
	players.Attach(c.Table, &q.listeners, listener{})
	players.Attach(c.Table, &q.sources, source{})
	return q
}

// Queue takes a cue for all within a radius.
func (q *Cues) Queue(radius float64, data []byte) error {
	now := q.c.Clock.Now()
	switch {
	case len(data) > wire.MaxAction:
		return fmt.Errorf("%w: a cue of %d bytes, and the most is %d", game.ErrTooLarge, len(data), wire.MaxAction)
	case q.done.Count(now) > maxCueRate:
		return fmt.Errorf("%w: more than %d cues in a second", game.ErrQueueFull, maxCueRate)
	}
	place := q.next % cueLog
	q.next++
	if q.next-q.posted > cueLog {
		q.posted++
	}
	action := wire.Action{Stamp: q.c.Clock.Stamp(), Data: append(q.log[place].Data[:0], data...)}
	q.log[place] = cue{Cue: wire.Cue{Action: action, Count: 1}, radius: radius, at: now}
	for _, i := range q.owing {
		q.listeners[i].owed &^= 1 << place
	}
	q.forgetServed()

	inRange := q.findListeners(radius)
	for rank, r := range inRange {
		l := &q.listeners[r.index]
		if l.owed == 0 {
			q.owing = append(q.owing, r.index)
			l.near, l.due = false, max(now+farWait+farSpread*time.Duration(rank)/time.Duration(len(inRange)), l.toldAt+farGap)
		}
		if rank < minNear || rank < maxNear && r.distance <= radius*wire.NearCue {
			l.near, l.due = true, now
		}
		l.owed |= 1 << place
		q.c.Links.AwaitRide(r.index)
	}
	q.due = now
	q.c.Wake()
	return nil
}

// findListeners returns the players within a radius who take us by a link, nearest first.
func (q *Cues) findListeners(radius float64) []ranged {
	c := q.c
	here, subjects := c.Avatar.State().Pos, c.Ranking.Subjects()
	// Viewers mute a rider because they draw it on its parent, and not because it is fed.
	_, riding := q.fields.Get(fields.Seat)
	q.inRange = q.inRange[:0]
	for n := range subjects {
		s, i := &subjects[n], players.Index(n)
		if !s.Present || s.Pos.Sub(here).Len() > radius+rankedSlack {
			continue
		}
		if link := c.Links.At(i); link.Wanted() || riding && link.Working() {
			c.Riders.Draw(i, c.Clock.Now(), &q.drawn)
			if d := q.drawn.Pos.Sub(here).Len(); d <= radius {
				// It is better to be prompt for one who is not near than late for one who is.
				q.inRange = append(q.inRange, ranged{i, d - min(float64(s.Uncertainty), radius/20)})
			}
		}
	}
	slices.SortFunc(q.inRange, func(a, b ranged) int { return cmp.Compare(a.distance, b.distance) })
	return q.inRange
}

func (q *Cues) forgetServed() {
	q.owing = slices.DeleteFunc(q.owing, func(i players.Index) bool { return q.listeners[i].owed == 0 })
}

func (q *Cues) send() {
	q.sendToServer()
	due := q.c.Clock.Now() >= q.due
	nearServed := due && q.sendDue(true)
	// Far cues would otherwise hold up tier 0 for as long as a burst is being paid for.
	q.c.Links.SendUrgentStates()
	if !due {
		return
	}
	if nearServed {
		q.sendDue(false)
	}
	q.forgetServed()
	q.due = host.Never
	for _, i := range q.owing {
		q.due = min(q.due, q.listeners[i].due)
	}
}

func (q *Cues) sendToServer() {
	for c := q.c; q.posted < q.next; q.posted++ {
		u, b := &q.log[q.posted%cueLog], c.Uplink.Parcel()
		if c.Clock.Now()-u.at > actionLife {
			continue
		}
		if !c.Uplink.Ready() || !c.affords(fieldDebt) || len(b) > maxParcel/2 {
			return
		}
		c.postServer(wire.AppendCueAround(b, u.radius, &u.Action))
	}
}

// sendDue sends a packet to each near listener, or each far one, who cannot wait any
// longer for a ride. It reports whether the budget had room for them all.
func (q *Cues) sendDue(near bool) (all bool) {
	all = true
	c, now, budget := q.c, q.c.Clock.Now(), q.c.Socket.Budget()
	allowance, burst := &q.far, farBurst
	if near {
		allowance, burst = &q.near, nearBurst
	}
	for _, i := range q.owing {
		l, link := &q.listeners[i], c.Links.At(i)
		if l.near != near || l.owed == 0 || now < l.due || c.sinceSent(i) < links.MinGap {
			continue
		}
		size := q.size(i)
		if size == 0 || !link.Working() || !c.Links.CanSend() {
			l.owed = 0
			continue
		}
		packet := link.Endpoint().WireSize(wire.LinkSize)
		if !allowance.Ready(now, burst) || !c.affords(fieldDebt) {
			return false
		}
		if near {
			c.Links.SendInBurst(i)
		} else if !c.Links.SendIfRoom(i, packet+size) {
			return false
		}
		if l.owed == 0 {
			cost := max(ratelimit.Cost(1, budget.Packets), ratelimit.Cost(packet, budget.Bytes))
			allowance.Spend(now, time.Duration(float64(cost)/packetShare))
		} else {
			all = false
		}
	}
	return all
}

// gather returns the records that a listener is owed, newest first, and their size.
// A far listener's are merged, and so are a near one's beyond half of the room.
func (q *Cues) gather(i players.Index) (_ []cue, size int) {
	l := &q.listeners[i]
	q.merged = q.merged[:0]
	for n, owed := q.next-1, l.owed; owed != 0; n-- {
		u, bit := &q.log[n%cueLog], uint64(1)<<(n%cueLog)
		if owed&bit == 0 {
			continue
		}
		if owed &^= bit; q.c.Clock.Now()-u.at > cueLife {
			break
		}
		alike := slices.IndexFunc(q.merged, func(m cue) bool { return m.radius == u.radius && len(m.Data) == len(u.Data) })
		if alike >= 0 && (!l.near || size > maxCueBytes/2) {
			q.merged[alike].Count++
		} else if size+u.Size() <= maxCueBytes {
			q.merged, size = append(q.merged, *u), size+u.Size()
		}
	}
	return q.merged, size
}

// size is the room that appendOwed needs.
func (q *Cues) size(i players.Index) int {
	_, size := q.gather(i)
	return size
}

// appendOwed appends the cues that a listener is owed to a packet of its link.
func (q *Cues) appendOwed(b []byte, i players.Index) []byte {
	cues, size := q.gather(i)
	for _, u := range slices.Backward(cues) {
		b = u.Append(b)
	}
	q.c.charge(size, false)
	q.listeners[i].owed, q.listeners[i].toldAt = 0, q.c.Clock.Now()
	return b
}

func (q *Cues) receive(from game.ID, body []byte) error {
	r := wire.NewReader(body)
	u := r.Cue(q.c.Clock.Stamp())
	if i, ok := q.c.Table.Find(from); ok && r.Err() == nil && q.c.Ranking.Subjects()[i].Present {
		q.Deliver(i, u, false)
	}
	return r.Err()
}

// Deliver gives the game the cue of a player in view. While a player changes path its
// cues may come by both, so one that the other path has reached already is dropped.
func (q *Cues) Deliver(i players.Index, u wire.Cue, fed bool) {
	c, s, now := q.c, &q.sources[i], q.c.Clock.Stamp()
	newest, other := &s.direct, s.fed
	if fed {
		newest, other = &s.fed, s.direct
	}
	switch {
	case u.Stamp.Sub(now).Abs() > wire.MaxSkew:
		c.Socket.Drops.Replayed++
	case s.rate.Count(c.Clock.Now()) > bunching*maxCueRate:
		c.Socket.Drops.Limited++
		c.Reporter.Report(c.Table.ID(i), "action rate")
	case u.Stamp > other || other.Sub(now) > clock.StepBack:
		*newest = u.Stamp
		c.Events.Push(events.Event{Kind: events.Cue, ID: c.Table.ID(i), Time: u.Stamp.Time(), Data: bytes.Clone(u.Data), Count: u.Count})
	}
}
