package rendezvous

import (
	"cmp"

	"github.com/throngnet/throng/internal/entity"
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
