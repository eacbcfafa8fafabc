package entity

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/throngnet/throng/internal/binread"
	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/predict"
)

// ackEvery spaces acks out, since they share the peer's packet budget.
const ackEvery = 125 * time.Millisecond

// Slot is a small number that names an entity at a receiver, from Appeared to
// Gone. It lasts through keyframes and reconnections, and is then used again.
type Slot int

// Sample is an entity's state at a moment.
type Sample struct {
	State predict.State
	At    game.RoomTime
	// Teleports changes, and Snap is set, where the entity must not glide.
	Teleports uint8
	Snap      bool
}

// Sink is told of each change that a receiver applies. It may read from the receiver
// during a call.
type Sink interface {
	// Appeared comes with the entity's fields in place.
	Appeared(slot Slot, id game.ID, kind Kind, s Sample)
	Moved(slot Slot, s Sample)
	FieldChanged(slot Slot, name string)
	// Gone may keep the entity's fields. removed tells a removal from leaving the view.
	Gone(slot Slot, id game.ID, removed bool)
}

type shown struct {
	id      game.ID // zero while free
	kind    Kind
	place   int  // in Receiver.places, or -1 until a keyframe confirms it
	removed bool // Removed has named it, ahead of a keyframe
	keptIn  int  // 1 + the place that Kept gave it, ahead of a keyframe; or 0
	pose    pose
	fields  fields.Set
}

// place is the receiver's record of one of the sender's slots. Those change at each
// keyframe, whereas a [Slot] does not.
type place struct {
	seq       uint64 // of the newest frame that had a record for it
	fieldsSeq uint64 // of the newest that set its fields
	slot      Slot
	taken     bool
}

// Receiver rebuilds the entities that a Sender shows. The zero value is ready.
type Receiver struct {
	shown  []shown
	free   []Slot
	byID   map[game.ID]Slot
	places []place
	names  []string

	removalsOf uint64            // the frame that removals applies to
	removals   [maxGone / 8]byte // bit n: its nth gone record is a removal

	key     uint64 // the keyframe that frames build on; zero before the first
	newest  uint64
	missing uint64 // bit n: frame newest-n has not come
	owed    int    // frames since the last ack
	ackAt   time.Duration
}

// Len returns the number of entities.
func (r *Receiver) Len() int { return len(r.byID) }

// Find returns an entity's slot.
func (r *Receiver) Find(id game.ID) (Slot, bool) {
	slot, ok := r.byID[id]
	return slot, ok
}

// Fields returns an entity's fields, for reading until the receiver next changes.
func (r *Receiver) Fields(slot Slot) *fields.Set { return &r.shown[slot].fields }

// Reconnect says that a new connection begins. Entities stay until its first
// keyframe, which sweeps away those that it lacks.
func (r *Receiver) Reconnect() {
	r.key, r.owed, r.places, r.removalsOf = 0, 0, r.places[:0], 0
	for i := range r.shown {
		r.shown[i].place = -1
	}
}

// Clear removes every entity, and ignores frames until the next keyframe.
func (r *Receiver) Clear(sink Sink) {
	r.Reconnect()
	r.sweep(sink)
}

// sweep removes what no keyframe has confirmed.
func (r *Receiver) sweep(sink Sink) {
	for i := range r.shown {
		e := &r.shown[i]
		if e.id != 0 && e.place < 0 {
			r.remove(Slot(i), e.removed, sink)
		}
		e.removed, e.keptIn = false, 0
	}
}

// Kept takes an Output.Kept.
func (r *Receiver) Kept(b []byte) error {
	in := binread.New(b)
	for in.More() {
		place := in.Uvarint(maxSlots - 1)
		if slot, ok := r.byID[readID(&in)]; ok {
			r.shown[slot].keptIn = int(place) + 1
		}
	}
	return in.Check(ErrMalformed)
}

// placeKept confirms the entities that Kept named.
func (r *Receiver) placeKept() {
	for i := range r.shown {
		if e := &r.shown[i]; e.keptIn > 0 && e.place < 0 {
			if p := r.place(e.keptIn - 1); !p.taken {
				e.place, p.slot, p.taken = e.keptIn-1, Slot(i), true
			}
		}
	}
}

// place returns a slot of the sender's, making it if need be.
func (r *Receiver) place(i int) *place {
	for len(r.places) <= i {
		r.places = append(r.places, place{})
	}
	return &r.places[i]
}

// Removed takes an Output.Removed.
func (r *Receiver) Removed(b []byte) error {
	in := binread.New(b)
	for in.More() {
		if slot, ok := r.byID[readID(&in)]; ok {
			r.shown[slot].removed = true
		}
	}
	return in.Check(ErrMalformed)
}

// Removals takes one of Output.Removals.
func (r *Receiver) Removals(b []byte) error {
	in := binread.New(b)
	r.removalsOf, r.removals = in.Uvarint(math.MaxInt64), [maxGone / 8]byte{}
	copy(r.removals[:], in.Rest())
	return in.Check(ErrMalformed)
}

// Keyframe takes an Output.Keyframe.
func (r *Receiver) Keyframe(b []byte, sink Sink) error {
	seq, millis, in, err := open(b, MaxKeyframe)
	if err != nil {
		return err
	}
	r.Reconnect()
	r.key, r.newest, r.missing = seq, seq, 0
	if seq > 0 {
		r.owed, r.ackAt = 1, 0 // the sender waits for this ack
	}
	err = r.apply(seq, millis, in, sink)
	r.placeKept()
	r.sweep(sink)
	return err
}

// Frame takes one of Output.Frames, in any order and any number of times.
func (r *Receiver) Frame(b []byte, sink Sink) error {
	seq, millis, in, err := open(b, MaxFrame)
	if err != nil || r.key == 0 || seq <= r.key {
		return err
	}
	if back := r.newest - seq; seq <= r.newest && (back >= window || r.missing>>back&1 == 0) {
		return nil
	}
	if err := r.apply(seq, millis, in, sink); err != nil {
		return err
	}
	if seq > r.newest {
		r.missing = ^(^r.missing << (seq - r.newest))
		r.newest = seq
	}
	r.missing &^= 1 << (r.newest - seq)
	r.owed++
	return nil
}

// open reads a header, and checks the form of every record behind it.
func open(b []byte, most int) (seq uint64, millis int64, records binread.Reader, err error) {
	if len(b) > most {
		return 0, 0, records, fmt.Errorf("%w: %d bytes, and the most is %d", ErrMalformed, len(b), most)
	}
	in := binread.New(b)
	seq = in.Uvarint(math.MaxInt64)
	millis = int64(in.Uvarint(uint64(maxMillis)))
	records = in
	var rec record
	for next := uint64(0); in.More(); next++ {
		if next += in.Uvarint(maxSlots); next >= maxSlots {
			in.Fail("a slot is out of range")
		}
		rec.read(&in, millis)
	}
	return seq, millis, records, in.Check(ErrMalformed)
}

func (r *Receiver) apply(seq uint64, millis int64, in binread.Reader, sink Sink) error {
	var rec record
	gone := 0
	for i := 0; in.More(); i++ {
		i += int(in.Uvarint(maxSlots))
		if rec.read(&in, millis); rec.parts&partAdd != 0 && len(rec.fields) == 0 {
			rec.fields = noFields
		}
		removed := false
		if rec.parts == partGone {
			removed = seq == r.removalsOf && gone < maxGone && r.removals[gone/8]>>(gone%8)&1 != 0
			gone++
		}
		p := r.place(i)
		if p.seq > seq {
			// A newer record held all that this one does, but perhaps for its fields.
			if p.fieldsSeq > seq || !p.taken || len(rec.fields) == 0 {
				continue
			}
			rec = record{fields: rec.fields}
		}
		if p.seq = max(p.seq, seq); len(rec.fields) > 0 || rec.parts == partGone {
			p.fieldsSeq = seq
		}
		if err := r.take(i, &rec, removed, sink); err != nil {
			return err
		}
	}
	return nil
}

func (r *Receiver) take(i int, rec *record, removed bool, sink Sink) error {
	p, add := &r.places[i], rec.parts&partAdd != 0
	if p.taken && (rec.parts == partGone || add && r.shown[p.slot].id != rec.id) {
		r.remove(p.slot, removed, sink)
	}
	fresh := false
	switch {
	case rec.parts == partGone:
		return nil
	case add:
		fresh = r.bind(i, rec, sink)
	case !p.taken:
		return fmt.Errorf("%w: a delta for the empty slot %d", ErrMalformed, i)
	}
	e := &r.shown[p.slot]
	old := e.pose
	e.pose = rec.onto(old)
	var err error
	if r.names = r.names[:0]; len(rec.fields) > 0 {
		r.names, err = e.fields.Apply(rec.fields, r.names)
	}
	sample := Sample{State: e.pose.state(), At: e.pose.stamp(), Teleports: e.pose.teleports, Snap: fresh || e.pose.teleports != old.teleports}
	if fresh {
		sink.Appeared(p.slot, e.id, e.kind, sample)
		return err
	}
	if e.pose != old {
		sink.Moved(p.slot, sample)
	}
	for _, name := range r.names {
		sink.FieldChanged(p.slot, name)
	}
	return err
}

var noFields = new(fields.Set).Public()

// bind puts an added entity in place i, and reports whether it is new here.
func (r *Receiver) bind(i int, rec *record, sink Sink) (fresh bool) {
	slot, known := r.byID[rec.id]
	if known && r.shown[slot].kind != rec.kind {
		r.remove(slot, false, sink)
		known = false
	}
	if !known {
		if n := len(r.free); n > 0 {
			slot, r.free = r.free[n-1], r.free[:n-1]
		} else {
			slot, r.shown = Slot(len(r.shown)), append(r.shown, shown{})
		}
		if r.byID == nil {
			r.byID = map[game.ID]Slot{}
		}
		r.byID[rec.id], r.shown[slot] = slot, shown{id: rec.id, kind: rec.kind, place: -1}
	}
	if old := r.shown[slot].place; old >= 0 {
		r.places[old].taken = false
	}
	r.shown[slot].place, r.places[i].slot, r.places[i].taken = i, slot, true
	return !known
}

func (r *Receiver) remove(slot Slot, removed bool, sink Sink) {
	e := &r.shown[slot]
	sink.Gone(slot, e.id, removed)
	if e.place >= 0 {
		r.places[e.place].taken = false
	}
	delete(r.byID, e.id)
	*e = shown{}
	r.free = append(r.free, slot)
}

// AckSize returns the bytes of the ack that is owed, or zero. Where a packet to
// the server is leaving anyway, the ack should ride on it.
func (r *Receiver) AckSize() int {
	if r.owed == 0 {
		return 0
	}
	var buf [MaxAck]byte
	return len(r.appendAck(buf[:0]))
}

// AckAt returns when an ack deserves a packet of its own: an instant that may
// be past, or host.Never. That is at most eight times a second, unless frames
// come at over 256 a second.
func (r *Receiver) AckAt() time.Duration {
	switch {
	case r.owed == 0:
		return host.Never
	case r.owed >= window/2:
		return 0
	}
	return r.ackAt
}

// MaxAck is the most bytes that AppendAck appends. Most acks take four or five.
const MaxAck = 3 * binary.MaxVarintLen64

// AppendAck appends an ack for Sender.Ack, to be sent unreliably.
func (r *Receiver) AppendAck(now time.Duration, dst []byte) []byte {
	r.owed, r.ackAt = 0, now+ackEvery
	return r.appendAck(dst)
}

func (r *Receiver) appendAck(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, r.key)
	dst = binary.AppendUvarint(dst, r.newest-r.key)
	return binary.AppendUvarint(dst, r.missing)
}
