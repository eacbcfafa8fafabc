package entity

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

const (
	// tombstoneLife is the least time for which a removed entity is kept. Every sender looks
	// at its entities several times within it.
	tombstoneLife = 2 * time.Second
	// maxRemovals is how many removals are remembered for viewers who reconnect.
	maxRemovals = 4096
)

// tombstones keeps the last state of removed entities, for viewers who have not been told
// yet. It has two generations, and drops the older one every tombstoneLife.
type tombstones struct {
	young, old map[game.ID]*Entity
	rotatedAt  game.RoomTime
	removals   []removal // oldest first
}

type removal struct {
	id      game.ID
	version Version
	pos     predict.Vec3
	always  bool
}

// add keeps a copy of e, without its velocity. The copy takes over e's fields.
func (g *tombstones) add(e *Entity) {
	last := *e
	last.recent = links{}
	last.halt()
	if g.young == nil {
		g.young = map[game.ID]*Entity{}
	}
	g.young[e.id] = &last
	g.removals = append(g.removals, removal{e.id, e.version, e.state.Pos, e.always})
}

// find returns a recently removed entity as it last was, or nil.
func (g *tombstones) find(id game.ID) *Entity {
	if e := g.young[id]; e != nil {
		return e
	}
	return g.old[id]
}

func (g *tombstones) expire(now game.RoomTime) {
	if time.Duration(now-g.rotatedAt).Abs() < tombstoneLife {
		return
	}
	g.young, g.old, g.rotatedAt = nil, g.young, now
	if extra := len(g.removals) - maxRemovals; extra > 0 {
		g.removals = slices.Clone(g.removals[extra:])
	}
}
