package rendezvous

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous/internal/room"
)

// Errors that a game can tell apart with [errors.Is].
var (
	// ErrTooLarge is a message, action or field over its limit.
	ErrTooLarge = game.ErrTooLarge
	// ErrQueueFull means that too much is waiting to be sent. Try again later.
	ErrQueueFull = game.ErrQueueFull
	// ErrNoSuchPlayer means that the player has left.
	ErrNoSuchPlayer = game.ErrNoSuchPlayer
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

// MaxAction is the most bytes that an action carries.
const MaxAction = 64

// MaxUnreliable is the most bytes that an unreliable message carries.
const MaxUnreliable = 1000

// The exported limits are written out, so that their documentation shows them.
// This does not compile if one differs from the protocol's.
var (
	_ = [1]int{Channels - reliable.Channels: 0}
	_ = [1]int{MaxMessage - reliable.MaxMessage: 0}
	_ = [1]int{MaxAction - wire.MaxAction: 0}
	_ = [1]int{MaxUnreliable - wire.MaxUnreliable: 0}
)

func checkMessage(ch Channel, data []byte) error {
	switch {
	case ch >= Channels:
		return invalidf("channel", "%d is not from 0 to %d", ch, Channels-1)
	case len(data) > MaxMessage:
		return fmt.Errorf("%w: a message of %d bytes, and the most is %d", ErrTooLarge, len(data), MaxMessage)
	}
	return nil
}

// Send queues a copy of data, which reaches the player once and in its channel's
// order, or else comes back to [Hooks.Unconfirmed]. For a player within its
// grace it waits. The errors are [ErrTooLarge], [ErrQueueFull] at 256 KiB,
// [ErrNoSuchPlayer] and [ErrInvalidArgument]. For a player on another node of a
// cluster, a full queue is no error here: the message goes to Unconfirmed there.
func (p *Player) Send(ch Channel, data []byte) error {
	switch err := checkMessage(ch, data); {
	case err != nil:
		return err
	case p.state.Gone() && !p.leaving:
		return fmt.Errorf("%w: %v has left", ErrNoSuchPlayer, p.ID())
	case p.member.Send(ch, data):
		return nil
	case !p.mailbox.IsOpen():
		return fmt.Errorf("%w: %v is not connected to any node in reach", ErrNoSuchPlayer, p.ID())
	}
	if err := p.mailbox.Send(reliable.Channel(ch), data); errors.Is(err, reliable.ErrQueueFull) {
		return fmt.Errorf("%w: %d bytes for %v are unconfirmed", ErrQueueFull, p.mailbox.Queued(), p.ID())
	}
	if p.session != nil {
		p.session.MessageQueued(reliable.Channel(ch))
	}
	return nil
}

// Send is [Player.Send] for everyone in the room. One player cannot hold up the rest: where
// its queue is full, the message goes to [Hooks.Unconfirmed] at once. The errors are
// [ErrTooLarge] and [ErrInvalidArgument].
func (r *Room) Send(ch Channel, data []byte) error {
	if err := checkMessage(ch, data); err != nil {
		return err
	}
	for p := range r.Players() {
		if p.Send(ch, data) != nil {
			p.unconfirmed(ch, bytes.Clone(data))
		}
	}
	return nil
}

// SendUnreliable is [Player.SendUnreliable] for everyone in the room.
func (r *Room) SendUnreliable(data []byte) error {
	record, err := r.unreliableRecord(data)
	if err != nil {
		return err
	}
	for p := range r.state.Players() {
		p.Relay(0, record)
	}
	return nil
}

func (r *Room) unreliableRecord(data []byte) ([]byte, error) {
	if len(data) > MaxUnreliable {
		return nil, fmt.Errorf("%w: an unreliable message of %d bytes, and the most is %d", ErrTooLarge, len(data), MaxUnreliable)
	}
	m := wire.Action{Stamp: r.shard.pace.Stamp(), Data: data}
	return m.AppendUnreliable(nil), nil
}

// SendUnreliable sends the player a copy of data, such as a snapshot. It arrives at
// most once and in any order, as an EventUnreliable with ID zero. It is dropped if
// the player is within its grace, or 8 KiB are waiting for [Config.FeedLimit]. The
// errors are [ErrTooLarge] beyond [MaxUnreliable], and [ErrNoSuchPlayer].
func (p *Player) SendUnreliable(data []byte) error {
	record, err := p.room.unreliableRecord(data)
	switch {
	case err != nil:
		return err
	case p.state.Gone():
		return fmt.Errorf("%w: %v has left", ErrNoSuchPlayer, p.ID())
	}
	p.state.Relay(0, record)
	return nil
}

// Forward hands a player's message to [Hooks.Message] on the node that runs the
// room's game. A game whose messages change entities starts that hook with
//
//	if r := from.Room(); !r.RunsGame() {
//		r.Forward(from, ch, data)
//		return
//	}
//
// Messages keep their order. Those under way when a node crashes are lost.
func (r *Room) Forward(from *Player, ch Channel, data []byte) error {
	if r.RunsGame() {
		return invalidf("Forward", "this node runs the game itself")
	}
	err := checkMessage(ch, data)
	if err == nil {
		r.replica.Forward(from.member, ch, data)
	}
	return err
}

// ActAround sends an action to every player within a radius of pos. It arrives
// at most once, as an EventAction with ID zero: after the entry of the entities
// spawned so far, and before the exit of those removed in this tick or later.
func (r *Room) ActAround(pos predict.Vec3, radius float64, data []byte) error {
	space := r.shard.cfg.Space
	at := predict.State{Pos: space.ToVec(pos)}
	switch err := at.Validate(); {
	case err != nil:
		return invalidf("pos", "%w", err)
	case !(radius > 0):
		return invalidf("radius", "%v is not above zero", radius)
	case len(data) > MaxAction:
		return fmt.Errorf("%w: an action of %d bytes, and the most is %d", ErrTooLarge, len(data), MaxAction)
	}
	a := room.Action{
		Pos: at.Pos, Radius: min(space.ToMetres(radius), 4*predict.MaxCoordinate),
		Action: wire.Action{Stamp: r.shard.pace.Stamp(), Data: data},
	}
	r.state.Spread(&a)
	r.replica.FlushGame() // Other nodes must have the entities that it may be about.
	r.replica.Broadcast(&a)
	return nil
}
