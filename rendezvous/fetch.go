package rendezvous

import (
	"github.com/throngnet/throng/internal/host"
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
	senders := c.scratch.senders[:0]
	for i := range in {
		id, _ := secure.ConnIDOf(in[i].Data)
		senders = append(senders, c.sessions[id])
	}
	ahead := func(i int) *session {
		if i < 0 || i >= len(senders) || senders[i] == nil {
			return nil
		}
		return senders[i]
	}
	for i := -3; i < len(in); i++ {
		prefetch.Value(ahead(i + 3))
		if s := ahead(i + 2); s != nil {
			s.fetchNear()
		}
		if s := ahead(i + 1); s != nil {
			s.fetchFar()
		}
		if i >= 0 {
			c.receive(&in[i])
		}
	}
	clear(senders)
	c.scratch.senders = senders
}

// fetchNear fetches what a session points to.
func (s *session) fetchNear() {
	prefetch.Value(s.secure)
	prefetch.Value(s.player)
}

// fetchFar fetches what those point to in turn.
func (s *session) fetchFar() {
}

// fetchRounds fetches for the rounds that follow turns[0].
func fetchRounds(turns []turn, first bool) {
	for i := len(turns[:min(len(turns), 3)]) - 1; i >= 0; i-- {
		s := turns[i].session
		if i == 2 || first {
			prefetch.Value(s)
		}
		if i == 1 || first && i == 0 {
			s.fetchNear()
			s.feed.set.Prefetch()
			prefetch.Slice(s.feed.entries)
			prefetch.Slice(s.feed.deleted)
		}
	}
}
