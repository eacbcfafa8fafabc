package cluster

import (
	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/rendezvous/internal/mesh"
)

// TickSlack is how much later than a tick its moves may reach another node.
const TickSlack = 2 * tick

// Leads reports whether this node runs the room's game.
func (r *Replica) Leads() bool { return r.leader == nil }

// elect makes the node that has had the room open the longest its leader.
func (r *Replica) elect() {
	var leader *share
	opened, id := r.opened, r.node.id
	for _, s := range r.shares {
		if senior(s.opened, s.link.id, opened, id) {
			leader, opened, id = s, s.opened, s.link.id
		}
	}
	if leader == r.leader {
		return
	}
	if r.leader != nil {
		r.leader.send(&mesh.Mark{Step: mesh.Unfollow})
	}
	if r.leader, r.following, r.resyncing = leader, false, false; leader != nil {
		leader.send(&mesh.Mark{Step: mesh.Follow})
		return
	}
	r.whole = true
	r.node.Log.Info("taking over a room's game", "room", r.name)
	r.game.TookOver()
}

// Ticked has the leader's changes sent without waiting, so that their rhythm on other
// nodes is as even as here.
func (r *Replica) Ticked() {
	if n := r.node; r.Leads() && len(r.shares) > 0 {
		n.flushAt = min(n.flushAt, n.flushedAt+tick/4)
	}
}

// FlushGame sends followers what has changed in the room's fields and entities.
func (r *Replica) FlushGame() {
	n, set := r.node, r.room.Fields()
	for _, s := range r.shares {
		if s.follows {
			if n.record = set.AppendSince(n.record[:0], s.fields, fields.Owner); len(n.record) > 0 {
				s.send(&mesh.Fields{Changes: n.record})
			}
			s.fields = set.Version()
			s.sendEntities()
		}
	}
}

func (s *share) sendEntities() {
	for n, w := s.replica.node, s.replica.room.Entities().World(); w != nil; {
		if n.record, s.entities = w.AppendChanges(n.record[:0], s.entities, batchSize/4); len(n.record) == 0 {
			return
		}
		s.send(&mesh.Entities{Changes: n.record})
	}
}

func (s *share) handleMark(step mesh.Step) {
	r := s.replica
	switch entities := r.room.Entities(); {
	case step == mesh.PlayersWhole:
		s.whole = true
	case step == mesh.Follow:
		// Even if this node has yet to learn that it is the leader, its copy serves.
		s.follows, s.fields, s.entities = true, r.room.Fields().Version(), 0
		s.send(&mesh.Mark{Step: mesh.GameBegins})
		s.send(&mesh.Fields{Changes: r.room.Fields().AppendAll(nil, fields.Owner)})
		s.sendEntities()
		s.send(&mesh.Mark{Step: mesh.GameWhole})
	case step == mesh.Unfollow:
		s.follows = false
	case step == mesh.GameBegins && s == r.leader:
		if r.following = true; entities.World() != nil {
			entities.World().BeginResync()
			r.resyncing = true
		}
	case step == mesh.GameWhole && s == r.leader && r.following:
		if r.resyncing {
			entities.World().EndResync()
			entities.Notify()
		}
		r.whole, r.resyncing = true, false
	}
}

// SetField writes one of the room's fields, here and on the leader. It passes on no
// write from before the room was copied here, or each node's Opened hook would set the
// game back to its start.
func (r *Replica) SetField(name string, value []byte) error {
	changed, err := r.room.SetField(nil, name, value)
	if changed && r.leader != nil && r.whole {
		r.leader.send(&mesh.Write{Name: name, Value: value, Delete: value == nil})
	}
	return err
}

// Forward passes a player's message to the leader, which must be another node.
func (r *Replica) Forward(from *Member, ch game.Channel, data []byte) {
	from.flushChanges() // A joiner's first message must not arrive before the joiner.
	r.leader.send(&mesh.Post{From: from.player.ID(), Channel: uint8(ch), Data: data})
}
