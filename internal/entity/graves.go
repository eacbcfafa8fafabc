package entity

import (
	"slices"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

const (
	// graveLife is the least time for which a removed entity is kept. Every
	// sender looks at its entities several times within it.
	graveLife = 2 * time.Second
	// maxRemovals is how many removals are remembered for viewers who reconnect.
	maxRemovals = 4096
)

// graveyard keeps what viewers may yet have to learn of removed entities.
type graveyard struct {
	young, old map[game.ID]*Entity
	turnedAt   game.RoomTime
	removals   []removal // oldest first
}

type removal struct {
	id      game.ID
	version Version
	pos     predict.Vec3
	always  bool
}

// bury keeps a copy of e, at rest, which takes over its fields.
func (g *graveyard) bury(e *Entity) {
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
func (g *graveyard) find(id game.ID) *Entity {
	if e := g.young[id]; e != nil {
		return e
	}
	return g.old[id]
}

func (g *graveyard) expire(now game.RoomTime) {
	if time.Duration(now-g.turnedAt).Abs() < graveLife {
		return
	}
	g.young, g.old, g.turnedAt = nil, g.young, now
	if extra := len(g.removals) - maxRemovals; extra > 0 {
		g.removals = slices.Clone(g.removals[extra:])
	}
}
