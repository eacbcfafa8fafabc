package wire

import (
	"encoding/binary"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/tiers"
)

// Limits on a View.
const (
	MaxTargets = 8
	MaxHorizon = 1000
)

// View is what a peer wants to see, and how it is seen.
type View struct {
	Spectator bool
	ByRate    bool    // feed each tier at its rate, rather than by error
	Radius    float64 // metres, or 0 for no limit
	Size      float64 // metres from its position to its bounds
	Horizon   int     // players shown in all, or 0 for the pool
	Targets   []game.ID
}

// Append appends the record.
func (v *View) Append(b []byte) []byte {
	b, start := Begin(b, TypeView)
	b = appendLength(appendLength(append(b, bit(v.Spectator, 1)|bit(v.ByRate, 2)), v.Radius), v.Size)
	b = append(binary.AppendUvarint(b, uint64(v.Horizon)), byte(len(v.Targets)))
	for _, id := range v.Targets {
		b = AppendID(b, id)
	}
	return End(b, start)
}

// View takes a View's body into v, whose Targets it uses again.
func (r *Reader) View(v *View) {
	flags := r.Uint8()
	*v = View{Spectator: flags&1 != 0, ByRate: flags&2 != 0, Radius: r.length(), Size: r.length(), Horizon: int(r.Uvarint(MaxHorizon)), Targets: v.Targets[:0]}
	for range r.Uvarint(MaxTargets) {
		v.Targets = append(v.Targets, r.ID())
	}
}

// Want is what a viewer asks of the feed for one player: a tier, or nothing.
type Want uint8

// Direct is the Want of a viewer who has the player by a link.
const Direct Want = 8

// DefaultWant holds for a slot from its Add until the viewer asks for another.
const DefaultWant Want = 7

// Fed is the Want for a tier.
func Fed(t tiers.Tier) Want { return Want(t) }

// Tier is the rate asked for. It means nothing for Direct.
func (w Want) Tier() tiers.Tier { return tiers.Tier(w) }

// BeginAsks starts a record of asks by a viewer who has applied batch "last". It also
// acknowledges the deletions up to that batch. Any ask about a slot's old occupant came
// earlier in the stream, so the server may now reuse the slot.
func BeginAsks(b []byte, last BatchNumber) ([]byte, int) {
	b, start := Begin(b, TypeAsks)
	return binary.BigEndian.AppendUint16(b, uint16(last)), start
}

// AppendAsk appends one ask.
func AppendAsk(b []byte, s Slot, w Want) []byte {
	return binary.BigEndian.AppendUint16(b, uint16(w)<<11|uint16(s))
}

// Ask takes one ask.
func (r *Reader) Ask() (Slot, Want) {
	v := r.Uint16()
	return Slot(v % Slots), min(Want(v>>11), Direct)
}
