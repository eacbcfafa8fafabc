package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/host"
)

// EntityConfig sets up a room's entities.
type EntityConfig struct{}

func (e *EntityConfig) check() error { return nil }

type (
	entityScratch   struct{}
	roomEntities    struct{}
	sessionEntities struct{}
)

func (r *Room) initEntities() {}

// ticks reports whether tick should be called; set r.core.roomsAt = r.core.now when that turns true.
func (r *Room) ticks() bool { return r.core.cfg.Hooks.Tick != nil }

func (r *Room) tick(elapsed time.Duration) {
	if r.runsGame() {
		r.core.cfg.Hooks.Tick(r, elapsed)
	}
}

// serveEntities runs each time a started session is served, before its control frames leave, and returns when it next wants to.
// Keyframe: c.sendBatch(s, wire.AppendRecord(nil, wire.TypeKeyframe, k), false). Frames: c.sendApart(s, wire.TypeEntities, frame).
func (c *core) serveEntities(s *session) time.Duration { return host.Never }

func (c *core) receiveEntityAck(s *session, body []byte) error { return nil }
