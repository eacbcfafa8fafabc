package rendezvous

import (
	"iter"

	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/secure"
)

// sessionTable finds sessions by their connection's id. Unlike a map, it can be
// asked to fetch an entry ahead of time. Ids are drawn at random by the server, so
// they need no hash, and no remote can make them collide. The zero value is empty.
type sessionTable struct {
	slots []sessionSlot // a power of two, at most half full
	n     int
}

type sessionSlot struct {
	id      secure.ConnID
	session *session
}

func (t *sessionTable) len() int { return t.n }

// find returns the slot that holds id, or else the free one where it would go.
func (t *sessionTable) find(id secure.ConnID) int {
	mask := len(t.slots) - 1
	i := int(id) & mask
	for t.slots[i].session != nil && t.slots[i].id != id {
		i = (i + 1) & mask
	}
	return i
}

func (t *sessionTable) get(id secure.ConnID) *session {
	if t.n == 0 {
		return nil
	}
	return t.slots[t.find(id)].session
}

func (t *sessionTable) prefetch(id secure.ConnID) {
	if t.n > 0 {
		prefetch.Value(&t.slots[int(id)&(len(t.slots)-1)])
	}
}

func (t *sessionTable) put(id secure.ConnID, s *session) {
	if old := t.slots; 2*t.n >= len(old) {
		t.slots = make([]sessionSlot, max(2*len(old), 16))
		for _, slot := range old {
			if slot.session != nil {
				t.slots[t.find(slot.id)] = slot
			}
		}
	}
	slot := &t.slots[t.find(id)]
	if slot.session == nil {
		t.n++
	}
	*slot = sessionSlot{id, s}
}

func (t *sessionTable) remove(id secure.ConnID) {
	if t.get(id) == nil {
		return
	}
	mask, hole := len(t.slots)-1, t.find(id)
	t.slots[hole] = sessionSlot{}
	t.n--
	// Those behind it may have been pushed past it, and are filed again.
	for i := (hole + 1) & mask; t.slots[i].session != nil; i = (i + 1) & mask {
		slot := t.slots[i]
		t.slots[i] = sessionSlot{}
		t.slots[t.find(slot.id)] = slot
	}
}

func (t *sessionTable) all() iter.Seq[*session] {
	return func(yield func(*session) bool) {
		for _, slot := range t.slots {
			if slot.session != nil && !yield(slot.session) {
				return
			}
		}
	}
}
