package rendezvous

import (
	"cmp"
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
)

// EntityConfig bounds what each viewer is sent of a room's entities, apart from
// what it is sent of players. Lengths are in the game's units. Its zero value works.
type EntityConfig struct {
	// Radius is how far entities are shown, unless the viewer's own view radius
	// is less. Zero means 96 m.
	Radius float64
	// MaxShown is the most that one viewer is shown, nearest first: at most
	// 8,192. Zero means 512.
	MaxShown int
	// FeedLimit is the most bytes a second sent to one viewer. Under it, far
	// entities slow down first. Zero means 48,000.
	FeedLimit int
	// Rate is how often a moving entity is sent, in Hz: at most 30. Zero means 30.
	Rate float64
	// FullRateRadius is how far Rate holds. Beyond it, the rate falls with the
	// square of the distance, down to 1 Hz. Zero means 64 m.
	FullRateRadius float64
	// WakeChunks is how many chunks from a player's own are awake, in each
	// direction along the ground. A chunk is 32 m square. Zero means 3.
	WakeChunks int
}

func (e *EntityConfig) check() error {
	return cmp.Or(
		within("Room.Entities.Radius", e.Radius, 0, 1e12),
		within("Room.Entities.MaxShown", float64(e.MaxShown), 0, entity.MaxLimit),
		within("Room.Entities.FeedLimit, in bytes a second", float64(cmp.Or(e.FeedLimit, 1500)), 1500, 1e9),
		within("Room.Entities.Rate", cmp.Or(e.Rate, 1), 0.01, entity.MaxRate),
		within("Room.Entities.FullRateRadius", e.FullRateRadius, 0, 1e12),
		within("Room.Entities.WakeChunks", float64(e.WakeChunks), 0, 64),
	)
}

func (e *EntityConfig) limits(space predict.Space) entity.Limits {
	return entity.Limits{
		Radius: space.ToMetres(e.Radius), Count: e.MaxShown, Budget: e.FeedLimit,
		Rate: e.Rate, FullRateRadius: space.ToMetres(e.FullRateRadius),
	}
}

// replicaSlack is how much later than a tick its moves may reach another node.
const replicaSlack = 2 * clusterTick

type entityScratch struct {
	out    entity.Output
	near   []*entity.Entity
	record []byte
}

type roomEntities struct {
	world  *entity.World // nil until the first spawn
	told   entity.Version
	wokeAt time.Duration
}

type sessionEntities struct {
	sender  *entity.Sender // nil while the room has no world
	remarks *remarks       // nil until the server makes one in a room with a world
	begun   bool
}

// entityWorld returns the room's entities, making a place for them if need be.
func (r *Room) entityWorld() *entity.World {
	if r.entities.world == nil {
		r.entities.world = entity.NewWorld(entity.Config{WakeChunks: r.cfg.Entities.WakeChunks, Rules: r.talk.rules})
		r.entities.wokeAt, r.core.roomsAt = host.Never, r.core.now
	}
	return r.entities.world
}

// wakeEntities finds what is awake, once for each instant however often it is asked.
func (r *Room) wakeEntities() {
	w := r.entities.world
	if r.entities.wokeAt == r.core.now {
		return
	}
	r.entities.wokeAt = r.core.now
	w.Sleep()
	for _, p := range r.players {
		if p.placed && p.Connected() {
			w.WakeAround(p.sample.Pos.Vec())
		}
		if s := p.session; s != nil && s.feed.hasCamera {
			w.WakeAround(s.feed.camera)
		}
	}
}

// ticks reports whether tick should be called.
func (r *Room) ticks() bool { return r.core.cfg.Hooks.Tick != nil || r.entities.world != nil }

func (r *Room) tick(elapsed time.Duration) {
	if hook := r.core.cfg.Hooks.Tick; hook != nil && r.runsGame() {
		hook(r, elapsed)
	}
	if w := r.entities.world; w != nil {
		period := time.Duration(float64(time.Second) / r.cfg.TickRate)
		if !r.runsGame() {
			period += replicaSlack
		}
		w.Tick(r.Now(), period)
	}
	r.entitiesChanged()
}

// entitiesChanged has the viewers served whom the changes since the last call may concern.
func (r *Room) entitiesChanged() {
	w := r.entities.world
	if w == nil || w.Version() == r.entities.told {
		return
	}
	r.entities.told = w.Version()
	for _, p := range r.players {
		if s := p.session; s != nil && (s.entities.sender == nil || s.entities.sender.Affected(s.viewpoint())) {
			r.core.wheel.set(s, r.core.now)
		}
	}
}

// serveEntities sends a viewer what is due, and returns when more may be.
func (c *core) serveEntities(s *session) time.Duration {
	r, e, sc := s.player.room, &s.entities, &c.entities
	first := !e.begun
	if e.begun = true; r.entities.world == nil {
		if first { // it may still be showing those of the server it had before
			c.sendEntityRecord(s, wire.TypeKeyframe, entity.NoEntities())
		}
		return host.Never
	}
	if e.sender == nil {
		e.sender = entity.NewSender(r.entities.world, r.cfg.Entities.limits(c.cfg.Space))
		if !first {
			e.sender.FromStart()
		} else if s.feed.again {
			e.sender.Resume()
		}
	}
	if e.remarks != nil {
		e.sender.SetPending(e.remarks.oldest(&s.player.talk.messages))
	}
	e.sender.SetRoundTrip(s.control.RTT())
	e.sender.SetViewRadius(s.feed.view.Radius)
	next := e.sender.Flush(c.now, s.viewpoint(), &sc.out)
	c.sendEntityRecord(s, wire.TypeRemoved, sc.out.Removed)
	c.sendEntityRecord(s, wire.TypeKept, sc.out.Kept)
	c.sendEntityRecord(s, wire.TypeKeyframe, sc.out.Keyframe)
	// Frames leave now, outside the limit of the player feed.
	for i, frame := range sc.out.Frames {
		b := c.beginPacket(s)
		if removals := sc.out.Removals[i]; len(removals) > 0 {
			b = wire.AppendRecord(b, wire.TypeRemovals, removals)
		}
		c.endPacket(s, wire.AppendRecord(b, wire.TypeEntities, frame))
	}
	return next
}

// sendEntityRecord sends a control record, unless its body is empty.
func (c *core) sendEntityRecord(s *session, t wire.Type, body []byte) {
	if sc := &c.entities; len(body) > 0 {
		sc.record = wire.AppendRecord(sc.record[:0], t, body)
		c.sendBatch(s, sc.record, false)
	}
}

// announce queues an action of the server's for a viewer.
func (c *core) announce(s *session, record []byte) {
	switch {
	case s.player.room.entities.world == nil:
		c.post(s, record, false, true)
	case s.entities.remark().addAction(c.now, record):
		c.wheel.set(s, c.now)
	default:
		c.stats.Dropped.Limited++
	}
}

func (c *core) receiveEntityAck(s *session, body []byte) error {
	if s.entities.sender == nil {
		return entity.ErrMalformed
	}
	return s.entities.sender.Ack(c.now, body)
}
