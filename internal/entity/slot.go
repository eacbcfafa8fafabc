package entity

import (
	"math"
	"time"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
)

// mark is a version of an entity, as far as a viewer has been sent or has acknowledged it.
// The zero value is before its spawn.
type mark struct {
	version  Version
	odometer odometer
	fields   fields.Version
}

func markOf(e *Entity) mark { return mark{e.version, e.odometer, e.fields.Version()} }

// slot is what a sender knows of one entity at its viewer.
type slot struct {
	id       game.ID // zero while free
	chosen   bool    // during a ranking
	told     bool    // the viewer may have heard of it
	leaving  bool    // it is removed or out of view, since leftAt
	closing  bool    // and the viewer is being told so
	due      bool    // a record has been waiting since dueAt
	distance float32
	since    uint64  // frames before this one refer to the slot's previous use
	last     *Entity // as it was when it was removed
	acked    mark
	sent     mark
	sentAt   time.Duration
	fieldsAt time.Duration // when a record last held its fields

	admittedAt, leftAt, dueAt time.Duration
}

// needsFinalState reports whether the viewer may lack a removed entity's spawn or its
// final fields.
func (sl *slot) needsFinalState() bool {
	return sl.last != nil && (sl.acked.version == 0 || sl.last.fields.Changed(sl.acked.fields, fields.All))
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
	sl.told, sl.due = true, false
	sl.sent.advance(m)
}

// goneVersion stands in a mark for the removal.
const goneVersion Version = math.MaxUint64
