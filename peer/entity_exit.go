package peer

import (
	"slices"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/fields"
)

// lastFields keeps the fields of entities that have exited, so that a game can
// read them while it handles the batch of events that holds the exit. It keeps no
// more than the largest view has.
type lastFields struct {
	byID  map[ID]*exited
	queue []*exited // oldest first
}

type exited struct {
	id     ID
	reads  uint64 // calls of Events before the exit
	fields fields.Set
}

// keep takes over set. reads counts the calls of Events so far.
func (l *lastFields) keep(id ID, set *fields.Set, reads uint64) {
	if set.Len() == 0 {
		delete(l.byID, id)
		return
	}
	e := &exited{id, reads, *set}
	put(&l.byID, id, e)
	l.queue = append(l.queue, e)
	l.expire(reads)
}

// expire drops the fields whose exits came in a batch before the latest.
func (l *lastFields) expire(reads uint64) {
	for len(l.queue) > 0 && (reads > l.queue[0].reads+1 || len(l.queue) > entity.MaxLimit) {
		if e := l.queue[0]; l.byID[e.id] == e {
			delete(l.byID, e.id)
		}
		l.queue[0], l.queue = nil, l.queue[1:]
	}
}

func (l *lastFields) find(id ID) *fields.Set {
	if e := l.byID[id]; e != nil {
		return &e.fields
	}
	return nil
}

// exitsLast moves the exits of entities behind the server's messages in a batch.
// Messages are gathered after other events, and may be about those entities.
func exitsLast(batch []Event) {
	isExit := func(e Event) bool { return e.Kind == EventExited && e.ID.IsEntity() }
	isMessage := func(e Event) bool { return e.Kind == EventMessage && e.ID == 0 }
	if !slices.ContainsFunc(batch, isExit) || !slices.ContainsFunc(batch, isMessage) {
		return
	}
	last := map[ID]int{} // the exit of one that came back stays where it is
	for i, e := range batch {
		last[e.ID] = i
	}
	var exits []Event
	rest := batch[:0]
	for i, e := range batch {
		if isExit(e) && last[e.ID] == i {
			exits = append(exits, e)
		} else {
			rest = append(rest, e)
		}
	}
	copy(batch[len(rest):], exits)
}
