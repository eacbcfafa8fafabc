package peer

import (
	"fmt"
	"math"
)

// MaxAction is the most bytes that an action carries.
const MaxAction = 64

// Act sends a small event, such as a shot, to one player, or with an ID of zero
// to the server's Action hook. It arrives at most
// once, as an [EventAction] stamped with the present room time, and is not sent
// again if it is lost. The errors are [ErrTooLarge] beyond [MaxAction],
// [ErrQueueFull] beyond 64 a second or the budget, and [ErrNoSuchPlayer].
func (p *Peer) Act(to ID, data []byte) error {
	e := p.lock()
	defer p.unlock()
	if err := e.checkRecipient(to, true); err != nil {
		return err
	}
	return e.messenger.Actions.Queue(to, 0, data)
}

// ActAround is Act for everyone within a radius of the player, up to the nearest
// 1,000. It is sent once, and the server passes it on.
func (p *Peer) ActAround(radius float64, data []byte) error {
	e := p.lock()
	defer p.unlock()
	switch err := e.usable(); {
	case err != nil:
		return err
	case !(radius > 0):
		return invalidf("radius", fmt.Errorf("%v is not above zero", radius))
	case !e.avatar.Visible():
		return fmt.Errorf("%w: a spectator, or a player before its first SetState, has no place to act around", ErrInvalidArgument)
	}
	return e.messenger.Actions.Queue(0, min(e.cfg.Space.ToMetres(radius), math.MaxInt32), data)
}
