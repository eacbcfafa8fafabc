package entity

import (
	"cmp"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/fields"
)

// appendUpdate appends a record of all that has changed in e since the acknowledged mark,
// and returns the mark that the viewer reaches by it. Fields can be large, so they are not
// repeated while in flight. The mark's field version is then zero.
func (s *Sender) appendUpdate(b []byte, sl *slot, e *Entity, withFields bool) ([]byte, mark) {
	if sl.closing {
		return (&record{parts: partGone}).append(b, 0), mark{version: goneVersion}
	}
	r, m := record{}, markOf(e)
	if sl.acked.version == 0 {
		r = fullRecord(e, e.pose)
		if r.fields = s.publicFields(e); len(r.fields) == 1 {
			r.fields = nil
		}
		return r.append(b, s.world.millis), m
	}
	r.pose, r.parts = e.pose, e.changedSince(sl.acked.version)
	if r.parts&partXY != 0 {
		r.parts = r.parts&^partXY | widthFor(e.odometer.pos-sl.acked.odometer.pos)
	}
	if r.parts&partVel != 0 {
		r.parts = r.parts&^partVel | velocityForm(e.odometer.vel-sl.acked.odometer.vel, e.pose.vel)
	}
	if !withFields {
		m.fields = 0
	} else {
		buf := &s.scratch.fields
		*buf = e.fields.AppendSince((*buf)[:0], sl.acked.fields, fields.All)
		if r.fields = *buf; len(r.fields) > MaxFieldBytes { // many deletions can outweigh the whole set
			r.fields = s.publicFields(e)
		}
	}
	return r.append(b, s.world.millis), m
}

// publicFields encodes an entity's fields in the scratch.
func (s *Sender) publicFields(e *Entity) []byte {
	s.scratch.fields = e.fields.AppendAll(s.scratch.fields[:0], fields.All)
	return s.scratch.fields
}

func (s *Sender) fieldsDue(now time.Duration, sl *slot, e *Entity) bool {
	return e.fields.Changed(sl.sent.fields, fields.All) || sl.acked.fields < sl.sent.fields && now-sl.fieldsAt >= s.resendTimeout()
}

func (e *Entity) changedSince(v Version) (c parts) {
	for i, part := range tracked {
		if e.changed[i] > v {
			c |= part
		}
	}
	return c
}

// update is an encoded record that is waiting for a place in a frame.
type update struct {
	slot       uint16
	class      class
	urgency    float32
	start, end int // in scratch.records
	mark       mark
}

// size is about what it takes of a frame.
func (n *update) size() int { return 1 + n.end - n.start }

// Scratch is memory that no sender needs between its calls. Senders that share one take
// turns. The zero value is ready.
type Scratch struct {
	near    []*Entity
	ranks   []rank
	due     []update
	picked  []update
	records []byte
	fields  []byte
}

// encode adds n and its record to the scratch.
func (s *Sender) encode(now time.Duration, n update, e *Entity, repeatFields bool) {
	sc, sl := s.scratch, &s.slots[n.slot]
	n.start = len(sc.records)
	sc.records, n.mark = s.appendUpdate(sc.records, sl, e, !sl.closing && (repeatFields || s.fieldsDue(now, sl, e)))
	n.end = len(sc.records)
	sc.due = append(sc.due, n)
}

// choose encodes the records that are due and fit the budget, in slot order.
func (s *Sender) choose(now time.Duration) []update {
	sc := s.scratch
	s.gather(now)
	// More frames at once would outrun the window of acks.
	credit := min(s.credit(now), window/4*MaxFrame)
	fits := func(bytes int) bool { return bytes+(bytes/MaxFrame+1)*(maxHeader+frameOverhead) <= credit }
	if len(sc.due) == 0 || fits(len(sc.records)+len(sc.due)) {
		s.delayed, s.lag = 0, 0
		return sc.due
	}
	// Wait until the budget allows a fair-sized frame, or headers would take most of it.
	if sc.picked = sc.picked[:0]; credit >= minBurst {
		sc.picked = s.fairQueue.pick(sc.picked, sc.due, fits)
	}
	s.delayed = len(sc.due) - len(sc.picked)
	slices.SortFunc(sc.picked, func(a, b update) int { return cmp.Compare(a.slot, b.slot) })
	return sc.picked
}

// gather encodes every record that is due.
func (s *Sender) gather(now time.Duration) {
	sc := s.scratch
	sc.due, sc.records = sc.due[:0], sc.records[:0]
	s.idle, s.settled, s.lag = true, s.world.version, 0
	spawning := false
	for i := range s.slots {
		sl := &s.slots[i]
		if sl.id == 0 {
			continue
		}
		e := s.subject(now, sl)
		if sl.leaving && !sl.told && (sl.last == nil || now-sl.leftAt > staleAfter) {
			s.release(uint16(i))
			continue
		}
		if sl.leaving && !sl.closing && (e == nil || s.mayClose(now, sl)) {
			sl.closing, sl.since = true, s.seq+1
		}
		class, due, pending := s.classify(now, sl, e)
		s.idle = s.idle && !pending && !sl.leaving
		if !due || !sl.due {
			sl.due, sl.dueAt = due, now
		}
		if due {
			waited := now - sl.dueAt
			spawning = spawning || class == classSpawn
			s.lag = max(s.lag, waited)
			s.encode(now, update{slot: uint16(i), class: class, urgency: s.urgency(class, waited, sl)}, e, false)
		}
	}
	if !spawning {
		s.eventOrder.caughtUp(now)
	}
}

// classify says what kind of record a slot needs, and whether it is due. A
// spawn, a removal or a field is due at once; motion keeps its rate. pending says
// that something is, or may yet be, due.
func (s *Sender) classify(now time.Duration, sl *slot, e *Entity) (c class, due, pending bool) {
	waited := now - sl.sentAt
	lost := waited >= s.resendTimeout()
	switch {
	case sl.closing:
		return classRemoval, sl.sent.version != goneVersion || lost, true
	case sl.sent.version == 0:
		return classSpawn, true, true
	case e.version == sl.acked.version && sl.acked.fields == sl.sent.fields:
		return classMotion, false, false
	case sl.acked.version == 0 && lost:
		return classSpawn, true, true
	case s.fieldsDue(now, sl, e):
		if sl.last != nil {
			return classRemoval, true, true
		}
		return classFields, true, true
	case e.changedSince(sl.sent.version) != 0:
		far := float64(sl.distance) / s.limits.FullRateRadius
		period := max(min(far*far/s.limits.Rate, 1), 1/s.limits.Rate)
		return classMotion, waited.Seconds() >= period-0.5/MaxRate, true // ticks are never exactly a period apart
	case sl.sent.version == sl.acked.version:
		return classMotion, false, sl.acked.fields < sl.sent.fields
	}
	return classMotion, lost, true
}

// urgency orders the updates of one class. It grows with waiting, without a cap, so
// nothing starves. The farthest entity waits at most seven times as long as the nearest
// for motion, and 1.5 times as long for anything else.
func (s *Sender) urgency(c class, waited time.Duration, sl *slot) float32 {
	slowdown := 0.5
	if c == classMotion {
		slowdown = 6
	}
	return float32((waited + flushEvery).Seconds() / (1 + slowdown*min(float64(sl.distance)/s.radius, 1)))
}
