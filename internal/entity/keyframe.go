package entity

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/ratelimit"
	"github.com/throngnet/throng/predict"
)

// NoEntities returns the keyframe for a viewer that has no Sender. It empties the
// receiver, and is not acknowledged.
func NoEntities() []byte { return []byte{0, 0} }

// keyframe starts afresh, with the nearest entities in the lowest slots.
func (s *Sender) keyframe(now time.Duration, pos predict.Vec3, out *Output) {
	s.keepRemoved(now)
	out.Removed = s.appendRemoved(out.Removed, pos)
	var removed []*Entity // whose last fields the viewer may lack
	for i := range s.slots {
		if sl := &s.slots[i]; sl.told && !sl.closing && sl.last != nil && s.world.Get(sl.id) == nil {
			removed = append(removed, sl.last)
		}
	}
	clear(s.slots)
	s.slots, s.free = s.slots[:0], s.free[:0]
	clear(s.known)
	for i := range s.flights {
		s.flights[i].seq = 0
	}
	s.rank(now, pos)
	for _, e := range removed {
		s.admitRemoved(now, e)
	}
	mayShow := s.key != 0 || s.resumed
	s.seq++
	s.key, s.keyAcked, s.sentAt = s.seq, false, now
	b := s.appendHeader(out.Keyframe)
	for i := range s.slots {
		switch sl := &s.slots[i]; {
		case len(b)+MaxFrame <= MaxKeyframe:
			b, sl.sent = s.appendUpdate(append(b, 0), sl, s.subject(now, sl), true)
			// No frame builds on this until the viewer has acknowledged it.
			sl.acked, sl.sentAt, sl.told = sl.sent, now, true
		case sl.last != nil:
			s.release(uint16(i))
		case mayShow && len(out.Kept) < MaxKeyframe:
			// Its add follows in a frame, and it must not flicker meanwhile.
			out.Kept = binary.LittleEndian.AppendUint64(binary.AppendUvarint(out.Kept, uint64(i)), uint64(sl.id))
			sl.told = true
		}
	}
	out.Keyframe = b
	// The reliable connection paces the keyframe. It uses up the budget but leaves no debt,
	// which would freeze the entities that it has just shown.
	s.budget.Spend(now, ratelimit.Cost(min(len(b), s.credit(now)), s.limits.Budget))
}

// keepRemoved saves removed entities in their slots before their tombstones expire.
func (s *Sender) keepRemoved(now time.Duration) {
	for i := range s.slots {
		if sl := &s.slots[i]; sl.id != 0 {
			s.subject(now, sl)
		}
	}
}

// appendRemoved appends the IDs of the removed entities that the viewer may be showing.
func (s *Sender) appendRemoved(b []byte, pos predict.Vec3) []byte {
	for i := range s.slots {
		if sl := &s.slots[i]; sl.told && s.world.Get(sl.id) == nil && len(b) < 8*maxRemovals {
			b = binary.LittleEndian.AppendUint64(b, uint64(sl.id))
		}
	}
	if s.key != 0 || !s.resumed {
		return b
	}
	for _, r := range slices.Backward(s.world.tombstones.removals) {
		if len(b) < 8*maxListed && (r.always || r.pos.Sub(pos).Len() <= 2*s.radius) && s.world.Get(r.id) == nil {
			b = binary.LittleEndian.AppendUint64(b, uint64(r.id))
		}
	}
	return b
}
