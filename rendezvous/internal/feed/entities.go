package feed

import (
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/wire"
)

// entityStream is a viewer's share of its room's entities.
type entityStream struct {
	sender *entity.Sender // nil while the room has no entities
	begun  bool
}

// EntitySender returns what replicates entities to the viewer, or nil if nothing does yet.
func (f *Feed) EntitySender() *entity.Sender { return f.entities.sender }

// EntitiesChanged has the viewer served if the latest changes may concern it.
func (f *Feed) EntitiesChanged() {
	if s := f.entities.sender; s == nil || s.Affected(f.view.Viewpoint()) {
		f.conn.Timer.Set(f.shared.Pace.Now)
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
			f.shared.record = wire.AppendRecord(f.shared.record[:0], t, body)
			f.send(f.shared.record, false)
		}
	}
	e, entities, out := &f.entities, f.player.Room().Entities(), &f.shared.entities
	first := !e.begun
	if e.begun = true; entities.World() == nil {
		if first { // It may still be showing those of the server that it had before.
			send(wire.TypeKeyframe, entity.NoEntities())
		}
		return nil, host.Never
	}
	if e.sender == nil {
		if e.sender = entities.NewSender(); !first {
			e.sender.FromStart()
		} else if f.returning {
			e.sender.Resume()
		}
	}
	e.sender.SetPending(pending())
	e.sender.SetRoundTrip(f.conn.Control.RTT())
	e.sender.SetViewRadius(f.view.Settings().Radius)
	next := e.sender.Flush(f.shared.Pace.Now, f.view.Viewpoint(), out)
	send(wire.TypeRemoved, out.Removed)
	send(wire.TypeKept, out.Kept)
	send(wire.TypeKeyframe, out.Keyframe)
	return out, next
}
