package room

import (
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/host"
)

// Entities ties a room's entities to its players. A room has no entity world, and
// pays nothing for one, until the first spawn.
type Entities struct {
	room     *Room
	world    *entity.World
	notified entity.Version
	wokeAt   time.Duration
}

// World returns the entities, or nil if there has never been one.
func (e *Entities) World() *entity.World { return e.world }

// Open returns the entities, making a world for them if need be.
func (e *Entities) Open() *entity.World {
	if r := e.room; e.world == nil {
		e.world, e.wokeAt = entity.NewWorld(entity.Config{WakeChunks: r.cfg.WakeChunks, Rules: r.cfg.Fields}), host.Never
		r.owner.Wake()
	}
	return e.world
}

// NewSender returns what replicates the world to one viewer.
func (e *Entities) NewSender() *entity.Sender { return entity.NewSender(e.world, e.room.cfg.Entities) }

// Wake finds what is near a player or a camera, once for each instant however often
// it is called.
func (e *Entities) Wake() {
	if e.wokeAt == e.room.pace.Now {
		return
	}
	e.wokeAt = e.room.pace.Now
	e.world.Sleep()
	for p := range e.room.Players() {
		if p.placed && !p.desc.Absent {
			e.world.WakeAround(p.sample.Pos.Vec())
		}
		if v := p.view; v != nil && v.hasCamera {
			e.world.WakeAround(v.camera)
		}
	}
}

// Notify tells the viewers if any entity has changed since the last call.
func (e *Entities) Notify() {
	if e.world == nil || e.world.Version() == e.notified {
		return
	}
	e.notified = e.world.Version()
	for _, p := range e.room.players {
		if p.view != nil {
			p.view.Feed.EntitiesChanged()
		}
	}
}
