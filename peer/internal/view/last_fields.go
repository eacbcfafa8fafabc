package view

import (
	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/internal/game"
)

// lastFields keeps the fields of entities that have exited, so that a game can
// read them while it handles the batch of events that holds the exit. It keeps no
// more than the largest view has.
type lastFields struct {
	byID  map[game.ID]*exited
	queue []*exited // oldest first
}

type exited struct {
	id     game.ID
	reads  uint64 // calls of Events before the exit
	fields fields.Set
}

// keep takes over set. reads counts the calls of Events so far.
func (l *lastFields) keep(id game.ID, set *fields.Set, reads uint64) {
	if set.Len() == 0 {
		delete(l.byID, id)
		return
	}
	e := &exited{id, reads, *set}
	if l.byID == nil {
		l.byID = map[game.ID]*exited{}
	}
	l.byID[id] = e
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

func (l *lastFields) find(id game.ID) *fields.Set {
	if e := l.byID[id]; e != nil {
		return &e.fields
	}
	return nil
}
