package peer

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
)

// Channel numbers an ordered stream of reliable messages, from 0 to
// [Channels]-1. A message waits only for earlier ones on its own channel.
type Channel uint8

// Limits on reliable messages.
const (
	Channels   = reliable.Channels
	MaxMessage = reliable.MaxMessage // bytes
)

const (
	// A silent player is given up on after giveUp. A dialogue that has rested for
	// renewAfter starts afresh, well before the far end may forget it. The gap
	// between giveUp and forgetAfter is what keeps a message from arriving twice.
	giveUp      = 30 * time.Second
	renewAfter  = time.Minute
	forgetAfter = 2 * time.Minute
	// maxDialogues is more than the players that a peer can show.
	maxDialogues = 2048
	// maxQueued bounds the unconfirmed bytes to all players together.
	maxQueued = 4 << 20
	// A link that has left messages unanswered for directPatience, beyond two round
	// trips, is shunned for a while, whatever its states say of it.
	directPatience = 600 * time.Millisecond
	shunFor        = 4 * time.Second
)

// messages holds the reliable streams with the server and with other players.
type messages struct {
	server       dialogue
	conversation wire.Conversation // the server's name for that one

	byPlayer map[ID]*dialogue
	all      []*dialogue // the same, oldest first
	active   []*dialogue // those that are not idle, in the order of their turns
	dataAt   time.Duration
	forgetAt time.Duration
}

// dialogue is the messages with one other party. Its frames take either path.
type dialogue struct {
	reliable.Conn
	with      ID
	used      time.Duration // when a frame last passed either way
	heardAt   time.Duration
	since     time.Duration // when it became active
	pathSince time.Duration
	shunUntil time.Duration
	sentBy    Path
	heardBy   Path
	seeded    bool
	active    bool
}

// Send queues a copy of data for another player in the room, in view or not. It
// arrives once and in its channel's order, as an [EventMessage], or else comes
// back as an [EventUnconfirmed]. The errors are [ErrTooLarge] beyond
// [MaxMessage], [ErrQueueFull] with 256 KiB unconfirmed, and [ErrNoSuchPlayer].
func (p *Peer) Send(to ID, ch Channel, data []byte) error {
	c := p.lock()
	defer p.unlock()
	if err := c.checkRecipient(to); err != nil {
		return err
	}
	if n := c.queued(); n > maxQueued {
		return fmt.Errorf("%w: %d bytes are unconfirmed in all", ErrQueueFull, n)
	}
	d := c.dialogueWith(to)
	if d == nil {
		return fmt.Errorf("%w: messages have passed with %d players in the last two minutes", ErrQueueFull, maxDialogues)
	}
	if d.Idle() && c.now-d.used > renewAfter {
		d.Abort()
	}
	err := c.queue(d, ch, data)
	if err == nil {
		c.interact(to, true)
	}
	return err
}

// SendToServer is Send for the server's Message hook. A message reaches one
// server process at most once. If that process ends, those that it had not
// confirmed come back, and those not yet sent go to the next.
func (p *Peer) SendToServer(ch Channel, data []byte) error {
	c := p.lock()
	defer p.unlock()
	if err := c.usable(); err != nil {
		return err
	}
	return c.queue(&c.talk.server, ch, data)
}

func (c *core) queue(d *dialogue, ch Channel, data []byte) error {
	switch {
	case ch >= Channels:
		return invalidf("channel", fmt.Errorf("%d is not from 0 to %d", ch, Channels-1))
	case len(data) > MaxMessage:
		return fmt.Errorf("%w: a message of %d bytes, and the most is %d", ErrTooLarge, len(data), MaxMessage)
	case d.Send(reliable.Channel(ch), data) != nil:
		return fmt.Errorf("%w: %d bytes are unconfirmed", ErrQueueFull, d.Queued())
	}
	c.activate(d)
	if c.affords(0) {
		c.wake()
	}
	return nil
}

// dialogueWith returns the dialogue with a player, or nil if there is no room for it.
func (c *core) dialogueWith(id ID) *dialogue {
	t := &c.talk.messages
	d := t.byPlayer[id]
	if d == nil && len(t.all) < maxDialogues {
		d = &dialogue{with: id, used: c.now, heardBy: PathDirect}
		d.Init(&c.reliable, reliable.Epoch(c.stamp()))
		put(&t.byPlayer, id, d)
		t.all = append(t.all, d)
	}
	return d
}

func (c *core) activate(d *dialogue) {
	if !d.active {
		d.active, d.since, c.talk.active = true, c.now, append(c.talk.active, d)
	}
}

func (c *core) queued() (n int) {
	for _, d := range c.talk.active {
		n += d.Queued()
	}
	return n
}

// resumeMessages follows a new connection, to the same conversation or another.
func (c *core) resumeMessages(same bool) {
	d := &c.talk.server
	if d.seeded = false; same {
		d.Retry()
	} else {
		d.Restart()
	}
	d.Hold(false)
}

// readyToMove holds back new messages to a server that is draining, and reports
// whether those under way are confirmed.
func (c *core) readyToMove() bool {
	d := &c.talk.server
	d.Hold(true)
	return d.Settled() && !d.owesAck()
}

func (d *dialogue) owesAck() bool { return d.AckDue() != host.Never }

// stopTalk gives back all that is unconfirmed.
func (c *core) stopTalk() {
	for _, d := range c.talk.active {
		d.Abort()
	}
}

// sendMessages gives each active dialogue a turn at sending one frame.
func (c *core) sendMessages() {
	t := &c.talk.messages
	served := 0
	for k, d := range t.active {
		if d.with != 0 && d.Unanswered(c.now) > giveUp {
			d.Abort()
		}
		if c.now >= d.Due() && c.sendFrame(d) {
			served = k + 1
		}
	}
	// Those after the last to send data go first next time.
	slices.Reverse(t.active[:served])
	slices.Reverse(t.active[served:])
	slices.Reverse(t.active)
	t.active = slices.DeleteFunc(t.active, func(d *dialogue) bool {
		d.active = !d.Idle()
		return !d.active
	})
	if c.now >= t.forgetAt {
		t.forgetAt = c.now + forgetAfter/8
		t.all = slices.DeleteFunc(t.all, func(d *dialogue) bool {
			stale := !d.active && c.now-d.used > forgetAfter
			if stale {
				delete(t.byPlayer, d.with)
			}
			return stale
		})
	}
}

// sendFrame sends what the share allows of a dialogue that is due, and reports
// whether that may have included data.
func (c *core) sendFrame(d *dialogue) bool {
	t := &c.talk
	starving := c.now-max(t.dataAt, d.since) > starved
	data := starving || c.affords(0)
	if !c.affords(urgentDebt) || !data && c.now < d.AckDue() {
		return false
	}
	i, direct := c.route(d)
	if direct && !c.linkFree(i) || !direct && !c.serverReady() {
		return false
	}
	b, room := t.link.records, reliable.MaxFrame
	if !direct {
		b, room = t.up.records, reliable.MaxFrame-len(t.up.records)
	}
	want := d.Want(c.now)
	if want == 0 || want > room {
		return false
	}
	if !starving {
		room = min(room, c.frameRoom())
		if data = data && want <= room; !data && c.now < d.AckDue() {
			return false
		}
	}

	var relay, record int
	if !direct && d.with != 0 {
		b, relay = wire.BeginRelay(b, d.with)
	}
	b, record = wire.Begin(b, wire.TypeMessages)
	if data = data && d.Queued() > 0; data {
		b, t.dataAt = d.AppendFrame(b, c.now, room), c.now
	} else {
		b = d.AppendAck(b, c.now)
	}
	if len(b) == record {
		return false
	}
	if b = wire.End(b, record); relay > 0 {
		b = wire.End(b, relay)
	}
	if d.used = c.now; direct {
		c.postLink(i, b)
	} else {
		c.postUp(b)
	}
	return data
}

// route chooses the path of a dialogue's next frame.
func (c *core) route(d *dialogue) (i index, direct bool) {
	if d.sentBy == PathDirect && min(d.Unanswered(c.now), c.now-d.pathSince) > directPatience+2*d.RTT() {
		d.shunUntil = c.now + shunFor
	}
	i, direct = c.directTo(d.with)
	// A bare acknowledgement goes back by the path that is known to work.
	if c.now < d.shunUntil || d.Queued() == 0 && d.heardBy == PathFeed {
		direct = direct && !c.serverReady()
	}
	path, rtt, loss := PathFeed, c.uplink.rtt, c.uplink.loss
	if direct {
		path, rtt, loss = PathDirect, time.Duration(float64(c.links[i].rtt)*float64(time.Second)), float64(c.links[i].loss)
	} else if d.with != 0 {
		rtt, loss = 2*rtt, loss*(2-loss) // the far leg is taken to be like ours
	}
	if path == d.sentBy && d.seeded {
		return i, direct
	}
	if d.sentBy == PathDirect {
		d.Retry()
	}
	d.Seed(rtt, loss)
	d.sentBy, d.pathSince, d.seeded = path, c.now, true
	return i, direct
}

func (c *core) receiveMessages(from ID, frame []byte, by Path) error {
	d := &c.talk.server
	if from != 0 {
		d = c.dialogueWith(from)
	} else if c.talk.conn != c.uplink.conn {
		return nil
	}
	if d == nil {
		c.meter.drops.Limited++
		return nil
	}
	d.used, d.heardAt, d.heardBy = c.now, c.now, by
	c.activate(d)
	return d.Receive(c.now, frame)
}

// pullMessages appends the messages that have arrived or come back.
func (c *core) pullMessages(dst []Event) []Event {
	now := c.clock.room(c.now)
	for _, d := range c.talk.active {
		for m, ok := d.Next(); ok; m, ok = d.Next() {
			dst = append(dst, Event{Kind: EventMessage, ID: d.with, Channel: Channel(m.Channel), Time: now, Data: bytes.Clone(m.Data)})
			if d.with != 0 {
				c.interact(d.with, false)
			}
		}
		for m, ok := d.Returned(); ok; m, ok = d.Returned() {
			dst = append(dst, Event{Kind: EventUnconfirmed, ID: d.with, Channel: Channel(m.Channel), Time: now, Data: bytes.Clone(m.Data)})
		}
	}
	return dst
}

// put writes to a map that it makes when first needed, since most peers never do.
func put[V any](m *map[ID]V, id ID, v V) {
	if *m == nil {
		*m = map[ID]V{}
	}
	(*m)[id] = v
}
