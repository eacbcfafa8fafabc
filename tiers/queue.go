package tiers

import "time"

// queue is a first-in-first-out list of links. Sending on a link, or removing
// it, clears its bit and so takes it out of every queue.
type queue struct {
	slots []Slot
	head  int
	bit   uint8
}

func (q *queue) push(s *Scheduler, slot Slot) {
	l := &s.links[slot]
	if l.queued&q.bit != 0 {
		return
	}
	if len(q.slots) == cap(q.slots) {
		q.compact(s)
	}
	l.queued |= q.bit
	q.slots = append(q.slots, slot)
}

// compact drops cancelled and repeated entries, so that a queue that is never
// popped stays bounded.
func (q *queue) compact(s *Scheduler) {
	live := q.slots[:0]
	for _, slot := range q.slots[q.head:] {
		if l := &s.links[slot]; l.queued&q.bit != 0 {
			l.queued &^= q.bit
			live = append(live, slot)
		}
	}
	for _, slot := range live {
		s.links[slot].queued |= q.bit
	}
	q.slots, q.head = live, 0
}

// pop returns the first link whose last packet is at least gap ago.
func (q *queue) pop(s *Scheduler, now, gap time.Duration) (Slot, bool) {
	for i := q.head; i < len(q.slots); i++ {
		slot := q.slots[i]
		l := &s.links[slot]
		live := l.queued&q.bit != 0
		if live && now-l.last < gap {
			continue
		}
		copy(q.slots[q.head+1:i+1], q.slots[q.head:i])
		q.head++
		if live {
			l.queued &^= q.bit
			return slot, true
		}
	}
	return 0, false
}
