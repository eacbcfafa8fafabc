package rendezvous

import (
	"encoding/binary"
	"math/bits"
	"time"
	"unsafe"

	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

// slots is the feed's state for each slot of a viewer's set. A server has thirty
// million, so they take six bytes each. The wants lie apart, as they alone are read
// for every slot.
type slots struct {
	wants []wire.Want // in whole words
	// Of the last state that was sent:
	sent    []sentState
	samples []uint8
}

type sentState struct {
	at    millis
	drift drift
}

// untold is the want of a slot whose ADD has not been sent, or which is not shown.
const untold wire.Want = 255

// millis is the low bits of the local clock.
type millis uint16

func millisOf(t time.Duration) millis { return millis(t / time.Millisecond) }

// fit makes room for all the slots of a set.
func (s *slots) fit(members []pool.Entry) {
	n := (len(members) + 7) &^ 7
	if n > cap(s.wants) {
		room := (cap(members) + 7) &^ 7
		s.wants, s.sent, s.samples = regrown(s.wants, room), regrown(s.sent, room), regrown(s.samples, room)
	}
	for len(s.wants) < n {
		s.wants, s.sent, s.samples = append(s.wants, untold), append(s.sent, sentState{}), append(s.samples, 0)
	}
}

func regrown[T any](s []T, room int) []T { return append(make([]T, 0, room), s...) }

func (s *slots) noteSent(slot pool.Slot, now millis, u *pulse) {
	s.sent[slot], s.samples[slot] = sentState{now, u.drift}, u.sample
}

// fed appends the slots that a viewer takes from the feed, in a tier or a faster
// one. They lie at random, so it finds them without a branch for each.
func (s *slots) fed(dst []pool.Slot, slowest tiers.Tier) []pool.Slot {
	const (
		ones = 0x0101010101010101
		pack = 0x0102040810204080 // gathers the low bits of eight bytes in the top one
	)
	wants := unsafe.Slice((*byte)(unsafe.SliceData(s.wants)), len(s.wants))
	carry := ones * uint64(15-slowest) // takes any slower want to 16
	for first := 0; first < len(wants); first += 64 {
		found := uint64(0)
		for i := 0; i < min(64, len(wants)-first); i += 8 {
			sums := binary.LittleEndian.Uint64(wants[first+i:])&(15*ones) + carry
			found |= (^sums >> 4 & ones * pack >> 56) << (i & 63)
		}
		for ; found != 0; found &= found - 1 {
			dst = append(dst, pool.Slot(first+bits.TrailingZeros64(found)))
		}
	}
	return dst
}

func (s *slots) prefetch() {
	prefetch.Slice(s.wants)
	prefetch.Slice(s.sent)
	prefetch.Slice(s.samples)
}
