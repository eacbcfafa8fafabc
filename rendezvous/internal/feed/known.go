package feed

import (
	"encoding/binary"
	"math/bits"
	"time"
	"unsafe"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/interest"
	"github.com/throngnet/throng/rendezvous/internal/room"
	"github.com/throngnet/throng/tiers"
)

// known is the players that a viewer knows, each in a numbered slot.
type known struct {
	// A server has thirty million slots, so these take six bytes for each. The wants lie
	// apart, padded to whole words, because they alone are read for every slot.
	wants   []wire.Want
	sent    []sentState // of the last state that was sent
	samples []uint8     // the subject's count of states when that was sent

	backlog []interest.Change // changes to set that the viewer has yet to be sent
	deleted []deletion        // in the order sent
	// These are the last batch that was sent, and the last whose deletions are acknowledged.
	batch, applied wire.BatchNumber

	set interest.Set
}

type sentState struct {
	at    millis
	error room.Odometer
}

// deletion is a slot that stays taken until its viewer has applied a batch.
type deletion struct {
	slot  interest.Slot
	batch wire.BatchNumber
}

// unsent is the want of a slot whose ADD has not been sent, or which is not shown.
const unsent wire.Want = 255

// millis is the low bits of the local clock.
type millis uint16

func millisOf(t time.Duration) millis { return millis(t / time.Millisecond) }

// fit makes room for all the slots of the set.
func (k *known) fit() {
	members := k.set.Entries()
	n := (len(members) + 7) &^ 7
	if n > cap(k.wants) {
		size := (cap(members) + 7) &^ 7
		k.wants, k.sent, k.samples = regrown(k.wants, size), regrown(k.sent, size), regrown(k.samples, size)
	}
	for len(k.wants) < n {
		k.wants, k.sent, k.samples = append(k.wants, unsent), append(k.sent, sentState{}), append(k.samples, 0)
	}
}

func regrown[T any](s []T, size int) []T { return append(make([]T, 0, size), s...) }

func (k *known) noteSent(slot interest.Slot, now millis, s *room.Summary) {
	k.sent[slot], k.samples[slot] = sentState{now, s.Error}, s.Samples
}

// fed appends the slots that a viewer takes from the feed, in a tier or a faster
// one. They lie at random, so it finds them without a branch for each.
func (k *known) fed(dst []interest.Slot, slowest tiers.Tier) []interest.Slot {
	const (
		ones = 0x0101010101010101
		pack = 0x0102040810204080 // gathers the low bits of eight bytes in the top one
	)
	wants := unsafe.Slice((*byte)(unsafe.SliceData(k.wants)), len(k.wants))
	carry := ones * uint64(15-slowest) // takes any slower want to 16
	for first := 0; first < len(wants); first += 64 {
		found := uint64(0)
		for i := 0; i < min(64, len(wants)-first); i += 8 {
			sums := binary.LittleEndian.Uint64(wants[first+i:])&(15*ones) + carry
			found |= (^sums >> 4 & ones * pack >> 56) << (i & 63)
		}
		for ; found != 0; found &= found - 1 {
			dst = append(dst, interest.Slot(first+bits.TrailingZeros64(found)))
		}
	}
	return dst
}

// forget notes that a slot's DELETE is in the batch being written.
func (k *known) forget(slot interest.Slot) {
	k.wants[slot] = unsent
	k.deleted = append(k.deleted, deletion{slot, k.batch + 1})
}

// release frees the slots whose deletion the viewer has applied.
func (k *known) release(worker *interest.Worker, world *interest.World) {
	freed := 0
	for ; freed < len(k.deleted) && !k.applied.Before(k.deleted[freed].batch); freed++ {
		worker.Release(world, &k.set, k.deleted[freed].slot)
	}
	k.deleted = k.deleted[:copy(k.deleted, k.deleted[freed:])]
	if len(k.deleted) == 0 {
		k.applied = k.batch // or it could fall half the counter's range behind
	}
}
