package rendezvous

import (
	"unsafe"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/pool"
	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/secure"
)

// With thousands of players, none of a session's memory is in the cache when its
// turn comes, and waiting for it line by line would take most of the server's
// time. So it is asked for while the sessions before it are being served, one
// level of pointers at a time.

// receiveAll takes a step's datagrams.
func (c *core) receiveAll(in []host.Datagram) {
	c.wheel.arrivals += len(in)
	if !c.busy() {
		for i := range in {
			c.receive(&in[i])
		}
		return
	}
	for i := range in {
		id, _ := secure.ConnIDOf(in[i].Data)
		c.sessions.Prefetch(uint64(id))
	}
	senders := c.scratch.senders[:0]
	for i := range in {
		id, _ := secure.ConnIDOf(in[i].Data)
		senders = append(senders, c.session(id))
	}
	for i := -fetchSteps; i < len(in); i++ {
		for step := range fetchSteps {
			if j := i + fetchSteps - step; j >= 0 && j < len(in) && senders[j] != nil {
				senders[j].fetch(step)
			}
		}
		if i >= 0 {
			c.receive(&in[i])
		}
	}
	clear(senders)
	c.scratch.senders = senders
}

const fetchSteps = 5

// fetch takes one step towards having what a report touches.
func (s *session) fetch(step int) {
	if step == 0 {
		prefetch.Head(s, unsafe.Offsetof(s.candidates)-pool.MaxSlots/8) // not the set's map of slots
		return
	}
	p := s.player
	switch {
	case p == nil:
	case step == 1:
		prefetch.Value(s.secure)
		prefetch.Value(p)
	case step == 2:
		prefetch.Value(&p.room.pulses[p.handle])
		p.room.world.Prefetch(p.handle, 0)
		s.control.Prefetch(0)
		if !s.control.Idle() { // asks come with the acknowledgement of a round
			prefetch.Slice(s.feed.slots.wants)
		}
	case step == 3:
		p.room.world.Prefetch(p.handle, 1)
		s.control.Prefetch(1)
	default:
		s.control.Prefetch(2)
		p.room.world.Prefetch(p.handle, 2)
	}
}

// fetchRounds fetches for the rounds that follow turns[0].
func fetchRounds(turns []turn, first bool) {
	for i := min(len(turns), 3) - 1; i >= 0; i-- {
		s := turns[i].session
		if i == 2 || first {
			s.fetch(0)
		}
		if i == 1 || first && i == 0 {
			s.fetch(1)
			s.feed.set.Prefetch()
			prefetch.Slice(s.feed.deleted)
		}
		if i == 0 {
			s.feed.slots.prefetch()
		}
	}
}

// fetchSubjects fetches what the records of these changes will be made from.
func (c *core) fetchSubjects(r *Room, changes []pool.Change) {
	for _, ch := range changes {
		if ch.Is != 0 {
			prefetch.Value(&r.pulses[ch.Handle])
		}
	}
	whole := c.scratch.whole[:0] // those whose pulse will not be enough
	for _, ch := range changes {
		if u := &r.pulses[ch.Handle]; ch.Was == 0 && (!u.plain || u.brief.IsZero()) {
			whole = append(whole, ch.Handle)
			prefetch.Value(&r.players[ch.Handle])
		}
	}
	for _, h := range whole {
		prefetch.Head(r.players[h], unsafe.Offsetof(Player{}.handle))
	}
	c.scratch.whole = whole
}
