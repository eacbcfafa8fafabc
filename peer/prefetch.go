package peer

import (
	"unsafe"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/prefetch"
	"github.com/throngnet/throng/internal/sched"
)

// A game's frame pushes the peer's tables out of the cache, so most of a tick is
// spent waiting for memory. Asking for all of it in stages, each of which finds
// the addresses for the next, makes the waits overlap.

// A tick takes in, and sends, about this many packets.
const packetsPerTick = 4

func (c *core) prefetchArrivals(in []host.Datagram) {
	in = in[:min(len(in), 2*packetsPerTick)]
	prefetch.Head(c, unsafe.Offsetof(c.talk))
	prefetch.Value(c.scheduler)
	prefetch.Value(c.limiter)
	for i := range in {
		c.paths.agent.Prefetch(in[i].Addr)
	}
	slots := make([]sched.Slot, 0, 2*packetsPerTick)
	for i := range in {
		if slot, ok := c.paths.agent.Lookup(in[i].Addr); ok {
			prefetch.Value(&c.remotes[slot])
			prefetch.Value(&c.overdue[slot])
			slots = append(slots, sched.Slot(slot))
		}
	}
	c.prefetchLinks(slots)
}

func (c *core) prefetchSends() {
	slots := c.scheduler.Likely(c.now, packetsPerTick, make([]sched.Slot, 0, packetsPerTick))
	for _, slot := range slots {
		prefetch.Value(&c.remotes[slot].id)
		prefetch.Value(&c.subjects[slot])
	}
	c.prefetchLinks(slots)
}

func (c *core) prefetchLinks(slots []sched.Slot) {
	for _, slot := range slots {
		prefetch.Value(&c.links[slot])
		c.scheduler.Prefetch(slot)
	}
	for _, slot := range slots {
		c.links[slot].cipher.Prefetch()
	}
}
