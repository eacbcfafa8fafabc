package peer

import (
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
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
	c := p.lock()
	defer p.unlock()
	return c.drawEntities(dst, c.now)
}

// EntitiesAt is Entities for another moment, as [Peer.PlayersAt] is for players.
func (p *Peer) EntitiesAt(dst []Entity, at RoomTime) []Entity {
	c := p.lock()
	defer p.unlock()
	return c.drawEntities(dst, c.drawTime(at))
}

// Entity returns one entity as it should be drawn now, if it is in view.
func (p *Peer) Entity(id ID) (e Entity, ok bool) {
	c := p.lock()
	defer p.unlock()
	slot, ok := c.entities.receiver.Find(id)
	if ok {
		c.drawEntity(&c.entities.shown[slot], c.now, &e)
	}
	return e, ok
}

type entities struct {
	receiver entity.Receiver
	shown    []shownEntity // by slot
	exited   lastFields
}

type shownEntity struct {
	id      ID // zero in a free slot
	kind    EntityKind
	updates uint32
	track   predict.Track
}

func (c *core) drawEntities(dst []Entity, at time.Duration) []Entity {
	for i := range c.entities.shown {
		if s := &c.entities.shown[i]; s.id != 0 {
			dst = append(dst, Entity{})
			c.drawEntity(s, at, &dst[len(dst)-1])
		}
	}
	return dst
}

func (c *core) drawEntity(s *shownEntity, at time.Duration, e *Entity) {
	e.ID, e.Kind, e.Updates, e.Age = s.id, s.kind, s.updates, max(at-s.track.Sampled(), 0)
	s.track.Draw(c.model, at, &e.State)
	e.State = c.toGame(e.State)
}

// entitySink is the core, as the receiver sees it.
type entitySink struct{ *core }

func (c entitySink) Appeared(slot entity.Slot, id ID, kind EntityKind, s entity.Sample) {
	if int(slot) == len(c.entities.shown) {
		c.entities.shown = append(c.entities.shown, shownEntity{})
	}
	c.entities.shown[slot] = shownEntity{id: id, kind: kind}
	c.Moved(slot, s)
	c.emit(EventEntered, id, "")
}

func (c entitySink) Moved(slot entity.Slot, s entity.Sample) {
	e := &c.entities.shown[slot]
	sampled := max(min(c.clock.local(s.At), c.now), e.track.Sampled(), c.now-epoch/2)
	e.track.Update(c.model, &predict.Update{State: s.State, Sampled: sampled, Arrived: c.now, Snap: s.Snap, Distance: s.State.Pos.Sub(c.viewpoint()).Len()})
	e.updates++
}

func (c entitySink) FieldChanged(slot entity.Slot, name string) {
	c.emit(EventField, c.entities.shown[slot].id, name)
}

func (c entitySink) Gone(slot entity.Slot, id ID, removed bool) {
	c.entities.shown[slot] = shownEntity{}
	c.entities.exited.keep(id, c.entities.receiver.Fields(slot), c.events.reads)
	c.events.push(event{kind: EventExited, id: id, time: c.clock.room(c.now), removed: removed})
}

func (c *core) receiveEntities(body []byte) error {
	return c.entities.receiver.Frame(body, entitySink{c})
}

func (c *core) receiveKeyframe(body []byte) error {
	return c.entities.receiver.Keyframe(body, entitySink{c})
}

func (c *core) reconnectEntities() { c.entities.receiver.Reconnect() }

// clearEntities takes them all out of view.
func (c *core) clearEntities() { c.entities.receiver.Clear(entitySink{c}) }

func (c *core) entityAckAt() time.Duration { return c.entities.receiver.AckAt() }

// entityAckSize is what appendEntityAck would append.
func (c *core) entityAckSize() int {
	if n := c.entities.receiver.AckSize(); n > 0 {
		return 2 + n // a record's type and length
	}
	return 0
}

func (c *core) appendEntityAck(b []byte) []byte {
	var ack [entity.MaxAck]byte
	return wire.AppendRecord(b, wire.TypeEntities, c.entities.receiver.AppendAck(c.now, ack[:0]))
}

// entityTrack returns nil for what is not an entity in view.
func (c *core) entityTrack(id ID) *predict.Track {
	if slot, ok := c.entities.receiver.Find(id); ok {
		return &c.entities.shown[slot].track
	}
	return nil
}

// entityFields also finds those of an entity whose exit the game may yet be handling.
func (c *core) entityFields(id ID) *fields.Set {
	if slot, ok := c.entities.receiver.Find(id); ok {
		return c.entities.receiver.Fields(slot)
	}
	return c.entities.exited.find(id)
}
