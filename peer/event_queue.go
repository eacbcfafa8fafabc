package peer

import "slices"

// maxNotices is how many actions and reports of misbehaviour wait for a game
// that is not reading. They are the only events that can be lost. It is also the
// length below which the queue is never compacted.
const maxNotices = 4096

// event is an Event as it waits. Messages never wait here: they stay in their
// channels, where a reader that stalls slows the sender and loses nothing.
type event struct {
	kind    EventKind // zero once the event has been withdrawn
	removed bool
	// created says that the first change merged into a field event made the
	// field, and deleted that the last one deleted it.
	created, deleted bool

	id   ID
	time RoomTime
	name string
	data []byte
}

func (e *event) isNotice() bool { return e.kind == EventAction || e.kind == EventMisbehaved }

// presence is what a game that follows the events believes of one ID.
type presence struct{ inView, onRoster bool }

func (p presence) after(kind EventKind) presence {
	switch kind {
	case EventEntered:
		p.inView = true
	case EventExited:
		p.inView = false
	case EventJoined:
		p.onRoster = true
	case EventLeft:
		p = presence{}
	}
	return p
}

type fieldKey struct {
	id   ID
	name string
}

// eventQueue holds events until the game reads them. Its length is bounded by
// what the game knew at its last read and what there is to know now, however
// much has happened in between. The zero value is ready.
type eventQueue struct {
	events []event
	fields map[fieldKey]int // where each field's event is waiting
	told   map[ID]presence  // as of the last read

	notices      int
	oldestNotice int // no notice comes before this place
	compacted    int // the length after the last compaction

	dropped uint64
	reads   uint64
}

func (q *eventQueue) push(e event) {
	switch {
	case e.kind == EventField:
		key := fieldKey{e.id, e.name}
		if i, waiting := q.fields[key]; waiting {
			q.events[i].deleted = e.deleted
			return
		}
		if q.fields == nil {
			q.fields = map[fieldKey]int{}
		}
		q.fields[key] = len(q.events)
	case e.isNotice():
		if q.notices++; q.notices > maxNotices {
			q.dropOldestNotice()
		}
	}
	if q.events = append(q.events, e); len(q.events) >= q.compacted+max(maxNotices, q.compacted/4) {
		q.compact()
	}
}

func (q *eventQueue) dropOldestNotice() {
	for !q.events[q.oldestNotice].isNotice() {
		q.oldestNotice++
	}
	q.events[q.oldestNotice] = event{}
	q.notices--
	q.dropped++
}

// drain yields all the events in order, and empties the queue. The loop must not break.
func (q *eventQueue) drain(yield func(*event) bool) {
	for i := range q.events {
		if e := &q.events[i]; e.kind != 0 {
			q.noteTold(e)
			yield(e)
		}
	}
	clear(q.events)
	clear(q.fields)
	if q.events = q.events[:0]; q.compacted > 0 {
		q.events, q.fields = nil, nil // The memory that a long pause took goes back.
	}
	q.notices, q.oldestNotice, q.compacted = 0, 0, 0
	q.reads++
}

func (q *eventQueue) noteTold(e *event) {
	switch e.kind {
	case EventEntered, EventExited, EventJoined, EventLeft:
		if now := q.told[e.id].after(e.kind); now == (presence{}) {
			delete(q.told, e.id)
		} else {
			put(&q.told, e.id, now)
		}
	}
}

// history is where the last event of each kind about one ID lies, counted from
// one, so that zero is none.
type history [EventMisbehaved]int

// needs reports whether an event, which is the last of its kind about an ID, is
// needed to take the game from what it was told to the present.
func (h *history) needs(kind EventKind, told presence) bool {
	entered, exited, joined, left := h[EventEntered], h[EventExited], h[EventJoined], h[EventLeft]
	switch kind {
	case EventLeft:
		return told != presence{}
	case EventExited:
		return told.inView && left == 0
	case EventJoined:
		return joined > left
	case EventEntered:
		return entered > max(exited, left)
	default: // A change of path matters only while the player is in view.
		return h[kind] > max(exited, left)
	}
}

// compact leaves the fewest events that have the same effect as all of them.
func (q *eventQueue) compact() {
	histories := map[ID]*history{}
	var connection []int // the places of EventDisconnected and EventReconnected
	for i := range q.events {
		switch e := &q.events[i]; e.kind {
		case EventEntered, EventExited, EventJoined, EventLeft, EventPath:
			if histories[e.id] == nil {
				histories[e.id] = new(history)
			}
			h := histories[e.id]
			if earlier := h[e.kind]; earlier != 0 {
				q.events[earlier-1] = event{}
			}
			h[e.kind] = i + 1
		case EventField:
			// A game reads all the fields of what enters, so a change matters only
			// to what it already has in view.
			h := histories[e.id]
			if e.created && e.deleted || h != nil && h[EventEntered] != 0 {
				*e = event{}
			}
		case EventDisconnected, EventReconnected:
			connection = append(connection, i)
		}
	}
	for id, h := range histories {
		for kind, place := range h {
			if place != 0 && !h.needs(EventKind(kind), q.told[id]) {
				q.events[place-1] = event{}
			}
		}
	}
	// These alternate, so all but the last outage can go.
	for ; len(connection) > 3; connection = connection[2:] {
		q.events[connection[0]], q.events[connection[1]] = event{}, event{}
	}

	q.events = slices.DeleteFunc(q.events, func(e event) bool { return e.kind == 0 })
	q.compacted, q.oldestNotice = len(q.events), 0
	clear(q.fields)
	for i := range q.events {
		if e := &q.events[i]; e.kind == EventField {
			q.fields[fieldKey{e.id, e.name}] = i
		}
	}
}
