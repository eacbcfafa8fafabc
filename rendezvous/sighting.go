package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/referee"
	"github.com/throngnet/throng/predict"
)

// A shot may be this old when it is judged, and its time this far ahead of the server's.
const (
	maxShotAge  = time.Second
	maxShotLead = 50 * time.Millisecond
)

// Sighting is where a player was at the time of a shot.
type Sighting struct {
	predict.State
	// Tolerance is how far from there an honest shooter may have drawn the player, in
	// the game's units. Add it to the body's radius to favour the shooter.
	Tolerance float64
}

// SeenBy is lag compensation for refereeing a hit. It returns where this player was at
// the time of a shot, and a tolerance for how far from there an honest shooter may have
// drawn it. The tolerance follows from the two players' delays and from this player's
// recent movement, and assumes that the shooter had been aiming at it.
//
// The room needs a [RoomConfig.MinReportRate]. The result is false for a time that is
// over a second ago or in the future, and wherever [Player.StateAt] is false.
func (p *Player) SeenBy(shooter *Player, at RoomTime) (Sighting, bool) {
	state, known := p.StateAt(at)
	if age := p.room.Now().Sub(at); !known || age > maxShotAge || age < -maxShotLead {
		return Sighting{}, false
	}
	metres := referee.Tolerance(p.state.StateAt, at, p.delay()+shooter.delay())
	return Sighting{State: state, Tolerance: p.room.shard.cfg.Space.FromMetres(metres)}, true
}

// delay is the time that a packet takes between the player and the server. Only the
// player's own node knows it, and any other allows the most.
func (p *Player) delay() time.Duration {
	if p.session == nil {
		return referee.MaxDelay / 2
	}
	return p.session.RTT() / 2
}
