package peer

import (
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/peer/internal/view"
	"github.com/throngnet/throng/predict"
)

// EntityKind is the game's own number for what an entity is. It is a uint16
// type, and the same as rendezvous.EntityKind.
type EntityKind = game.EntityKind

// Entity is something that the server owns, as it should be drawn. Its fields
// are read with [Peer.Field].
type Entity struct {
	ID   ID
	Kind EntityKind
	// Updates counts the states that have come since it entered the view. None
	// come while it is still.
	Updates uint32
	// Age is the time since the newest of them was sampled.
	Age time.Duration
	// State is predicted and smoothed. It jumps only at a teleport.
	predict.State
}

// Entities appends the entities in view to dst, as they should be drawn now,
// and returns it. They come in no particular order. With entities[:0] for dst
// it does not allocate.
func (p *Peer) Entities(dst []Entity) []Entity {
	e := p.lock()
	defer p.unlock()
	return e.drawEntities(dst, e.clock.Now())
}

// EntitiesAt is Entities for another moment, as [Peer.PlayersAt] is for players.
func (p *Peer) EntitiesAt(dst []Entity, at RoomTime) []Entity {
	e := p.lock()
	defer p.unlock()
	return e.drawEntities(dst, e.drawTime(at))
}

// Entity returns one entity as it should be drawn now, if it is in view.
func (p *Peer) Entity(id ID) (e Entity, ok bool) {
	engine := p.lock()
	defer p.unlock()
	if shown := engine.entities.Find(id); shown != nil {
		engine.drawEntity(shown, engine.clock.Now(), &e)
		return e, true
	}
	return e, false
}

func (e *engine) drawEntities(dst []Entity, at time.Duration) []Entity {
	for shown := range e.entities.All {
		dst = append(dst, Entity{})
		e.drawEntity(shown, at, &dst[len(dst)-1])
	}
	return dst
}

func (e *engine) drawEntity(shown *view.Entity, at time.Duration, out *Entity) {
	out.ID, out.Kind, out.Updates, out.Age = shown.ID, shown.Kind, shown.Updates, max(at-shown.Track.Sampled(), 0)
	shown.Track.Draw(e.model, at, &out.State)
	e.toGame(&out.State)
}
