package feed

import (
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/wire"
)

// entityStream is a viewer's share of its room's entities.
type entityStream struct {
	sender *entity.Sender // nil until an entity has been near
	begun  bool
	// After a time far from entities, the sender is yet to be told up to when none was near.
	approached bool
	since      entity.Version
}

// EntitySender returns what replicates entities to the viewer, or nil if nothing does yet.
func (f *Feed) EntitySender() *entity.Sender { return f.entities.sender }

// NoteEvent says that the server has an action or a message for the viewer, which must
// follow the entities spawned so far.
func (f *Feed) NoteEvent() {
	if f.player.Room().Entities().Refile(); f.entities.sender != nil && !f.view.FarFromEntities() {
		f.entities.sender.NoteEvent()
	}
}

// EntitiesNear has a viewer served who was far from all entities up to a version.
func (f *Feed) EntitiesNear(since entity.Version) {
	f.entities.approached, f.entities.since = true, since
	f.conn.Timer.Set(f.lane.Pace.Now)
}

// FreeOfEntities reports whether the viewer shows no entity, and is owed nothing about one.
func (f *Feed) FreeOfEntities() bool {
	if e := &f.entities; e.sender != nil {
		return e.sender.Empty() && !e.approached
	}
	// One who returns is told which of its entities were removed meanwhile.
	return !f.entities.approached && (f.entities.begun || !f.returning)
}

// EntitiesChanged has the viewer served if the latest changes may concern it.
func (f *Feed) EntitiesChanged() {
	if s := f.entities.sender; s == nil || s.Affected(f.view.Viewpoint()) {
		f.conn.Timer.Set(f.lane.Pace.Now)
	}
}

// ServeEntities queues the control records about entities that are due. It returns the
// frames that should leave now, or nil, and when more may be due. Pending gives the time
// of the oldest event that the viewer must get before an entity's exit.
func (f *Feed) ServeEntities(pending func() time.Duration) (*entity.Output, time.Duration) {
	if !f.started {
		return nil, host.Never
	}
	send := func(t wire.Type, body []byte) {
		if len(body) > 0 {
			f.lane.record = wire.AppendRecord(f.lane.record[:0], t, body)
			f.send(f.lane.record, false)
		}
	}
	e, entities, out := &f.entities, f.player.Room().Entities(), &f.lane.entities
	first := !e.begun
	if e.begun = true; f.view.FarFromEntities() {
		if first { // It may still be showing those of the server that it had before.
			send(wire.TypeKeyframe, entity.NoEntities())
		}
		return nil, host.Never
	}
	if e.sender == nil {
		if e.sender = entities.NewSender(&f.lane.entityScratch); first && f.returning {
			e.sender.Resume()
		}
	}
	if e.approached && !first {
		e.sender.From(e.since)
	}
	e.approached = false
	e.sender.SetPending(pending())
	e.sender.SetRoundTrip(f.conn.Control.RTT())
	e.sender.SetViewRadius(f.view.Settings().Radius)
	next := e.sender.Flush(f.lane.Pace.Now, f.view.Viewpoint(), out)
	send(wire.TypeRemoved, out.Removed)
	send(wire.TypeKept, out.Kept)
	send(wire.TypeKeyframe, out.Keyframe)
	return out, next
}
