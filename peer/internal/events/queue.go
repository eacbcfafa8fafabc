// Package events holds what has happened until the game reads it.
package events

import (
	"cmp"
	"slices"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/peer/internal/clock"
	"github.com/throngnet/throng/predict"
)

// maxNotices is how many events of each lossy class wait for a game that is not
// reading. It is also the length below which the queue is never compacted.
const maxNotices = 4096

// class says whether an event can be lost. A flood in one class takes no room from another.
type class uint8

const (
	kept class = iota
	notice
	frequent
	classes
)

// Kind has the values of peer.EventKind, where they are described.
type Kind uint8

// The kinds of event.
const (
	Entered Kind = iota + 1
	Exited
	Joined
	Left
	Field
	Action
	Message
	Unconfirmed
	Teleported
	Path
	Misbehaved
	Disconnected
	Reconnected
	Closed
	Cue
	Unreliable
	State
)

// Event is a peer.Event as it waits. Messages never wait here: they stay in their
// channels, where a reader that stalls slows the sender and loses nothing.
type Event struct {
	Kind    Kind // zero once the event has been withdrawn
	Removed bool
	Count   uint8
	// created says that the first change merged into a field event made the
	// field, and deleted that the last one deleted it.
	created, deleted bool
	// listed says that the field is on the roster, so it matters out of view too.
	listed bool

	ID    game.ID
	Time  game.RoomTime
	Name  string
	Data  []byte
	State *predict.State // in the standard space
}

func (e *Event) class() class {
	switch e.Kind {
	case Action, Misbehaved:
		return notice
	case Cue, Unreliable, State:
		return frequent
	}
	return kept
}

// presence is what a game that follows the events believes of one ID.
type presence struct{ inView, onRoster bool }

func (p presence) after(kind Kind) presence {
	switch kind {
	case Entered:
		p.inView = true
	case Exited:
		p.inView = false
	case Joined:
		p.onRoster = true
	case Left:
		p = presence{}
	}
	return p
}

type fieldKey struct {
	id   game.ID
	name string
}

// Queue holds events until the game reads them. Its length is bounded by
// what the game knew at its last read and what there is to know now, however
// much has happened in between.
type Queue struct {
	clock *clock.Clock

	events []Event
	fields map[fieldKey]int     // where each field's event is waiting
	told   map[game.ID]presence // as of the last read

	waiting   [classes]int
	oldest    [classes]int // no event of the class comes before this place
	compacted int          // the length after the last compaction

	dropped uint64
	reads   uint64
}

// NewQueue returns an empty queue.
func NewQueue(c *clock.Clock) *Queue {
	return &Queue{clock: c, told: map[game.ID]presence{}}
}

// Dropped counts the events that were lost.
func (q *Queue) Dropped() uint64 { return q.dropped }

// Reads counts the calls of Drain.
func (q *Queue) Reads() uint64 { return q.reads }

// Emit queues an event that says no more than what happened to whom.
func (q *Queue) Emit(kind Kind, id game.ID) { q.Push(Event{Kind: kind, ID: id}) }

// FieldsChanged queues an event for each of the named fields of a set.
func (q *Queue) FieldsChanged(id game.ID, set *fields.Set, names ...string) {
	for _, name := range names {
		if fields.Reserved(name) {
			continue
		}
		_, exists := set.Get(name)
		q.Push(Event{Kind: Field, ID: id, Name: name, created: set.Created(name), deleted: !exists})
	}
}

// RosterFieldsChanged is FieldsChanged for a player's fields on the roster.
func (q *Queue) RosterFieldsChanged(id game.ID, names ...string) {
	for _, name := range names {
		q.Push(Event{Kind: Field, ID: id, Name: name, listed: true})
	}
}

// Push queues an event. One without a time happened now.
func (q *Queue) Push(e Event) {
	e.Time = cmp.Or(e.Time, q.clock.RoomNow())
	switch c := e.class(); {
	case e.Kind == Field:
		key := fieldKey{e.ID, e.Name}
		if i, waiting := q.fields[key]; waiting {
			q.events[i].deleted, q.events[i].listed = e.deleted, q.events[i].listed || e.listed
			return
		}
		if q.fields == nil {
			q.fields = map[fieldKey]int{}
		}
		q.fields[key] = len(q.events)
	case c != kept:
		if q.waiting[c]++; q.waiting[c] > maxNotices {
			q.dropOldest(c)
		}
	}
	if q.events = append(q.events, e); len(q.events) >= q.compacted+max(maxNotices, q.compacted/4) {
		q.compact()
	}
}

func (q *Queue) dropOldest(c class) {
	for q.events[q.oldest[c]].class() != c {
		q.oldest[c]++
	}
	q.events[q.oldest[c]] = Event{}
	q.waiting[c]--
	q.dropped++
}

// Drain yields all the events in order, and empties the queue. The loop must not break.
func (q *Queue) Drain(yield func(*Event) bool) {
	for i := range q.events {
		if e := &q.events[i]; e.Kind != 0 {
			q.noteTold(e)
			yield(e)
		}
	}
	clear(q.events)
	clear(q.fields)
	if q.events = q.events[:0]; q.compacted > 0 {
		q.events, q.fields = nil, nil // The memory that a long pause took goes back.
	}
	q.waiting, q.oldest, q.compacted = [classes]int{}, [classes]int{}, 0
	q.reads++
}

func (q *Queue) noteTold(e *Event) {
	switch e.Kind {
	case Entered, Exited, Joined, Left:
		if now := q.told[e.ID].after(e.Kind); now == (presence{}) {
			delete(q.told, e.ID)
		} else {
			q.told[e.ID] = now
		}
	}
}

// history is where the last event of each kind about one ID lies, counted from
// one, so that zero is none.
type history [Misbehaved]int

// needs reports whether an event, which is the last of its kind about an ID, is
// needed to take the game from what it was told to the present.
func (h *history) needs(kind Kind, told presence) bool {
	entered, exited, joined, left := h[Entered], h[Exited], h[Joined], h[Left]
	switch kind {
	case Left:
		return told != presence{}
	case Exited:
		return told.inView && left == 0
	case Joined:
		return joined > left
	case Entered:
		return entered > max(exited, left)
	default: // A change of path matters only while the player is in view.
		return h[kind] > max(exited, left)
	}
}

// compact leaves the fewest events that have the same effect as all of them.
func (q *Queue) compact() {
	histories := map[game.ID]*history{}
	var connection []int // the places of Disconnected and Reconnected
	for i := range q.events {
		switch e := &q.events[i]; e.Kind {
		case Entered, Exited, Joined, Left, Path:
			if histories[e.ID] == nil {
				histories[e.ID] = new(history)
			}
			h := histories[e.ID]
			if earlier := h[e.Kind]; earlier != 0 {
				q.events[earlier-1] = Event{}
			}
			h[e.Kind] = i + 1
		case Field:
			// A game reads all the fields of what enters, so a change matters only
			// to what it already has in view.
			h := histories[e.ID]
			if !e.listed && (e.created && e.deleted || h != nil && h[Entered] != 0) {
				*e = Event{}
			}
		case Disconnected, Reconnected:
			connection = append(connection, i)
		}
	}
	for id, h := range histories {
		for kind, place := range h {
			if place != 0 && !h.needs(Kind(kind), q.told[id]) {
				q.events[place-1] = Event{}
			}
		}
	}
	for i := range q.events {
		if e := &q.events[i]; e.listed && histories[e.ID] != nil && histories[e.ID][Left] > histories[e.ID][Joined] {
			*e = Event{}
		}
	}
	// These alternate, so all but the last outage can go.
	for ; len(connection) > 3; connection = connection[2:] {
		q.events[connection[0]], q.events[connection[1]] = Event{}, Event{}
	}

	q.events = slices.DeleteFunc(q.events, func(e Event) bool { return e.Kind == 0 })
	q.compacted, q.oldest = len(q.events), [classes]int{}
	clear(q.fields)
	for i := range q.events {
		if e := &q.events[i]; e.Kind == Field {
			q.fields[fieldKey{e.ID, e.Name}] = i
		}
	}
}
