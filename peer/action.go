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
// 1,000. It is sent once, and the server passes it on, unless the room's game
// refuses it. The room may also cap the radius.
func (p *Peer) ActAround(radius float64, data []byte) error {
	e := p.lock()
	defer p.unlock()
	metres, err := e.around(radius)
	if err != nil {
		return err
	}
	return e.messenger.Actions.Queue(0, metres, data)
}

// Cue sends a cosmetic event, such as a tracer or a footstep, to those within a radius
// who see the player. It arrives as an [EventCue], and may be lost. It costs the server
// less than [Peer.ActAround], because it travels on the direct links, and the server
// passes it on only to viewers who get the player by the feed.
//
// Listeners within 30% of the radius get each cue promptly. For those farther off, cues
// of the same radius and size are gathered for about a second, and arrive as one event
// with the newest data and a Count.
//
// The errors are [ErrTooLarge] beyond [MaxAction], and [ErrQueueFull] beyond 32 a
// second.
func (p *Peer) Cue(radius float64, data []byte) error {
	e := p.lock()
	defer p.unlock()
	metres, err := e.around(radius)
	if err != nil {
		return err
	}
	return e.messenger.Cues.Queue(metres, data)
}

// around returns a radius around the player in metres, or why there can be none.
func (e *engine) around(radius float64) (float64, error) {
	switch err := e.usable(); {
	case err != nil:
		return 0, err
	case !(radius > 0):
		return 0, invalidf("radius", fmt.Errorf("%v is not above zero", radius))
	case !e.avatar.Visible():
		return 0, fmt.Errorf("%w: a spectator, or a player before its first SetState, has no place to act around", ErrInvalidArgument)
	}
	return min(e.cfg.Space.ToMetres(radius), math.MaxInt32), nil
}
