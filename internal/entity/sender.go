package entity

import (
	"cmp"
	"encoding/binary"
	"math"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

const (
	// MaxFrame is the most bytes in a frame.
	MaxFrame = 1100
	// MaxKeyframe is the most bytes in a keyframe. What does not fit follows in frames.
	MaxKeyframe = 60_000
	// MaxLimit is the most entities that a viewer can be shown.
	MaxLimit = 8192
	// MaxRate is the most updates a second of one entity.
	MaxRate = 30

	maxSlots      = 2 * MaxLimit // a slot stays taken until its removal is acknowledged
	window        = 64           // frames that an ack can speak of
	keyframeAfter = 2 * time.Second
	flushEvery    = 40 * time.Millisecond // a little slower than ticks, so that they set the beat
	frameOverhead = 64                    // what the layers below add to a frame, for the budget
	maxHeader     = 2 * binary.MaxVarintLen64
	maxGap        = 2 // bytes of a slot's distance from the one before
)

// Limits bounds what one viewer is sent. Zero fields take their defaults.
type Limits struct {
	Radius float64 // metres within which entities are shown; 96
	Count  int     // the most shown at once; 512
	Budget int     // bytes a second, headers included; 48,000
	Rate   float64 // updates a second of a near entity; MaxRate
	// FullRateRadius is how far Rate holds; 64. Beyond it the rate falls with
	// the square of the distance, to no less than once a second.
	FullRateRadius float64
}

func (l Limits) filled() Limits {
	return Limits{
		Radius:         cmp.Or(l.Radius, 96),
		Count:          min(cmp.Or(l.Count, 512), MaxLimit),
		Budget:         cmp.Or(l.Budget, 48_000),
		Rate:           min(cmp.Or(l.Rate, MaxRate), MaxRate),
		FullRateRadius: cmp.Or(l.FullRateRadius, 64),
	}
}

// mark is a moment in an entity's life. The zero value is before its spawn.
type mark struct {
	version  Version
	odometer odometer
	fields   fields.Version
}

func markOf(e *Entity) mark { return mark{e.version, e.odometer, e.fields.Version()} }

// slot is what a sender knows of one entity at its viewer.
type slot struct {
	id       game.ID // zero while free
	leaving  bool
	chosen   bool   // during a ranking
	since    uint64 // frames before this one spoke of an earlier tenancy
	acked    mark
	sent     mark
	sentAt   time.Duration
	fieldsAt time.Duration // when a record last held its fields
	distance float32
}

func (m *mark) advance(to mark) {
	if to.version > m.version {
		m.version, m.odometer = to.version, to.odometer
	}
	m.fields = max(m.fields, to.fields)
}

func (sl *slot) noteSent(now time.Duration, m mark) {
	if sl.sentAt = now; m.fields != 0 {
		sl.fieldsAt = now
	}
	sl.sent.advance(m)
}

// goneVersion stands in a mark for the removal.
const goneVersion Version = math.MaxUint64

type carried struct {
	slot uint16
	mark mark
}

// flight is a frame that awaits its ack.
type flight struct {
	seq     uint64 // zero once acknowledged
	at      time.Duration
	records []carried
}

// Output is what one Flush gives. Use one for all viewers: its memory is reused,
// and its contents are valid until the next Flush.
type Output struct {
	// Keyframe, unless empty, must reach Receiver.Keyframe reliably and in order.
	Keyframe []byte
	// Frames go to Receiver.Frame unreliably, each in a datagram of its own.
	Frames [][]byte
	arena  []byte
}

// Sender keeps one viewer up to date over one connection. A viewer who resumes
// gets a new one, which starts with a keyframe.
type Sender struct {
	world  *World
	limits Limits
	radius float64 // the lesser of the limit and the viewer's own

	slots []slot
	free  []uint16
	known map[game.ID]uint16

	rankedAt   time.Duration
	rankedFrom predict.Vec3
	arrived    uint64

	seq      uint64 // the last frame's
	key      uint64 // the last keyframe's seq; zero where one is due
	keyed    bool   // it is acknowledged
	flights  [window]flight
	waiting  bool          // something sent is not acknowledged
	heardAt  time.Duration // of the last ack, or when the wait began
	sentAt   time.Duration
	rtt      time.Duration // smoothed, with the viewer's delay in acknowledging
	credit   float64       // bytes
	creditAt time.Duration
	settled  Version // the world's version when nothing was left to do
	idle     bool
}

// NewSender returns a sender whose first Flush gives a keyframe.
func NewSender(w *World, limits Limits) *Sender {
	limits = limits.filled()
	return &Sender{world: w, limits: limits, radius: limits.Radius, known: map[game.ID]uint16{}, rtt: 200 * time.Millisecond}
}

// SetViewRadius narrows the view to what the viewer asks for. Zero is no limit.
func (s *Sender) SetViewRadius(metres float64) {
	s.radius = min(s.limits.Radius, cmp.Or(metres, s.limits.Radius))
}

// Concerned reports whether a change to the world may need a Flush for a viewer
// at pos. It is false for one with nothing around it.
func (s *Sender) Concerned(pos predict.Vec3) bool { return len(s.known) > 0 || s.arrivalNear(pos) }

// Flush fills out with what is due to a viewer at pos. Call it after each tick
// of the game, and at the time that it returns.
func (s *Sender) Flush(now time.Duration, pos predict.Vec3, out *Output) time.Duration {
	switch s.flush(now, pos, out); {
	case len(s.known) == 0:
		return now + rankEvery
	case s.idle:
		return now + 2*flushEvery
	}
	return now + flushEvery
}

func (s *Sender) flush(now time.Duration, pos predict.Vec3, out *Output) {
	out.Keyframe, out.Frames, out.arena = out.Keyframe[:0], out.Frames[:0], out.arena[:0]
	budget := float64(s.limits.Budget)
	s.credit = min(s.credit+budget*(now-s.creditAt).Seconds(), max(budget/8, MaxFrame+frameOverhead))
	s.creditAt = now
	if s.key == 0 || s.keyed && s.waiting && s.sentAt-s.heardAt >= keyframeAfter {
		s.keyframe(now, pos, out)
		return
	}
	if !s.keyed {
		// The keyframe will arrive, but its ack may not. An empty frame asks again.
		if now-s.sentAt >= s.patience() {
			s.seq++
			s.sentAt = now
			out.arena = s.appendHeader(out.arena)
			out.Frames = append(out.Frames, out.arena)
		}
		return
	}
	if s.rankingDue(now, pos) {
		s.rank(now, pos)
	}
	if !s.idle || s.settled != s.world.version {
		s.pack(now, s.choose(now), out)
	}
}

// patience is how long news goes unacknowledged before it is sent again.
func (s *Sender) patience() time.Duration { return s.rtt + s.rtt/4 + ackEvery }

func (s *Sender) appendHeader(b []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(b, s.seq), uint64(s.world.millis))
}

// NoEntities returns the keyframe for a viewer that has no Sender. It empties
// the receiver, and draws no ack.
func NoEntities() []byte { return []byte{0, 0} }

// keyframe starts afresh, with the nearest entities in the lowest slots.
func (s *Sender) keyframe(now time.Duration, pos predict.Vec3, out *Output) {
	s.slots, s.free = s.slots[:0], s.free[:0]
	clear(s.known)
	for i := range s.flights {
		s.flights[i].seq = 0
	}
	s.rank(now, pos)
	s.seq++
	s.key, s.keyed, s.sentAt = s.seq, false, now
	b := s.appendHeader(out.Keyframe)
	for i := range s.slots {
		if len(b)+MaxFrame > MaxKeyframe {
			break
		}
		sl := &s.slots[i]
		e := s.world.Get(sl.id)
		b, sl.sent = s.appendNews(append(b, 0), now, sl, e)
		// No frame builds on this until the viewer has acknowledged it.
		sl.acked, sl.sentAt = sl.sent, now
	}
	out.Keyframe = b
	// It travels within the reliable connection's own pace, and must not freeze
	// what it has just shown.
	s.credit = max(s.credit-float64(len(b)), 0)
}

// pack cuts the chosen records into frames.
func (s *Sender) pack(now time.Duration, due []news, out *Output) {
	for len(due) > 0 {
		s.seq++
		f := &s.flights[s.seq%window]
		f.seq, f.at, f.records = s.seq, now, f.records[:0]
		start, next := len(out.arena), uint16(0)
		b := s.appendHeader(out.arena)
		for ; len(due) > 0 && len(b)-start+maxGap+due[0].end-due[0].start <= MaxFrame; due = due[1:] {
			n := &due[0]
			b = binary.AppendUvarint(b, uint64(n.slot-next))
			b = append(b, s.world.scratch.records[n.start:n.end]...)
			next = n.slot + 1
			s.slots[n.slot].noteSent(now, n.mark)
			f.records = append(f.records, carried{n.slot, n.mark})
		}
		out.arena, out.Frames = b, append(out.Frames, b[start:len(b):len(b)])
		s.credit -= float64(len(b) - start + frameOverhead)
		if s.sentAt = now; !s.waiting {
			s.waiting, s.heardAt = true, now
		}
	}
}

// Ack takes what Receiver.AppendAck wrote.
func (s *Sender) Ack(now time.Duration, ack []byte) error {
	in := reader{b: ack}
	key := in.uvarint("an ack's keyframe", s.seq)
	newest := key + in.uvarint("an ack's frame", s.seq-key)
	missing := in.uvarint("an ack's losses", math.MaxUint64)
	if in.err != nil || key != s.key {
		return in.err
	}
	if !s.keyed {
		s.keyed, s.waiting = true, false
	}
	// Oldest first, so that marks only move forward.
	for back := min(newest-key, window); back > 0; back-- {
		seq := newest - back + 1
		f := &s.flights[seq%window]
		if f.seq != seq || missing>>(back-1)&1 != 0 {
			continue
		}
		for _, c := range f.records {
			s.acknowledge(seq, c)
		}
		if f.seq, s.waiting = 0, false; seq == newest {
			s.rtt += (min(now-f.at, time.Second) - s.rtt) / 8
		}
	}
	return nil
}

func (s *Sender) acknowledge(seq uint64, c carried) {
	switch sl := &s.slots[c.slot]; {
	case sl.id == 0 || seq < sl.since:
	case c.mark.version == goneVersion:
		delete(s.known, sl.id)
		*sl = slot{}
		s.free = append(s.free, c.slot)
	default:
		sl.acked.advance(c.mark)
	}
}
