package peer

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/wire"
)

// MaxAction is the most bytes that an action carries.
const MaxAction = 64

const (
	// maxActions is how many may wait to be sent, and maxActionRate how many a
	// game may do in a second. A receiver allows three times that, for bunching.
	maxActions    = 32
	maxActionRate = 64
	// actionLife is how long one waits for a path or for budget. Later it is only noise.
	actionLife = 500 * time.Millisecond
)

type actions struct {
	waiting []action
	rate    perSecond
}

type action struct {
	to     ID      // or zero, for all within
	radius float64 // metres
	at     time.Duration
	stamp  wire.Stamp
	size   uint8
	data   [MaxAction]byte
	sent   bool
}

func (a *action) wire() *wire.Action { return &wire.Action{Stamp: a.stamp, Data: a.data[:a.size]} }

// Act sends a small event, such as a shot, to one player, or with an ID of zero
// to the server's Action hook. It arrives at most
// once, as an [EventAction] stamped with the present room time, and is not sent
// again if it is lost. The errors are [ErrTooLarge] beyond [MaxAction],
// [ErrQueueFull] beyond 64 a second or the budget, and [ErrNoSuchPlayer].
func (p *Peer) Act(to ID, data []byte) error {
	c := p.lock()
	defer p.unlock()
	if err := c.checkActionRecipient(to); err != nil {
		return err
	}
	return c.act(action{to: to}, data)
}

// checkActionRecipient lets zero pass: an action to the server travels as one
// around the player with no radius.
func (c *core) checkActionRecipient(to ID) error {
	if to == 0 {
		return c.usable()
	}
	return c.checkRecipient(to)
}

// ActAround is Act for everyone within a radius of the player, up to the nearest
// 1,000. It is sent once, and the server passes it on.
func (p *Peer) ActAround(radius float64, data []byte) error {
	c := p.lock()
	defer p.unlock()
	switch err := c.usable(); {
	case err != nil:
		return err
	case !(radius > 0):
		return invalidf("radius", fmt.Errorf("%v is not above zero", radius))
	case !c.self.source.Known() || c.ranking.view.Spectator:
		return fmt.Errorf("%w: a spectator, or a player before its first SetState, has no place to act around", ErrInvalidArgument)
	}
	return c.act(action{radius: math.Min(c.cfg.Space.ToMetres(radius), math.MaxInt32)}, data)
}

func (c *core) act(a action, data []byte) error {
	t := &c.talk.actions
	switch {
	case len(data) > MaxAction:
		return fmt.Errorf("%w: an action of %d bytes, and the most is %d", ErrTooLarge, len(data), MaxAction)
	case len(t.waiting) == maxActions:
		return fmt.Errorf("%w: %d actions are waiting", ErrQueueFull, maxActions)
	case t.rate.count(c.now) > maxActionRate:
		return fmt.Errorf("%w: more than %d actions in a second", ErrQueueFull, maxActionRate)
	}
	a.at, a.stamp, a.size = c.now, c.stamp(), uint8(copy(a.data[:], data))
	t.waiting = append(t.waiting, a)
	if a.to != 0 {
		c.interact(a.to, true)
	}
	c.wake()
	return nil
}

func (c *core) sendActions() {
	t := &c.talk
	for k := 0; k < len(t.waiting) && c.affords(urgentDebt); k++ {
		a := &t.waiting[k]
		if a.sent {
			continue
		}
		if i, direct := c.directTo(a.to); !direct {
			c.actByServer(a)
		} else if c.linkFree(i) {
			c.postLink(i, c.appendActions(t.link.records, a.to))
		}
	}
	t.waiting = slices.DeleteFunc(t.waiting, func(a action) bool { return a.sent || c.now-a.at > actionLife })
}

// appendActions appends what waits for one player, up to a quarter of a packet.
func (c *core) appendActions(b []byte, to ID) []byte {
	for k := range c.talk.waiting {
		if a := &c.talk.waiting[k]; a.to == to && !a.sent && len(b) < maxParcel/4 {
			b, a.sent = a.wire().Append(b), true
		}
	}
	return b
}

func (c *core) actByServer(a *action) {
	b := c.talk.up.records
	if !c.serverReady() || len(b)+wire.RelayOverhead+a.wire().Size() > maxParcel {
		return
	}
	if a.sent = true; a.to == 0 {
		c.postUp(wire.AppendAround(b, a.radius, a.wire()))
		return
	}
	b, start := wire.BeginRelay(b, a.to)
	c.postUp(wire.End(a.wire().Append(b), start))
}

func (c *core) receiveAction(from ID, body []byte) error {
	r, now := wire.NewReader(body), c.stamp()
	a := r.Action(now)
	switch {
	case r.Err() != nil:
		return r.Err()
	case a.Stamp.Sub(now).Abs() > wire.MaxSkew:
		c.meter.drops.Replayed++
	case from == 0 || c.admitAction(from):
		c.events.push(event{kind: EventAction, id: from, time: a.Stamp.Time(), data: bytes.Clone(a.Data)})
		if from != 0 {
			c.interact(from, false)
		}
	}
	return nil
}
