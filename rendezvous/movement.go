package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/referee"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
)

// movement is the server's say in where a player is.
type movement struct {
	moves   uint8 // teleports that the server has ordered
	ordered bool  // the last has yet to be sent
	pending bool  // and to be obeyed
	to      wire.Sample
	speed   referee.Speed
	history referee.History // only in a room with a MinReportRate
}

// reconnected repeats an order that may have been lost with the old connection.
func (m *movement) reconnected() { m.ordered = m.pending }

// maxLead is how far ahead of the server's clock a report may be stamped.
const maxLead = 250 * time.Millisecond

// reported takes a player's own state.
func (c *core) reported(p *Player, r *wire.Report) {
	s, m, now := &r.Sample, &p.movement, c.stamp()
	if s.Stamp.Sub(now) > maxLead {
		s.Stamp = now
	}
	if r.Moves != m.moves || s.Stamp <= p.sample.Stamp || now.Sub(s.Stamp) > wire.MaxSkew {
		return
	}
	if t := &p.session.talk; !p.placed && c.now < t.restatedBy {
		t.firstReport = new(*r)
		return
	}
	checked := p.room.speedLimit > 0 || c.cfg.Hooks.CheckMove != nil
	if checked && p.spectator {
		// A camera may fly. The body stays, and its next move is checked from there.
		c.moveCamera(p.session, s.Pos.Vec())
		return
	}
	if checked && !c.checkMove(p, s) {
		return
	}
	m.pending = false
	p.remember(s)
	p.place(s)
}

// checkMove reports whether a state stands, and otherwise puts the player back.
func (c *core) checkMove(p *Player, s *wire.Sample) bool {
	m, state := &p.movement, s.State()
	speed, moves := m.speed, m.moves
	move := Move{
		State: c.cfg.Space.FromState(state), At: s.Stamp.Time(),
		Teleport: p.placed && !m.pending && s.Teleports != p.sample.Teleports,
	}
	if limit := p.room.speedLimit; limit > 0 {
		if p.placed && !m.pending && m.speed.At() < p.sample.Stamp.Time() {
			speed.Vouch(limit, &p.sample) // another node took that report
		}
		move.TooFast = !speed.Allow(limit, s)
	}
	ok := !move.TooFast
	if hook := c.cfg.Hooks.CheckMove; hook != nil {
		ok = hook(p, move)
	}
	switch {
	case p.gone || m.moves != moves:
		return false // the hook has kicked or teleported it
	case ok && move.TooFast:
		m.speed.Vouch(p.room.speedLimit, s)
	case ok:
		m.speed = speed
	case m.pending:
		p.order(&m.to)
	case p.placed:
		back := p.sample
		back.Vel = wire.VelocityOf(predict.Vec3{})
		p.order(&back)
	}
	return ok
}

// remember keeps a state for StateAt. It comes just before place.
func (p *Player) remember(s *wire.Sample) {
	if p.room.cfg.MinReportRate > 0 {
		p.movement.history.Add(s.Stamp.Time(), s.State(), s.Teleports != p.sample.Teleports)
	}
}

// likelyPos carries the newest report forward, for up to the time between two.
func (p *Player) likelyPos() predict.Vec3 {
	age := min(p.room.core.stamp().Sub(p.sample.Stamp), wire.Heartbeat)
	return p.sample.Pos.Vec().Add(p.sample.Vel.Vec().Scale(age.Seconds()))
}

// State returns the newest state that the player has reported. It is false until
// the first. Players report about once a second, unless
// [RoomConfig.MinReportRate] asks for more. Where moves are checked, a
// spectator's states move only its camera, and do not show here.
func (p *Player) State() (predict.State, bool) {
	return p.room.core.cfg.Space.FromState(p.sample.State()), p.placed
}

// StateAt returns where the player was at a moment, for refereeing a hit. Past
// the newest report it is carried forward by at most 250 ms. In a room with a
// [RoomConfig.MinReportRate] it reaches 1.5 s back from that report; in any
// other it is false for a moment before it.
func (p *Player) StateAt(at RoomTime) (predict.State, bool) {
	s, ok := p.movement.history.At(at)
	if newest := p.sample.Stamp.Time(); p.placed && at >= newest {
		s, ok = referee.Carry(p.sample.State(), at.Sub(newest)), true
	}
	return p.room.core.cfg.Space.FromState(s), ok
}

// Teleport moves the player, whose game is told by an event. Until it obeys,
// its reports are ignored.
func (p *Player) Teleport(s predict.State) error {
	standard, err := game.Standard(p.room.core.cfg.Space, &s)
	if err != nil || p.gone {
		return err
	}
	if to := wire.SampleOf(&standard); !p.forwardTeleport(&to) {
		p.order(&to)
	}
	return nil
}

func (p *Player) order(to *wire.Sample) {
	m := &p.movement
	m.moves, m.ordered, m.pending, m.to = m.moves+1, true, true, *to
	m.speed.Place(p.room.Now(), to.Pos.Vec())
	if p.session != nil {
		p.room.core.hurryFlush(p.session)
	}
}

// appendOrder appends a teleport that the player has not been sent.
func (p *Player) appendOrder(b []byte) []byte {
	m := &p.movement
	if !m.ordered {
		return b
	}
	m.ordered = false
	return wire.AppendTeleport(b, &wire.Report{Moves: m.moves, Sample: m.to})
}
