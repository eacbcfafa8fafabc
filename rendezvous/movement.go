package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
)

// movement is the server's say in where a player is.
type movement struct {
	moves   uint8 // teleports that the server has ordered
	ordered bool  // the last has yet to be sent
	to      wire.Sample
}

// maxLead is how far ahead of the server's clock a report may be stamped.
const maxLead = 250 * time.Millisecond

// reported takes a player's own state.
func (c *core) reported(p *Player, r *wire.Report) {
	s, now := &r.Sample, c.stamp()
	if s.Stamp.Sub(now) > maxLead {
		s.Stamp = now
	}
	if r.Moves != p.movement.moves || s.Stamp <= p.sample.Stamp || now.Sub(s.Stamp) > wire.MaxSkew {
		return
	}
	p.place(s)
}

// State returns the newest state that the player has reported, and when it was
// true. It is false until the first. Players report about once a second, unless
// [RoomConfig.MinReportRate] asks for more.
func (p *Player) State() (predict.State, bool) {
	return p.room.core.cfg.Space.FromState(p.sample.State()), p.placed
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
	m.moves, m.ordered, m.to = m.moves+1, true, *to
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
