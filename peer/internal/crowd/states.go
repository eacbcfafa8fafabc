package crowd

import (
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/view"
)

// FedState takes a state from the feed, which the server has checked.
func (c *Crowd) FedState(i players.Index, s *wire.Sample) {
	if p := c.cfg.View.At(i); p.Shown() {
		c.cfg.Speed.Vouch(i, s, p.Stamp())
	}
	c.update(i, s)
	c.cfg.Position.SawFed(i, s)
}

// DirectState takes the state in a link's newest packet.
// Excused is the sender's word that its speed may look wrong for a moment.
func (c *Crowd) DirectState(i players.Index, packet *wire.LinkPacket, excused bool) {
	k, s, p := &c.cfg, &packet.Sample, c.cfg.View.At(i)
	if !packet.Long {
		if s.Stamp <= p.Stamp() {
			return
		}
		if !k.View.Unwrap(i, s) {
			k.Links.RequestWhole(i)
			return
		}
	}
	k.Position.SawDirect(k.Table.ID(i), s)
	// The position of a rider is not drawn, and the server has checked its seat.
	if parent, _ := k.Riders.Parent(i); parent != 0 || !p.Shown() || k.Speed.Allow(i, s, p.Stamp(), excused) {
		c.update(i, s)
	}
}

// ForwardedStates takes the states of other players that came in a link's packet.
func (c *Crowd) ForwardedStates(from players.Index, packet *wire.LinkPacket, record []byte) {
	c.cfg.Download.CountForwarded(c.cfg.Forward.Receive(from, &packet.Sample, record))
}

// SetForwarding takes the room's setting.
func (c *Crowd) SetForwarding(on bool) {
	c.cfg.Forward.SetEnabled(on)
	c.cfg.Links.Forwarding(on)
}

// update is where the two paths meet.
func (c *Crowd) update(i players.Index, s *wire.Sample) {
	k := &c.cfg
	gap, teleports, direct := k.View.At(i).Gap(), k.View.At(i).Teleports(), k.Router.Direct(i)
	if !k.View.Update(i, s, c.viewing(i)) {
		return
	}
	if s.Teleports != teleports {
		k.Ranking.Teleported(i, s.Pos.Vec())
	}
	if k.Download.Count(direct, gap); direct {
		k.Links.SawState(i, s)
	}
	k.Forward.SawFirstHand(i, s)
	if k.Observer != nil {
		k.Observer.Sampled(k.Clock.Now()-clock.Epoch, k.Table.ID(i), k.Ranking.Tier(i), s.Stamp.Time())
	}
}

func (c *Crowd) viewing(i players.Index) view.Viewing {
	return view.Viewing{From: c.cfg.Avatar.Viewpoint(), Tier: c.cfg.Ranking.Tier(i), NextWithin: c.cfg.Router.NextWithin(i)}
}
