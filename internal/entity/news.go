package entity

import (
	"cmp"
	"slices"
	"time"

	"github.com/throngnet/throng/internal/fields"
)

// appendNews appends all that has happened to e since the acknowledged mark, and
// returns the mark that this brings the viewer to. Fields can be large, so they
// are not repeated while in flight, and the mark then has none.
func (s *Sender) appendNews(b []byte, now time.Duration, sl *slot, e *Entity) ([]byte, mark) {
	if sl.leaving {
		return (&record{parts: partGone}).append(b, 0), mark{version: goneVersion}
	}
	r, m := record{}, markOf(e)
	if sl.acked.version == 0 {
		r = whole(e)
		if r.fields = e.fields.Public(); len(r.fields) == 1 {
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
	if !s.fieldsDue(now, sl, e) {
		m.fields = 0
	} else {
		buf := &s.world.scratch.fields
		*buf = e.fields.AppendSince((*buf)[:0], sl.acked.fields, fields.All)
		if r.fields = *buf; len(r.fields) > MaxFieldBytes { // with many deletions
			r.fields = e.fields.Public()
		}
	}
	return r.append(b, s.world.millis), m
}

func (s *Sender) fieldsDue(now time.Duration, sl *slot, e *Entity) bool {
	return e.fields.Changed(sl.sent.fields, fields.All) || sl.acked.fields < sl.sent.fields && now-sl.fieldsAt >= s.patience()
}

func (e *Entity) changedSince(v Version) (c parts) {
	for i, part := range tracked {
		if e.changed[i] > v {
			c |= part
		}
	}
	return c
}

// news is a record that is due.
type news struct {
	slot       uint16
	urgency    float32
	start, end int // in scratch.records
	mark       mark
}

// scratch is memory that no sender needs between flushes.
type scratch struct {
	near    []*Entity
	ranks   []rank
	due     []news
	records []byte
	fields  []byte
}

// choose encodes the records that are due and fit the budget, in slot order.
func (s *Sender) choose(now time.Duration) []news {
	sc := &s.world.scratch
	due, records := sc.due[:0], sc.records[:0]
	s.idle, s.settled = true, s.world.version
	for i := range s.slots {
		sl := &s.slots[i]
		if sl.id == 0 {
			continue
		}
		e := s.world.Get(sl.id)
		if e == nil && !sl.leaving {
			s.dismiss(sl)
		} else if !sl.leaving && sl.sent.version != 0 && e.born > sl.sent.version {
			// A replica lost it and got it back, so the marks mean nothing now.
			*sl = slot{id: sl.id, since: s.seq + 1, distance: sl.distance}
		}
		urgency, pending := s.urgency(now, sl, e)
		s.idle = s.idle && !pending
		if urgency > 0 {
			n := news{slot: uint16(i), urgency: urgency, start: len(records)}
			records, n.mark = s.appendNews(records, now, sl, e)
			n.end = len(records)
			due = append(due, n)
		}
	}
	sc.due, sc.records = due, records
	cost := func(bytes int) float64 {
		return float64(bytes + (bytes/MaxFrame+1)*(maxHeader+frameOverhead))
	}
	// More frames at once would outrun the window of acks.
	credit := min(s.credit, window/4*MaxFrame)
	if cost(len(records)+len(due)) <= credit {
		return due
	}
	slices.SortFunc(due, func(a, b news) int { return cmp.Or(cmp.Compare(b.urgency, a.urgency), cmp.Compare(a.slot, b.slot)) })
	bytes := 0
	for i, n := range due {
		if bytes += 1 + n.end - n.start; cost(bytes) > credit {
			due = due[:i]
			break
		}
	}
	slices.SortFunc(due, func(a, b news) int { return cmp.Compare(a.slot, b.slot) })
	return due
}

// urgency is zero where nothing is due, and else grows with waiting and with
// nearness. pending says that something is, or may yet be, due.
func (s *Sender) urgency(now time.Duration, sl *slot, e *Entity) (urgency float32, pending bool) {
	waited := (now - sl.sentAt).Seconds()
	// An event (a spawn, a removal, a field) goes at once; motion keeps its rate.
	var event, motion bool
	switch {
	case sl.leaving:
		event = sl.sent.version != goneVersion
	case sl.sent.version == 0:
		event = true
	case e.version == sl.acked.version && sl.acked.fields == sl.sent.fields:
		return 0, false
	default:
		event, motion = s.fieldsDue(now, sl, e), e.changedSince(sl.sent.version) != 0
	}
	far := float64(sl.distance) / s.limits.FullRateRadius
	period := max(min(far*far/s.limits.Rate, 1), 1/s.limits.Rate)
	weight := 1 / (far + 0.25)
	switch {
	case event:
		return float32((min(waited, 1) + 0.25) * weight), true
	case motion && waited >= period-0.5/MaxRate: // ticks are never exactly a period apart
	case !motion && sl.sent.version == sl.acked.version:
		return 0, sl.acked.fields < sl.sent.fields
	case motion || now-sl.sentAt < s.patience():
		return 0, true
	}
	return float32(waited * weight), true
}
