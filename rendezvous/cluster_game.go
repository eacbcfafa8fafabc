package rendezvous

import (
	"github.com/throngnet/throng/internal/cluster"
	"github.com/throngnet/throng/internal/fields"
)

// RunsGame reports whether this node runs the room's [Hooks.Tick] and can change
// its entities. A server on its own always does. In a cluster it is the node that
// has had the room open the longest; the others keep copies of the room's entities
// and fields, and the next in line takes over from its copy if that node goes.
func (r *Room) RunsGame() bool { return r.runsGame() }

func (r *Room) runsGame() bool { return r.cluster.runner == nil }

func (r *Room) chooseRunner() {
	c, rc := r.core, &r.cluster
	var runner *share
	opened, id := rc.opened, c.cluster.id
	for _, s := range rc.shares {
		if senior(s.opened, s.node.id, opened, id) {
			runner, opened, id = s, s.opened, s.node.id
		}
	}
	if runner == rc.runner {
		return
	}
	if rc.runner != nil {
		rc.runner.tell(&cluster.Mark{Step: cluster.Unfollow})
	}
	rc.runner, rc.following, rc.resyncing = runner, false, false
	if runner != nil {
		runner.tell(&cluster.Mark{Step: cluster.Follow})
		return
	}
	rc.whole = true
	c.log.Info("taking over a room's game", "room", r.name)
	if hook := c.cfg.Cluster.TookOver; hook != nil {
		hook(r)
	}
}

func (r *Room) takeMark(s *share, step cluster.Step) {
	rc := &r.cluster
	switch {
	case step == cluster.PlayersWhole:
		s.whole = true
	case step == cluster.Follow:
		// Even if this node has yet to learn that it is the runner, its copy serves.
		s.follows, s.fields, s.entities = true, r.talk.fields.Version(), 0
		s.tell(&cluster.Mark{Step: cluster.GameBegins})
		s.tell(&cluster.Fields{Changes: r.talk.fields.AppendAll(nil, fields.Owner)})
		r.tellEntities(s)
		s.tell(&cluster.Mark{Step: cluster.GameWhole})
	case step == cluster.Unfollow:
		s.follows = false
	case step == cluster.GameBegins && s == rc.runner:
		if rc.following = true; r.entities.world != nil {
			r.entities.world.BeginResync()
			rc.resyncing = true
		}
	case step == cluster.GameWhole && s == rc.runner && rc.following:
		if rc.resyncing {
			r.entities.world.EndResync()
			r.entitiesChanged()
		}
		rc.whole, rc.resyncing = true, false
	}
}

func (r *Room) takeEntities(s *share, changes []byte) error {
	if s != r.cluster.runner || !r.cluster.following {
		return nil
	}
	defer r.entitiesChanged()
	return r.entityWorld().Apply(changes)
}

// flushGame sends followers what has changed in the room's fields and entities.
func (r *Room) flushGame() {
	k := &r.core.cluster
	for _, s := range r.cluster.shares {
		if !s.follows {
			continue
		}
		if k.record = r.talk.fields.AppendSince(k.record[:0], s.fields, fields.Owner); len(k.record) > 0 {
			s.tell(&cluster.Fields{Changes: k.record})
		}
		s.fields = r.talk.fields.Version()
		r.tellEntities(s)
	}
}

func (r *Room) tellEntities(s *share) {
	for k, w := &r.core.cluster, r.entities.world; w != nil; {
		if k.record, s.entities = w.AppendChanges(k.record[:0], s.entities, batchSize/4); len(k.record) == 0 {
			return
		}
		s.tell(&cluster.Entities{Changes: k.record})
	}
}
