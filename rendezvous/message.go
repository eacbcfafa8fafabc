package rendezvous

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/reliable"
)

// Channel numbers an ordered stream of reliable messages, from 0 to
// [Channels]-1. A message waits only for earlier ones on its own channel. It is a
// uint8 type, and the same as peer.Channel.
type Channel = game.Channel

// Limits on reliable messages.
const (
	Channels   = 8
	MaxMessage = 65536 // bytes
)

// Send queues a copy of data, which reaches the player once and in its channel's
// order, or else comes back to [Hooks.Unconfirmed]. For a player within its
// grace it waits. The errors are [ErrTooLarge], [ErrQueueFull] at 256 KiB,
// [ErrNoSuchPlayer] and [ErrInvalidArgument]. For a player on another node of a
// cluster, a full queue is no error here: the message goes to Unconfirmed there.
func (p *Player) Send(ch Channel, data []byte) error {
	switch {
	case ch >= Channels:
		return invalidf("channel", "%d is not from 0 to %d", ch, Channels-1)
	case len(data) > MaxMessage:
		return fmt.Errorf("%w: a message of %d bytes, and the most is %d", ErrTooLarge, len(data), MaxMessage)
	case p.gone && !p.leaving:
		return fmt.Errorf("%w: %v has left", ErrNoSuchPlayer, p.id)
	case p.forwardMessage(ch, data):
		return nil
	case p.talk.conversation == 0:
		return fmt.Errorf("%w: %v is not connected to any node in reach", ErrNoSuchPlayer, p.id)
	}
	m := &p.talk.messages
	if err := m.Send(reliable.Channel(ch), data); errors.Is(err, reliable.ErrQueueFull) {
		return fmt.Errorf("%w: %d bytes for %v are unconfirmed", ErrQueueFull, m.Queued(), p.id)
	}
	if c := p.room.core; p.session != nil {
		if p.room.entities.world != nil {
			p.session.entities.remark().addMessage(c.now, m, reliable.Channel(ch))
		}
		c.wheel.set(p.session, c.now)
	}
	return nil
}

// opened reports whether the session may carry messages yet.
func (s *session) opened() bool {
	if t := &s.talk; t.opening != 0 && s.control.Confirmed(0) >= t.opening {
		t.opening = 0
		s.player.talk.messages.Seed(s.control.RTT(), s.control.Loss())
	}
	return s.talk.opening == 0
}

func (c *core) receiveMessages(s *session, frame []byte) error {
	p := s.player
	err := p.talk.messages.Receive(c.now, frame)
	c.returnMessages(p)
	for s.player != nil {
		m, ok := p.talk.messages.Next()
		if !ok {
			break
		}
		if hook := c.cfg.Hooks.Message; hook != nil {
			// A kick inside the hook would take the buffer back.
			c.talk.message = append(c.talk.message[:0], m.Data...)
			hook(p, Channel(m.Channel), c.talk.message)
		}
	}
	return err
}

// returnMessages hands back what was given up on, unless another node can send it.
func (c *core) returnMessages(p *Player) {
	for {
		m, ok := p.talk.messages.Returned()
		if !ok {
			return
		}
		ch, data := Channel(m.Channel), bytes.Clone(m.Data)
		if !m.Sent && !p.gone && p.forwardMessage(ch, data) {
			continue
		}
		if hook := c.cfg.Hooks.Unconfirmed; hook != nil {
			hook(p, ch, data)
		}
	}
}

// settleTalk holds back new messages to a player who is about to be moved, and
// reports whether those under way are confirmed.
func (c *core) settleTalk(s *session) bool {
	m := &s.player.talk.messages
	m.SetPaused(true)
	return m.Settled()
}

// closeTalk ends the messages of a player who has left this node.
func (c *core) closeTalk(p *Player) {
	if t := &p.talk; t.conversation != 0 {
		t.conversation = 0
		t.messages.Abort()
		c.returnMessages(p)
		t.messages.Close()
	}
}
