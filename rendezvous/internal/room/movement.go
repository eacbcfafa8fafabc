package room

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/referee"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous/internal/interest"
)

// maxLead is how far ahead of the server's clock a report may be stamped.
const maxLead = 250 * time.Millisecond

// Move is a reported state that the game is asked about.
type Move struct {
	State             predict.State
	At                game.RoomTime
	Teleport, TooFast bool
}

// movement is the server's say in where a player is.
type movement struct {
	moves    uint8 // counts the teleports that the server has ordered
	unsent   bool  // the last order has yet to be sent
	pending  bool  // the last order has yet to be obeyed
	announce bool  // the next teleport that stands is one that viewers need the server's word for
	to       wire.Sample
	limit    float64 // of speed: its own or else the room's, or zero for none
	speed    referee.Speed
	history  referee.History // only in a room with a MinReportRate
}

// Report takes a state that the player has sent. It has no effect before [View.Judge].
func (v *View) Report(report *wire.Report) {
	if r := v.player.room; v.configured {
		r.scratch.reports = append(r.scratch.reports, *report)
	} else {
		v.early = new(*report)
	}
}

// release lets a report that was held back be judged.
func (v *View) release(report **wire.Report) {
	if *report != nil {
		v.Report(*report)
		*report = nil
	}
}

// Judge accepts or refuses the reports of the packet that has just been read. It
// may ask the game, which may close the view.
func (v *View) Judge() {
	scratch := &v.player.room.scratch
	for i := 0; i < len(scratch.reports) && v.player.view == v; i++ {
		v.judge(&scratch.reports[i])
	}
	scratch.reports = scratch.reports[:0]
}

func (v *View) judge(report *wire.Report) {
	p, r := v.player, v.player.room
	s, now := &report.Sample, r.pace.Stamp()
	if s.Stamp.Sub(now) > maxLead {
		s.Stamp = now
	}
	checked := p.movement.limit > 0 || r.cfg.CheckMove != nil
	switch {
	case report.Moves != p.movement.moves || s.Stamp <= p.sample.Stamp || now.Sub(s.Stamp) > wire.MaxSkew:
		// It is from before a teleport by the server, or overtaken, or too old to judge.
	case !p.placed && r.pace.Now < v.restoreBy:
		v.held = new(*report)
	case checked && p.desc.Spectator:
		// A camera may fly. The body stays, and its next move is checked from there.
		v.MoveCamera(s.Pos.Vec())
	case !checked || r.checkMove(p, s):
		p.movement.pending = false
		r.place(p, s)
	}
}

// checkMove reports whether a state stands, and otherwise puts the player back.
func (r *Room) checkMove(p *Player, s *wire.Sample) bool {
	m, limit := &p.movement, p.movement.limit
	speed, moves, free := m.speed, m.moves, p.placed && !m.pending
	move := Move{State: s.State(), At: s.Stamp.Time(), Teleport: free && s.Teleports != p.sample.Teleports}
	if limit > 0 {
		if free && m.speed.At() < p.sample.Stamp.Time() {
			speed.Vouch(limit, &p.sample) // Another node took that report.
		}
		move.TooFast = !p.ride.allow(r, &speed, limit, s)
	}
	ok := !move.TooFast
	if r.cfg.CheckMove != nil {
		ok = r.cfg.CheckMove(p, move)
	}
	switch {
	case p.gone || m.moves != moves:
		return false // The game has kicked or teleported it.
	case ok && move.TooFast:
		m.speed.Vouch(limit, s)
		m.announce = m.announce || move.Teleport
	case ok:
		m.speed = speed
	case m.pending:
		p.order(m.to)
	case p.placed:
		back := p.sample
		back.Vel = wire.VelocityOf(predict.Vec3{})
		p.order(back)
	}
	return ok
}

// ApplyState takes a remote player's state, and the reach of its links, from its node.
func (p *Player) ApplyState(s *wire.Sample, reach interest.Reach) {
	r := p.room
	wasUnlinkable := r.world.Reach(p.handle) == interest.Reach{}
	r.world.SetReach(p.handle, reach)
	if now := r.pace.Stamp(); s.Stamp.Sub(now) > maxLead {
		s.Stamp = now
	}
	if s.Stamp != p.sample.Stamp || !p.placed {
		// Only its own node knows who ordered a teleport, so all are announced, but not in a stream.
		p.movement.announce = s.Teleports != p.sample.Teleports && r.pace.Now-r.teleports.Of(p.handle) > wire.Heartbeat
		r.place(p, s)
	}
	if wasUnlinkable && reach != (interest.Reach{}) {
		p.expeditedUntil = 0
		r.expediteNeighbours(p)
	}
}

// place makes s a player's newest state.
func (r *Room) place(p *Player, s *wire.Sample) {
	teleported := s.Teleports != p.sample.Teleports
	jumped := !p.placed || teleported && s.Pos.Vec().Sub(p.sample.Pos.Vec()).Len() > jump
	if r.cfg.MinReportRate > 0 {
		p.movement.history.Add(s.Stamp.Time(), s.State(), teleported)
	}
	if p.movement.announce && p.placed {
		r.announceTeleport(p, p.sample.Pos.Vec())
	}
	p.movement.announce = false
	r.summaries[p.handle].moved(s)
	p.sample, p.placed = *s, true
	ahead := s.Vel.Vec().Scale(r.pace.Lead(r.Len()))
	if r.Len() <= interest.Size {
		ahead = predict.Vec3{} // Nobody competes for a place, so view radii can stay exact.
	}
	r.leads.add(r.pace.Now, ahead)
	r.world.Move(p.handle, wire.PointOf(s.Pos.Vec().Add(ahead)).Vec())
	if r.entities.file(p); p.local {
		r.observer.Moved(p)
	}
	if v := p.view; v != nil && !v.hasCamera {
		v.Feed.Moved(jumped)
	}
	if jumped {
		r.expediteNeighbours(p)
	}
}

// likelyPos carries the newest report forward, for up to the time between two.
func (p *Player) likelyPos() predict.Vec3 {
	age := min(p.room.pace.Stamp().Sub(p.sample.Stamp), wire.Heartbeat)
	return p.sample.Pos.Vec().Add(p.sample.Vel.Vec().Scale(age.Seconds()))
}

// StateAt returns where the player was at a moment, if that is known.
func (p *Player) StateAt(at game.RoomTime) (predict.State, bool) {
	return stateAt(p, at, 0)
}

// Teleport orders a local player to a place. Its reports are ignored until it obeys.
func (p *Player) Teleport(to wire.Sample) {
	p.movement.announce = true
	p.order(to)
}

// order is Teleport without the announcement. Viewers never believed the move of a player
// who is put back, and a cheat must not be able to have packets sent to all of them.
func (p *Player) order(to wire.Sample) {
	m := &p.movement
	m.moves, m.unsent, m.pending, m.to = m.moves+1, true, true, to
	m.speed.Place(p.room.pace.RoomTime(), to.Pos.Vec())
	if p.view != nil {
		p.view.Feed.FlushNow()
	}
}

// AppendTeleport appends the order to teleport, if the player has yet to be sent one.
func (v *View) AppendTeleport(b []byte) []byte {
	m := &v.player.movement
	if !m.unsent {
		return b
	}
	m.unsent = false
	return wire.AppendTeleport(b, &wire.Report{Moves: m.moves, Sample: m.to})
}
