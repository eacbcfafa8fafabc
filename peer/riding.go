package peer

import (
	"github.com/throngnet/throng/predict"
)

// SetStateOn is [Peer.SetState] for a player who rides on a parent: another player
// or an entity, which must be in view. The offset is in the parent's frame, which
// turns with the parent's yaw, and it may change, as when walking on a deck. Viewers
// draw the two together, and a rider who keeps still costs almost nothing.
//
// It returns the player's state in the world, for the game to draw. Call it in each
// frame in place of SetState. SetState and Teleport dismount, as does a teleport by the server.
//
// After an error the player is on foot, at the state returned. The error is
// [ErrNoSuchPlayer] if the parent has gone, and [ErrInvalidArgument] if the parent
// rides on this player or the server has refused the seat.
func (p *Peer) SetStateOn(parent ID, offset predict.State) (predict.State, error) {
	e := p.lock()
	defer p.unlock()
	if err := e.standardise(&offset); err != nil || e.avatar.Ordered() {
		e.seat.Dismount()
		return e.cfg.Space.FromState(*e.avatar.State()), err
	}
	world, jumped, err := e.seat.Ride(parent, &offset)
	if err == nil {
		err = world.Validate()
	}
	switch {
	case err != nil:
		e.seat.Dismount()
		world = *e.avatar.State()
	case jumped:
		e.avatarChanged(e.avatar.Teleport(&world))
	default:
		e.ranking.Interact(parent, true) // The player's own place depends on its picture of the parent.
		e.avatarChanged(e.avatar.SetState(&world, e.clock.Now()))
	}
	return e.cfg.Space.FromState(world), err
}
