package peer

import (
	"fmt"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/peer/internal/avatar"
	"github.com/throngnet/throng/predict"
)

// maxSampleAge is how far from the present a state's own time may be.
const maxSampleAge = 5 * time.Second

// SetState gives the player's state as of now. Call it each frame, or at least
// ten times a second while the player moves: when the calls stop, the player
// settles at the last position given. Any part of the velocity that the positions
// do not bear out, as against a wall, is not sent. A state that is not valid gets
// an error and changes nothing. States are ignored for up to a second after the
// server has moved the player: see [EventTeleported].
func (p *Peer) SetState(s predict.State) error {
	e := p.lock()
	defer p.unlock()
	return e.setState(&s, e.clock.Now())
}

// SetStateAt is SetState for a state that was true at another moment, such as
// the last physics step. A state older than the one before it is ignored.
func (p *Peer) SetStateAt(s predict.State, at RoomTime) error {
	e := p.lock()
	defer p.unlock()
	local := e.clock.Local(at)
	if off := local - e.clock.Now(); off.Abs() > maxSampleAge {
		return fmt.Errorf("%w: its time is %v from Now, and the most is %v", predict.ErrInvalidState, off, maxSampleAge)
	}
	return e.setState(&s, local)
}

// Teleport is SetState, but viewers snap to the new place rather than glide.
func (p *Peer) Teleport(s predict.State) error {
	e := p.lock()
	defer p.unlock()
	err := e.standardise(&s)
	if err == nil {
		e.seat.Dismount()
		e.avatarChanged(e.avatar.Teleport(&s))
	}
	return err
}

func (e *engine) setState(s *predict.State, at time.Duration) error {
	err := e.standardise(s)
	if err == nil {
		e.seat.Dismount()
		e.avatarChanged(e.avatar.SetState(s, at))
	}
	return err
}

// standardise checks a game's state, and puts it in the standard space.
func (e *engine) standardise(s *predict.State) (err error) {
	if err = e.usable(); err == nil {
		*s, err = game.Standard(e.cfg.Space, s)
	}
	return err
}

// avatarChanged has a first state or a teleport sent at once.
func (e *engine) avatarChanged(change avatar.Change) {
	if change == avatar.Jumped {
		e.links.Teleported()
		e.ranking.Expedite()
	}
	if change != avatar.Moved {
		e.uplink.ExpediteReport()
		e.wake()
	}
}
