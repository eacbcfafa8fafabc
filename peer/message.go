package peer

import (
	"bytes"
	"fmt"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
)

// Channel numbers an ordered stream of reliable messages, from 0 to
// [Channels]-1. A message waits only for earlier ones on its own channel. It is a
// uint8 type, and the same as rendezvous.Channel.
type Channel = game.Channel

// Limits on reliable messages.
const (
	Channels   = 8
	MaxMessage = 65536 // bytes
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
	// maxRestarts is more times than an honest player starts afresh in a second.
	maxRestarts = 4
)

// messages holds the reliable streams with the server and with other players.
type messages struct {
	server       dialogue
	conversation wire.StreamID // the server's name for that one

	byPlayer map[ID]*dialogue
	all      []*dialogue // the same, oldest first
	active   []*dialogue // those that are not idle, in the order of their turns
	dataAt   time.Duration
	bulk     bool // a link took a large frame at dataAt, and the budget has room for another
	forgetAt time.Duration
	tendedAt RoomTime

	// The others leave the share alone while this one waits for room for a large frame.
	yieldTo    *dialogue
	yieldUntil time.Duration
}

// dialogue is the messages with one other party. Its frames take either path.
type dialogue struct {
	reliable.Conn
	with    ID
	active  bool
	used    time.Duration // when a frame last passed either way
	heardAt time.Duration

	restarts  perSecond
	vetted    bool          // a frame has come
	deafUntil time.Duration // after too many

	since    time.Duration // when it became active, or last sent data
	sentAt   time.Duration
	acksPaid time.Duration // for those that did not wait for a ride

	sentBy, heardBy Path
	seeded          bool
	pathSince       time.Duration
	shunUntil       time.Duration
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
		return fmt.Errorf("%w: messages have passed with %d players in the last two minutes", ErrQueueFull, len(c.talk.all))
	}
	if d.Idle() && c.now-d.used > renewAfter {
		d.Abort()
	}
	d.RaiseEpoch(reliable.Epoch(c.stamp()))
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
	if d != nil {
		return d
	}
	// Strangers, however many, leave half of the room to those in view.
	if _, near := c.byID[id]; len(t.all) < maxDialogues/2 || near && len(t.all) < maxDialogues {
		d = &dialogue{with: id, used: c.now, heardBy: PathDirect}
		d.Init(&c.reliable, reliable.Epoch(c.stamp()))
		d.RefuseUpTo(reliable.Epoch(wire.StampOf(c.clock.room(c.uplink.began))))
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
	d.SetPaused(false)
}

// readyToMove holds back new messages to a server that is draining, and reports
// whether those under way are confirmed.
func (c *core) readyToMove() bool {
	d := &c.talk.server
	d.SetPaused(true)
	return d.Settled() && !d.owesAck()
}

func (d *dialogue) owesAck() bool { return d.AckDue() != host.Never }

// stopTalk gives back all that is unconfirmed.
func (c *core) stopTalk() {
	for _, d := range c.talk.active {
		d.Abort()
	}
}

func (c *core) receiveMessages(from ID, frame []byte, by Path) error {
	d := &c.talk.server
	if from != 0 {
		d = c.dialogueWith(from)
	} else if c.talk.conn != c.uplink.conn {
		return nil
	}
	if d == nil || c.now < d.deafUntil {
		c.meter.drops.Limited++
		return nil
	}
	d.used, d.heardAt, d.heardBy = c.now, c.now, by
	c.activate(d)
	// An opening from the future was dated before the room's clock stepped back,
	// so it may be older than this process. The one that follows our refusal is not.
	if e := reliable.Opening(frame); from != 0 && !d.vetted && e > reliable.Epoch(wire.StampOf(c.clock.room(c.now+stepBack))) {
		d.RefuseUpTo(e)
	}
	d.vetted = true
	epoch := d.Epoch()
	err := d.Receive(c.now, frame)
	if from != 0 && d.Epoch() != epoch && d.restarts.count(c.now) > maxRestarts {
		d.deafUntil = c.now + distrustFor
		c.misbehaved(from, "message rate")
	}
	return err
}

// pullMessages appends the messages that have arrived or come back.
func (c *core) pullMessages(dst []Event) []Event {
	for _, d := range c.talk.active {
		dst = c.pullDialogue(dst, d)
	}
	return dst
}

func (c *core) pullDialogue(dst []Event, d *dialogue) []Event {
	now := c.clock.room(c.now)
	for m, ok := d.Next(); ok; m, ok = d.Next() {
		dst = append(dst, Event{Kind: EventMessage, ID: d.with, Channel: Channel(m.Channel), Time: now, Data: bytes.Clone(m.Data)})
		if d.with != 0 {
			c.interact(d.with, false)
		}
	}
	for m, ok := d.Returned(); ok; m, ok = d.Returned() {
		dst = append(dst, Event{Kind: EventUnconfirmed, ID: d.with, Channel: Channel(m.Channel), Time: now, Data: bytes.Clone(m.Data)})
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
