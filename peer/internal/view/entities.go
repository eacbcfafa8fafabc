package view

import (
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/predict"
)

// Entities is the server's entities that are in view.
type Entities struct {
	clock     *clock.Clock
	events    *events.Queue
	model     *predict.Model
	viewpoint func() predict.Vec3

	receiver entity.Receiver
	bySlot   []Entity
	exited   lastFields
}

// Entity is one of them.
type Entity struct {
	ID      game.ID // zero in a free slot
	Kind    game.EntityKind
	Updates uint32
	Track   predict.Track
}

// NewEntities returns an empty view.
func NewEntities(c *clock.Clock, q *events.Queue, model *predict.Model, viewpoint func() predict.Vec3) *Entities {
	return &Entities{clock: c, events: q, model: model, viewpoint: viewpoint}
}

// All yields every entity.
func (v *Entities) All(yield func(*Entity) bool) {
	for i := range v.bySlot {
		if e := &v.bySlot[i]; e.ID != 0 && !yield(e) {
			return
		}
	}
}

// Find returns an entity, or nil.
func (v *Entities) Find(id game.ID) *Entity {
	if slot, ok := v.receiver.Find(id); ok {
		return &v.bySlot[slot]
	}
	return nil
}

// Fields returns those of an entity that is in view, or whose exit the game may
// still be handling. Otherwise it returns nil.
func (v *Entities) Fields(id game.ID) *fields.Set {
	if slot, ok := v.receiver.Find(id); ok {
		return v.receiver.Fields(slot)
	}
	v.exited.expire(v.events.Reads())
	return v.exited.find(id)
}

// Receive takes one of the server's records about entities.
func (v *Entities) Receive(t wire.Type, body []byte) error {
	switch t {
	case wire.TypeKeyframe:
		return v.receiver.Keyframe(body, (*sink)(v))
	case wire.TypeRemovals:
		return v.receiver.Removals(body)
	case wire.TypeRemoved:
		return v.receiver.Removed(body)
	case wire.TypeKept:
		return v.receiver.Kept(body)
	default:
		return v.receiver.Frame(body, (*sink)(v))
	}
}

// Reconnect keeps what is shown until a new connection's first keyframe.
func (v *Entities) Reconnect() { v.receiver.Reconnect() }

// Clear takes them all out of view.
func (v *Entities) Clear() { v.receiver.Clear((*sink)(v)) }

// AckAt is when the next acknowledgement is due.
func (v *Entities) AckAt() time.Duration { return v.receiver.AckAt() }

// AckSize is how much AppendAck would append, or zero if there is nothing to acknowledge.
func (v *Entities) AckSize() int {
	if n := v.receiver.AckSize(); n > 0 {
		return 2 + n // with a record's type and length
	}
	return 0
}

// AppendAck appends an acknowledgement of the frames that have come.
func (v *Entities) AppendAck(b []byte) []byte {
	var ack [entity.MaxAck]byte
	return wire.AppendRecord(b, wire.TypeEntities, v.receiver.AppendAck(v.clock.Now(), ack[:0]))
}

// sink is Entities as the receiver sees it.
type sink Entities

func (v *sink) Appeared(slot entity.Slot, id game.ID, kind game.EntityKind, s entity.Sample) {
	if int(slot) == len(v.bySlot) {
		v.bySlot = append(v.bySlot, Entity{})
	}
	v.bySlot[slot] = Entity{ID: id, Kind: kind}
	v.Moved(slot, s)
	v.events.Emit(events.Entered, id)
}

func (v *sink) Moved(slot entity.Slot, s entity.Sample) {
	e := &v.bySlot[slot]
	updateTrack(&e.Track, v.model, v.clock, &predict.Update{State: s.State, Snap: s.Snap, Quick: true}, max(v.clock.Local(s.At), e.Track.Sampled()), v.viewpoint())
	e.Updates++
}

func (v *sink) FieldChanged(slot entity.Slot, name string) {
	v.events.FieldsChanged(v.bySlot[slot].ID, v.receiver.Fields(slot), name)
}

func (v *sink) Gone(slot entity.Slot, id game.ID, removed bool) {
	v.bySlot[slot] = Entity{}
	v.exited.keep(id, v.receiver.Fields(slot), v.events.Reads())
	v.events.Push(events.Event{Kind: events.Exited, ID: id, Removed: removed})
}
