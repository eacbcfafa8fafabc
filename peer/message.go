package peer

import (
	"fmt"

	"github.com/throngnet/throng/internal/game"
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

// Send queues a copy of data for another player in the room, in view or not. It
// arrives once and in its channel's order, as an [EventMessage], or else comes
// back as an [EventUnconfirmed]. The errors are [ErrTooLarge] beyond
// [MaxMessage], [ErrQueueFull] with 256 KiB unconfirmed, and [ErrNoSuchPlayer].
func (p *Peer) Send(to ID, ch Channel, data []byte) error {
	e := p.lock()
	defer p.unlock()
	if err := e.checkRecipient(to, false); err != nil {
		return err
	}
	return e.messenger.Streams.Queue(to, ch, data)
}

// SendToServer is Send for the server's Message hook. A message reaches one
// server process at most once. If that process ends, those that it had not
// confirmed come back, and those not yet sent go to the next.
func (p *Peer) SendToServer(ch Channel, data []byte) error {
	e := p.lock()
	defer p.unlock()
	if err := e.usable(); err != nil {
		return err
	}
	return e.messenger.Streams.Queue(0, ch, data)
}

// MaxUnreliable is the most bytes that an unreliable message carries.
const MaxUnreliable = 1000

// SendUnreliable sends voice, input or a snapshot to one player, or with an ID of
// zero to the server's Unreliable hook. It arrives at most once and in any order,
// as an [EventUnreliable] stamped with the present room time. One that has waited
// half a second for the budget is dropped. The errors are [ErrTooLarge] beyond
// [MaxUnreliable], [ErrQueueFull] with 32 waiting or beyond 256 a second, and
// [ErrNoSuchPlayer].
func (p *Peer) SendUnreliable(to ID, data []byte) error {
	e := p.lock()
	defer p.unlock()
	if err := e.checkRecipient(to, true); err != nil {
		return err
	}
	return e.messenger.Unreliable.Queue(to, 0, data)
}

// checkRecipient says why nothing can be sent to an ID. Zero is the server, where that is allowed.
func (e *engine) checkRecipient(id ID, server bool) error {
	if err := e.usable(); err != nil || id == 0 && server {
		return err
	}
	switch _, known := e.table.Find(id); {
	case id == 0 || id.IsEntity() || id == e.avatar.ID():
		return fmt.Errorf("%w: %v is not another player", ErrNoSuchPlayer, id)
	case e.blocks[id]:
		return fmt.Errorf("%w: %v is blocked", ErrNoSuchPlayer, id)
	case known || e.roster.Lists(id):
		return nil
	// A newcomer's message may outrun the roster, and it can then be answered.
	case e.roster.Open() && !e.messenger.Streams.HeardLately(id) || e.roster.LeftLately(id):
		return fmt.Errorf("%w: %v is not in the room", ErrNoSuchPlayer, id)
	}
	return nil
}
